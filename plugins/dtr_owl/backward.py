"""Outcome-weighted learning one stage at a time: backward, and then iterated."""

from collections.abc import Mapping

import attrs
import numpy as np

from dtr import DecisionProblem, SettingError, Study
from dtr.extend import (
    Constant,
    Ints,
    LearntPolicy,
    Rule,
    best_open,
    configuration,
    margins,
    setting,
)
from dtr_owl.following import Followers, OutcomeWeighted, Weighting

FEWEST_FOLLOWERS = 5


@attrs.frozen(eq=False)
class StageFit:
    """A stage's rule, with each patient's decision by a fit that did not see that patient."""

    problem: DecisionProblem
    rule: Rule
    decisions: Ints
    note: str


@configuration
class BOWL(OutcomeWeighted, margins.MarginSettings):
    """Backward outcome-weighted learning (Zhao, Zeng, Laber and Kosorok 2015).

    From the last stage to the first, f_k minimises Σ W_i max(1 − A_ki f_k(H_ki), 0) + λ‖f_k‖², with
    W = R Π_{j>k} 1{A_j = d_j(H_j)} / Π_{j≥k} π_j. A negative W reverses the label. R is what was
    earned from stage k on: less its smallest value ("original"), as it stands ("modified"), or
    less its fitted mean given the history ("residual"). With one stage this is outcome-weighted or
    residual weighted learning.
    """

    name = "bowl"

    weighting: Weighting = setting(
        default="residual",
        help="What weights a patient: the outcome less its fitted mean, the outcome itself "
        "('modified'), or the outcome less the smallest one ('original').",
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.weighting in ("modified", "original") and self.models_outcome:
            raise SettingError(f"{self.name}: `outcome_model` needs weighting='residual'.")

    def fit(self, study: Study) -> LearntPolicy:
        followers = Followers(self, study)
        return self._policy(study, followers, self._backward(followers))

    def _backward(self, followers: Followers) -> dict[int, StageFit]:
        fits: dict[int, StageFit] = {}
        for k in reversed(range(len(followers.study.decisions))):
            fits[k] = self._fit_stage(followers, k, fits, k) or self._untailored(followers, k)
        return fits

    def _fit_stage(
        self, followers: Followers, k: int, others: Mapping[int, StageFit], since: int
    ) -> StageFit | None:
        """Stage k on those who follow `others`; None if they are too few to learn from."""
        data = followers.study.decisions[k]
        stage = self.at_stage(data.name)
        weights = followers.weights({j: fit.decisions for j, fit in others.items()})
        remaining = weights[data.rows] > 0
        count = int(remaining.sum())
        if count < min(FEWEST_FOLLOWERS, len(data)):
            return None
        problem = followers.problem(k, weights, followers.earned(since), stage.weighting)
        tuned = margins.Tuner(problem, stage.kernel, stage.bandwidths).fit(
            margins.MarginProblem.pairwise(problem.scores, problem.open),
            problem.weights,
            margins.Objective.of("hinge", stage.penalty, count, stage.lambdas),
        )
        decisions = tuned.rule.choose(data.rule_features, data.supported)
        # On its own rows a rule sides with the lucky, who would then crowd the earlier stages.
        decisions[remaining] = best_open(tuned.preferences, problem.open)
        note = f"Stage {data.name!r}: {count:,} of {len(data):,} patients remain"
        if others:
            note += f", who followed the {'other' if min(others) < k else 'later'} rules"
        return StageFit(problem, tuned.rule, decisions, note + ".")

    def _untailored(self, followers: Followers, k: int) -> StageFit:
        data = followers.study.decisions[k]
        weighting = self.at_stage(data.name).weighting
        problem = followers.problem(k, followers.study.weights, followers.earned(k), weighting)
        rule = Constant().fit(problem)
        note = (
            f"Stage {data.name!r}: fewer than {FEWEST_FOLLOWERS} of {len(data):,} patients remain, "
            "too few to learn from. The rule is the option that did best whatever came after it. "
            "'c-learning' keeps every patient at every stage."
        )
        return StageFit(problem, rule, rule.choose(problem.features, problem.open), note)

    def _policy(
        self, study: Study, followers: Followers, fits: Mapping[int, StageFit], *notes: str
    ) -> LearntPolicy:
        ordered = [fits[k] for k in sorted(fits)]
        told = [*followers.notes, *(fit.note for fit in ordered), *notes]
        rules, problems = [fit.rule for fit in ordered], [fit.problem for fit in ordered]
        return LearntPolicy.of(self, study, rules, told, problems)


@configuration
class IOWL(BOWL):
    """Iterative outcome-weighted learning (Zhao, Zeng, Laber and Kosorok 2015).

    It starts from BOWL, and refits each stage in turn on the patients who follow the rules at all
    the other stages. A refit is kept if it raises the regime's weighted value, estimated from
    held-out decisions, and the search ends when no stage's does.
    """

    name = "iowl"

    rounds: int = setting(
        default=5, minimum=1, staged=False, help="The most times that a stage is refitted."
    )

    def fit(self, study: Study) -> LearntPolicy:
        followers = Followers(self, study)
        fits = self._backward(followers)
        # BOWL's first stage has already been fitted to the followers of every other.
        stale, kept = set(fits) - {0}, 0
        for k in sorted(fits, reverse=True) * self.rounds:
            if k in stale:
                stale.remove(k)
                if (better := self._improved(followers, k, fits)) is not None:
                    fits[k], stale, kept = better, set(fits) - {k}, kept + 1
        ending = f"it was still rising after rounds={self.rounds}" if stale else "then none did"
        note = f"{kept} refit{'s' * (kept != 1)} raised the estimated value; {ending}."
        return self._policy(study, followers, fits, note)

    def _improved(
        self, followers: Followers, k: int, fits: Mapping[int, StageFit]
    ) -> StageFit | None:
        data = followers.study.decisions[k]
        others = {j: fit for j, fit in fits.items() if j != k}
        # The published weights hold the earlier rewards too; a residual is rid of them anyway.
        since = k if self.at_stage(data.name).weighting == "residual" else 0
        refit = self._fit_stage(followers, k, others, since)
        if refit is None:
            return None
        remaining = (
            followers.weights({j: fit.decisions for j, fit in others.items()})[data.rows] > 0
        )
        new, old = (refit.problem.value(fit.decisions[remaining]) for fit in (refit, fits[k]))
        return refit if new - old > 1e-9 * np.abs(refit.problem.scores).mean() else None
