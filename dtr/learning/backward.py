"""The backward loop: score the options, learn a rule, carry its value to the stage before."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from attrs import frozen

from dtr.data.labels import find_label
from dtr.data.stage_data import StageData
from dtr.data.study import Study
from dtr.errors import SettingError, suggest
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.models import ContrastEstimator
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Rule, RuleLearner
from dtr.interfaces.settings import PerStage, configuration, setting
from dtr.learning.carry import Carry, blended
from dtr.learning.constraints import ByOption, by_option, fit_within_caps, per_option
from dtr.nuisance.cross_fitting import Nuisance
from dtr.nuisance.settings import NuisanceSettings
from dtr.numerics.arrays import Floats, Ints, pick
from dtr.scoring.contrasts import aipw, as_contrast_estimator
from dtr.scoring.recursion import walk_back

# With this many stages to go their noise piles up, so the fitted value joins the blend.
_LONG_WAY = 3


@configuration
class Stagewise(Method, NuisanceSettings):
    """The settings of the backward loop, for methods that use it."""

    contrast: ContrastEstimator = setting(
        default="aipw", converter=as_contrast_estimator, help="How options are scored."
    )
    carry: Carry = setting(
        default="blend",
        help="What goes back to the stage before: the chosen option's AIPW score, the outcome "
        "plus its fitted regret, or a blend that tends to the first.",
    )
    costs: ByOption = setting(
        default=(), converter=by_option, help="Each option's cost, in the outcome's units."
    )
    caps: ByOption = setting(
        default=(),
        converter=by_option,
        help="The largest share of a stage's patients in the study that may be given each option.",
    )


S = TypeVar("S", bound=Stagewise)


@frozen(eq=False)
class StageTask:
    """One step of the loop. `value` is what each patient of stage k earns from there on."""

    nuisance: Nuisance
    k: int
    value: Floats
    folds: Ints

    @property
    def data(self) -> StageData:
        return self.nuisance.study.decisions[self.k]

    def costs(self, stage: Stagewise) -> Floats:
        return per_option(stage.costs, self.data.treatment, 0.0)

    def splits(self, seed: int) -> list[tuple[Ints, Ints]]:
        """The training and held-out rows of each fold, as the stage's problem will have them."""
        bare = DecisionProblem(self.data.rule_features, self.data.open, folds=self.folds, seed=seed)
        return list(bare.splits())

    def problem(self, stage: Stagewise, fitted: Floats | None = None) -> DecisionProblem:
        """The scores, net of costs. `fitted` stands in for the outcome model's predictions."""
        data, value, propensities = self.data, self.value, self.nuisance.propensities(self.k)
        if not stage.contrast.uses_outcome_model:
            fitted = np.full(data.open.shape, np.average(value, weights=data.weights))
        elif fitted is None:
            fitted = self.nuisance.outcomes(self.k, value)
        scores = stage.contrast.scores(data, value, propensities, fitted)
        costs = self.costs(stage)
        return DecisionProblem(
            data.rule_features,
            scores - costs,
            data.supported,
            data.weights,
            data.received,
            propensities,
            value - costs[data.received],
            fitted - costs,
            self.folds,
            data.treatment,
            data.hierarchy,
            stage.seed,
        )


def learn_backward(method: S, study: Study, learner: Callable[[S], RuleLearner]) -> LearntPolicy:
    """Fit a rule to each stage, last first. `learner` gets the method as set for that stage."""
    return learn_stages(method, study, lambda stage, task: (task.problem(stage), learner(stage)))


def learn_stages(
    method: S, study: Study, pose: Callable[[S, StageTask], tuple[DecisionProblem, RuleLearner]]
) -> LearntPolicy:
    """`learn_backward` for a method whose rule learner shares work with its outcome model."""
    study.require_overlap()
    folds = study.folds(method.folds if method.folds > 1 else 5, method.seed)
    nuisance = Nuisance(study, method, method.seed, folds if method.folds > 1 else None)
    _check_options(method, study)
    rules: dict[int, Rule] = {}
    problems: dict[int, DecisionProblem] = {}

    def step(k: int, value: Floats, _: Floats) -> tuple[Floats, Floats]:
        data = study.decisions[k]
        stage = method.at_stage(data.name)
        problem, learner = pose(stage, StageTask(nuisance, k, value, folds[data.rows]))
        problems[k] = problem
        caps = per_option(stage.caps, data.treatment, 1.0)
        if (caps < 1).any():
            rules[k], chosen = fit_within_caps(learner, problem, caps)
        elif k:
            rules[k], chosen = learner.cross_fit(problem)
        else:
            rules[k] = learner.fit(problem)
        if k:
            value = _carried(study, stage, k, problem, chosen)
        return value, value

    walk_back(nuisance, step)
    stages = range(len(study.decisions))
    notes = nuisance.notes()
    return LearntPolicy.of(
        method, study, [rules[k] for k in stages], notes, [problems[k] for k in stages]
    )


def _carried(
    study: Study, stage: Stagewise, k: int, problem: DecisionProblem, chosen: Ints
) -> Floats:
    """`chosen` is out of fold: a rule's own rows would inflate the value even on pure noise."""
    data, outcome, fitted = study.decisions[k], problem.outcome, problem.fitted
    assert outcome is not None and fitted is not None and problem.propensities is not None
    robust = pick(aipw(data.received, outcome, problem.propensities, fitted), chosen)
    regret = outcome + pick(fitted, chosen) - pick(fitted, data.received)
    if stage.carry == "regret":
        return regret
    if stage.carry == "aipw" or not stage.contrast.uses_outcome_model:
        return robust
    value = blended(study, k, regret, robust)
    if len(study.decisions) - k < _LONG_WAY:
        return value
    return blended(study, k, pick(fitted, chosen), value)


def _check_options(method: Stagewise, study: Study) -> None:
    """A cost or cap must name an option of its stage, or of some stage if it is set for all."""
    for key in ("costs", "caps"):
        given = getattr(method, key)
        for stage, pairs in given.values if isinstance(given, PerStage) else [(None, given)]:
            treatments = [d.treatment for d in study.decisions if stage in (None, d.name)]
            labels = list(dict.fromkeys(label for t in treatments for label in t.labels))
            for option, number in pairs:
                if find_label(option, labels) is None:
                    raise SettingError(
                        f"`{key}` names no option: {option!r}. {suggest(option, labels)}"
                    )
                if key == "caps" and not 0 <= number <= 1:
                    raise SettingError(f"A cap is a share from 0 to 1, not {number:g}.")
