"""The bundled evaluators."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from dtr.data.study import Study
from dtr.interfaces.evaluation import Contributions, Evaluator, Scorer
from dtr.interfaces.models import OutcomeModel, PropensityModel
from dtr.interfaces.settings import configuration, setting
from dtr.nuisance.cross_fitting import Nuisance
from dtr.nuisance.settings import NuisanceSettings
from dtr.nuisance.specs import as_outcome_model, as_propensity_model
from dtr.numerics.arrays import Bools, Floats, Ints, pick
from dtr.scoring.corrections import propensity_correction, regression_correction
from dtr.scoring.following import inverse_weights
from dtr.scoring.recursion import policy_scores, walk_back


class NuisanceScorer(Scorer):
    def __init__(self, evaluator: "NuisanceEvaluator", nuisance: Nuisance, scored: Bools) -> None:
        self.evaluator, self.nuisance, self.scored = evaluator, nuisance, scored
        self.study = nuisance.study

    def score(self, decisions: Sequence[Ints]) -> Contributions:
        weights = inverse_weights(self.nuisance, decisions)
        values, mass, correction = self.evaluator.contributions(self, decisions, weights)
        clipped = self.nuisance.clipped & (weights[0] > 0)
        return Contributions(values, mass, correction, weights[-1], clipped)


@configuration
class NuisanceEvaluator(Evaluator, NuisanceSettings):
    """An evaluator built on the shared nuisance models."""

    def prepare(self, study: Study, seed: int, held_out: Bools | None = None) -> Scorer:
        scored = np.ones(len(study), dtype=bool) if held_out is None else held_out
        return NuisanceScorer(self, self.nuisance(study, seed, held_out), scored)

    def nuisance(self, study: Study, seed: int, held_out: Bools | None) -> Nuisance:
        if self.folds == 1:
            return Nuisance(study, self, seed)
        folds = study.folds(self.folds, seed) if held_out is None else None
        return Nuisance(study, self, seed, folds, held_out)

    @abstractmethod
    def contributions(
        self, scorer: NuisanceScorer, decisions: Sequence[Ints], weights: Sequence[Floats]
    ) -> tuple[Floats, Floats, Floats]:
        """The values, mass and correction of `Contributions`."""


@configuration
class DoublyRobust(NuisanceEvaluator):
    """Augmented inverse probability weighting: right if either nuisance model is at each stage.

    score = Q₁(d₁) + Σₖ Wₖ · (Rₖ + Qₖ₊₁(dₖ₊₁) − Qₖ(dₖ)), where Wₖ is the inverse probability of
    following the policy through stage k (Murphy, van der Laan and Robins 2001).
    """

    name = "dr"

    def contributions(
        self, scorer: NuisanceScorer, decisions: Sequence[Ints], weights: Sequence[Floats]
    ) -> tuple[Floats, Floats, Floats]:
        values = policy_scores(scorer.nuisance, decisions)[0]
        return values, np.ones(len(values)), np.zeros(len(values))


@configuration
class InverseWeighting(NuisanceEvaluator):
    """The weighted mean outcome of those who followed the policy to the end."""

    name = "ipw"

    propensity_model: PropensityModel = setting(
        default="linear", converter=as_propensity_model, help="The chance of each option."
    )
    dropout_model: PropensityModel = setting(
        default="linear", converter=as_propensity_model, help="The chance of staying."
    )
    normalised: bool = setting(default=True, staged=False, help="Divide by the sum of the weights.")
    adjusted: bool = setting(
        default=True, staged=False, help="Let the interval account for fitting the logistic models."
    )

    def nuisance(self, study: Study, seed: int, held_out: Bools | None) -> Nuisance:
        # Weights balance best on the rows that they were fitted to, and they use no outcome.
        stages = [self.at_stage(name) for name in study.schema.names]
        rigid = all(s.propensity_model.parametric and s.dropout_model.parametric for s in stages)
        return Nuisance(study, self, seed) if rigid else super().nuisance(study, seed, held_out)

    def contributions(
        self, scorer: NuisanceScorer, decisions: Sequence[Ints], weights: Sequence[Floats]
    ) -> tuple[Floats, Floats, Floats]:
        study, nuisance = scorer.study, scorer.nuisance
        total, ones = np.nan_to_num(study.rewards.sum(axis=0) + study.final), np.ones(len(study))
        influence = mass = study.weights * weights[-1] * scorer.scored
        if mass.any():
            influence = mass * (total - self.normalised * np.average(total, weights=mass))
        in_sample = nuisance.folds is None and nuisance.held_out is None
        correction = (
            propensity_correction(nuisance, influence) if self.adjusted and in_sample else 0 * ones
        )
        return (
            (total, weights[-1], correction)
            if self.normalised
            else (total * weights[-1], ones, correction)
        )


@configuration
class Standardisation(NuisanceEvaluator):
    """Iterated outcome regressions, averaged over patients. Right only if those models are.

    The interval comes from the delta method for least-squares models. For others, and under
    dropout, it borrows the doubly robust influence, and makes no allowance for the models' bias.
    """

    name = "regression"

    outcome_model: OutcomeModel = setting(
        default="linear", converter=as_outcome_model, help="The mean outcome."
    )

    def nuisance(self, study: Study, seed: int, held_out: Bools | None) -> Nuisance:
        # A model fitted to the rows that taught a policy would share its luck, so it is fitted to
        # the scored rows instead.
        return Nuisance(study, self, seed, held_out=None if held_out is None else ~held_out)

    def contributions(
        self, scorer: NuisanceScorer, decisions: Sequence[Ints], weights: Sequence[Floats]
    ) -> tuple[Floats, Floats, Floats]:
        nuisance, targets = scorer.nuisance, {}

        def step(k: int, _: Floats, target: Floats) -> tuple[Floats, Floats]:
            targets[k] = target
            fitted = pick(nuisance.outcomes(k, target), decisions[k])
            return fitted, fitted

        values = walk_back(nuisance, step)[1]
        ordered = [targets[k] for k in sorted(targets)]
        correction = regression_correction(nuisance, decisions, ordered, scorer.scored)
        if correction is None:
            gap, mass = (
                policy_scores(nuisance, decisions)[0] - values,
                scorer.study.weights * scorer.scored,
            )
            correction = mass * (gap - np.average(gap, weights=mass))
        return values, np.ones(len(values)), correction


@configuration
class Targeted(NuisanceEvaluator):
    """Targeted maximum likelihood: doubly robust, and inside the range of the observed values.

    Each stage's fitted values are shifted on the logit scale until their weighted residuals sum to
    zero (van der Laan and Gruber 2012).
    """

    name = "tmle"

    def contributions(
        self, scorer: NuisanceScorer, decisions: Sequence[Ints], weights: Sequence[Floats]
    ) -> tuple[Floats, Floats, Floats]:
        study, nuisance = scorer.study, scorer.nuisance
        total, correction = study.rewards.sum(axis=0) + study.final, np.zeros(len(study))
        low = float(np.nanmin(total))
        span = float(np.nanmax(total)) - low

        def step(k: int, value: Floats, target: Floats) -> tuple[Floats, Floats]:
            rows = study.decisions[k].rows
            floor = low - study.rewards[:k, rows].sum(axis=0)
            fitted = (pick(nuisance.outcomes(k, target), decisions[k]) - floor) / (span or 1)
            mass = (study.weights * weights[k] * scorer.scored)[rows]
            targeted = floor + span * _fluctuated(fitted, (value - floor) / (span or 1), mass)
            correction[rows] += mass * (value - targeted)
            return targeted, targeted

        return walk_back(nuisance, step)[0], np.ones(len(study)), correction


def _fluctuated(fitted: Floats, observed: Floats, mass: Floats) -> Floats:
    """`fitted`, shifted on the logit scale so that its weighted mean is that of `observed`."""
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    offset = logit(np.clip(fitted, 1e-4, 1 - 1e-4))
    if not mass.any():
        return expit(offset)
    mean = np.clip(np.average(observed, weights=mass), 1e-9, 1 - 1e-9)
    shift = brentq(lambda e: np.average(expit(offset + e), weights=mass) - mean, -40, 40)
    return expit(offset + shift)
