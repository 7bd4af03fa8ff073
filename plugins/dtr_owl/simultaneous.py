"""Outcome-weighted learning of all stages at once."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from dtr import LimitError, SettingError, Study
from dtr.extend import (
    Constant,
    Encoder,
    Floats,
    LearntPolicy,
    Rule,
    configuration,
    margins,
    pick,
    setting,
)
from dtr_owl.designs import StageDesign, by_stage, size
from dtr_owl.following import Followers, OutcomeWeighted
from dtr_owl.hinge import hinge_path, without_negative_weights
from dtr_owl.product import adaptive_scales, product_path

MAX_COEFFICIENTS = 2_000
MAX_CELLS = 100_000_000
_FLAT = 1e-4


@configuration
class SOWL(OutcomeWeighted):
    """Simultaneous outcome-weighted learning (Zhao, Zeng, Laber and Kosorok 2015).

    It maximises Σ W_i ψ(A_1i f_1(H_1i), ..., A_Ki f_K(H_Ki)) − λ Σ‖f_k‖², with W = R / Π π_k.
    R is the outcome less its fitted mean at baseline ("residual") or less the smallest outcome
    ("original"). Under "product" (Laha and others), ψ = Π φ with φ(x) = 1 + x / √(1 + x²). Under
    "hinge", ψ is the least of its arguments and 1, and a negative W reverses a label.
    """

    name = "sowl"

    surrogate: Literal["product", "hinge"] = setting(
        default="product",
        staged=False,
        help="What stands in for following every rule: a smooth product, or the published hinge.",
    )
    weighting: Literal["residual", "original"] = setting(
        default="residual",
        staged=False,
        help="What weights a patient: the outcome less its fitted mean, or less the smallest one.",
    )
    kernel: margins.Kernel = setting(default="linear", help="The shape of the decision function.")
    lambdas: tuple[float, ...] | None = setting(
        default=None,
        minimum=1e-9,
        maximum=1e9,
        staged=False,
        help="The penalty strengths to choose among. Default: a grid that suits the number of "
        "patients and, under 'product', the same grid with weak covariates penalised more.",
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.lambdas == ():
            raise SettingError("sowl: `lambdas` is empty. List a value, or leave it out.")
        if self.weighting == "original" and self.models_outcome:
            raise SettingError("sowl: `outcome_model` needs weighting='residual'.")

    def fit(self, study: Study) -> LearntPolicy:
        followers = Followers(self, study)
        decisions = followers.study.decisions
        encoders = [Encoder.fit(data.rule_features, data.weights) for data in decisions]
        bases, stages = [], []
        for data, encoder in zip(decisions, encoders, strict=True):
            kernel = self.at_stage(data.name).kernel
            if kernel == "gaussian":
                margins.check_gaussian_size(len(data))
            bases += margins.bases(encoder.matrix(data.rule_features), kernel, self.seed)
            stages.append(
                StageDesign(
                    data.rows, bases[-1].design, data.received, data.supported, kernel == "linear"
                )
            )
        self._check_size(stages, len(followers.study))
        coefficients = by_stage(stages, self._tuned(followers, stages))

        rules: list[Rule] = []
        notes = followers.notes
        for k, (stage, part) in enumerate(zip(stages, coefficients, strict=True)):
            if np.abs(stage.design @ part).max() > _FLAT:
                rules.append(margins.rule_from(encoders[k], bases[k], part @ stage.vertices.T))
                continue
            weights, earned = followers.study.weights, followers.earned(k)
            rules.append(Constant().fit(followers.problem(k, weights, earned, "residual")))
            notes.append(
                f"Stage {decisions[k].name!r}: the {self.surrogate} surrogate is largest at f = 0, "
                "which decides nothing. The rule is the option that did best on average."
            )
        return LearntPolicy.of(self, study, rules, notes)

    def _tuned(self, followers: Followers, stages: Sequence[StageDesign]) -> Floats:
        """The coefficients under the penalty whose held-out value is best."""
        n, folds, outcome = len(followers.study), followers.folds, followers.earned(0)
        inverse = followers.weights({k: stage.received for k, stage in enumerate(stages)})
        for stage in stages:
            # No rule gives a closed option, so whoever received one follows no regime.
            inverse[stage.rows] *= pick(stage.open.astype(np.float64), stage.received)
        gains = inverse * (outcome - self._baseline(followers, outcome))
        weights = gains if self.weighting == "residual" else inverse * (outcome - outcome.min())
        nothing = np.zeros(size(stages))
        scale = np.abs(weights) @ _following(stages, nothing, n)
        if np.ptp(outcome) == 0 or scale == 0:
            return nothing
        count = 1 if n > margins.MAX_CROSS_VALIDATED_ROWS else folds.max() + 1
        held = folds == np.arange(0 if len(self.lambdas or ()) == 1 else count)[:, None]
        path = self._path(stages, np.vstack([weights * ~held, weights]) / scale)
        values = np.zeros(len(path))
        for fold, rows in enumerate(held):
            values += [(gains * rows) @ _following(stages, fit, n) for fit in path[:, fold]]
        best: Floats = path[np.argmax(values >= values.max() - 1e-9 * scale), -1]
        return best

    def _path(self, stages: Sequence[StageDesign], weights: Floats) -> Floats:
        weakest = 0.05 * max(weights.shape[1], 50) ** (-2 / 3)
        # The hinge's free intercepts can cancel out, and then only a strong penalty stills noise.
        strongest = 10.0 if self.surrogate == "hinge" else 0.1
        grid = np.geomspace(strongest, weakest, 4).tolist()
        lambdas = sorted(self.lambdas or grid, reverse=True)
        if self.surrogate == "hinge":
            return hinge_path(*without_negative_weights(stages, weights), lambdas)
        path = product_path(stages, weights, lambdas)
        if self.lambdas or not any(stage.linear for stage in stages):
            return path
        scales = adaptive_scales(stages, path[1])
        return np.vstack([path, product_path(stages, weights, lambdas[1:], scales)])

    def _baseline(self, followers: Followers, outcome: Floats) -> Floats:
        """What is subtracted from the outcome. It may depend on nothing that a treatment moves."""
        study = followers.study
        baseline = np.full(len(study), np.average(outcome, weights=study.weights))
        if self.weighting == "residual":
            rows = study.decisions[0].rows
            baseline[rows] = followers.expected(0, rows, study.weights, outcome)
        return baseline

    def _check_size(self, stages: Sequence[StageDesign], patients: int) -> None:
        options = [stage.open.shape[1] for stage in stages]
        if self.surrogate == "hinge":
            cells, wide = max(size(stages), sum(options) ** 2), size(stages) > MAX_COEFFICIENTS
            if self.weighting == "residual":
                # About half the weights are negative, and each has a stand-in for every departure.
                cells = cells * (1 + sum(options) - len(options)) // 2
        else:
            cells, wide = 6 * max(options) ** 2, False
        if wide or patients * cells > MAX_CELLS:
            raise LimitError(
                f"{patients:,} patients, {sum(options)} options and {size(stages):,} coefficients "
                f"are too many for SOWL's {self.surrogate} surrogate. Use 'bowl' or 'c-learning', "
                "list fewer `tailoring` columns, or learn from a random sample."
            )


def _following(stages: Sequence[StageDesign], coefficients: Floats, patients: int) -> Floats:
    """Each patient's chance of following slightly randomised rules, which fades as n^(-1/5).

    The value of the rules themselves jumps as patients cross a boundary: a noisy guide for tuning.
    """
    chance = np.ones(patients)
    for stage, part in zip(stages, by_stage(stages, coefficients), strict=True):
        scores = stage.design @ part @ stage.vertices.T
        blur = 2 * patients**-0.2 * max(float(np.sqrt((scores**2).mean())), _FLAT)
        chance[stage.rows] *= pick(margins.soft_choice(scores / blur, stage.open), stage.received)
    return chance
