"""Rule learners over a treatment tree: HOAL's, and those of its three comparators."""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np

from dtr import SettingError
from dtr.extend import (
    Bools,
    DecisionProblem,
    Floats,
    Ints,
    Rule,
    RuleLearner,
    configuration,
    margins,
    setting,
)
from dtr_hoal.bottom_up import learn_bottom_up
from dtr_hoal.forks import Fork, TopDownRule, forks_of
from dtr_hoal.published import BANDWIDTHS, GRID, Grid, learn_published


@configuration
class TreeSettings(margins.MarginSettings):
    """What HOAL and its comparators have in common."""

    estimator: Literal["improved", "paper"] = setting(
        default="improved",
        help="'paper' is the published estimator with its grids. It changes when the outcome is "
        "shifted or rescaled, and its Gaussian `bandwidths` are in the covariates' own units.",
    )
    validation: float | None = setting(
        default=None,
        minimum=0.05,
        maximum=0.9,
        help="Tune on this share of the patients, and keep the fit to the others. Default: "
        "cross-validate.",
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.estimator == "paper" and self.penalty == "l1":
            raise SettingError(f"{self.name}: the paper has no l1 penalty. Leave `estimator` out.")


@configuration
class HOALSettings(TreeSettings):
    """What the method `hoal` and the rule `hierarchical` have in common."""

    loss: Literal["linear", "weighted-linear", "hinge", "logistic"] = setting(
        default="weighted-linear", help="The surrogate loss. The first two have closed forms."
    )
    branches: Literal["best-leaf", "average"] | None = setting(
        default=None,
        help="What a branch is worth: the leaf learnt for the patient (the default), or its "
        "average leaf, as under estimator='paper'.",
    )
    gammas: tuple[float, ...] | None = setting(
        default=None,
        minimum=0,
        maximum=1000,
        help="The powers to choose among in the weighted linear loss's 1 / (1 + |u|^gamma). "
        "Default: 1, or the paper's grid under estimator='paper'.",
    )
    intercept_penalties: tuple[float, ...] | None = setting(
        default=None,
        minimum=1e-9,
        maximum=1e9,
        help="The values of lambda' to choose among, in the paper's closed forms.",
    )
    delta: float | None = setting(
        default=None,
        minimum=0.01,
        maximum=100,
        help="How much smaller each layer's embedded points are, under estimator='paper'. "
        "Default: the root of 5.",
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        improved, paper = self.estimator == "improved", self.estimator == "paper"
        closed, iterative = (
            self.loss in ("linear", "weighted-linear"),
            self.loss in ("hinge", "logistic"),
        )
        idle = {
            "delta": improved,
            "intercept_penalties": improved or iterative,
            "gammas": iterative or self.loss == "linear",
            "lambdas": paper and closed,
            "branches": paper and self.branches == "best-leaf",
        }
        for key, value in self.settings.items():
            if idle.get(key) and isinstance(value, tuple | str | int | float):
                raise SettingError(
                    f"{self.name}: `{key}` has no effect with estimator={self.estimator!r} and "
                    f"loss={self.loss!r}. Leave it out, or change those."
                )


@configuration
class TreeLearner(TreeSettings, RuleLearner):
    """Learns a large-margin rule at each fork. Subclasses say how a fork's problem is posed."""

    @abstractmethod
    def pose(
        self, scores: Floats, open: Bools, chances: Floats | None = None, depth: int = 0
    ) -> margins.MarginProblem:
        """One fork's problem. The paper's estimator also gives its propensities and its depth."""

    @property
    @abstractmethod
    def surrogate(self) -> margins.Loss: ...

    @property
    def best_leaf(self) -> bool:
        return False

    def forks(self, problem: DecisionProblem) -> tuple[Fork, ...]:
        return forks_of(problem.treatment, problem.hierarchy)

    def objective(self, patients: int) -> margins.Objective:
        return margins.Objective.of(self.surrogate, self.penalty, patients, self.lambdas)

    def grid(self) -> Grid:
        return Grid(self.surrogate, tuple(sorted(self.lambdas or GRID, reverse=True)), GRID, GRID)

    def fit(self, problem: DecisionProblem) -> Rule:
        forks = self.forks(problem)
        if self.estimator == "improved" or not forks:
            return self._improved(problem)[0]
        bandwidths = (self.bandwidths or BANDWIDTHS) if self.kernel == "gaussian" else None
        rules = learn_published(problem, forks, self.grid(), self.pose, bandwidths, self.validation)
        return TopDownRule.of(forks, rules, problem)

    def cross_fit(self, problem: DecisionProblem) -> tuple[Rule, Ints]:
        each_fold_held_out = len(margins.held_out_rows(problem, self.validation)) > 1
        if self.estimator == "improved" and each_fold_held_out:
            return self._improved(problem)
        return super().cross_fit(problem)

    def _improved(self, problem: DecisionProblem) -> tuple[Rule, Ints]:
        forks = self.forks(problem)
        rules, held_out = learn_bottom_up(
            problem,
            forks,
            margins.Tuner(problem, self.kernel, self.bandwidths, self.validation),
            self.objective(int((problem.weights > 0).sum())),
            self.pose,
            self.best_leaf,
        )
        return TopDownRule.of(forks, rules, problem), held_out


@configuration
class Hierarchical(HOALSettings, TreeLearner):
    """Angle-based learning down a treatment tree, on any method's scores.

    At each parent, siblings a and b add |s_a - s_b| loss(sign(s_a - s_b) (xi_a - xi_b) . f(x)) to
    the objective, where xi are their embedded points (Fan, Lu, Zhao, Fu and Liu, equation 2.9). A
    patient goes to the open child whose point has the largest inner product with f(x).
    """

    name: ClassVar[str] = "hierarchical"

    def pose(
        self, scores: Floats, open: Bools, chances: Floats | None = None, depth: int = 0
    ) -> margins.MarginProblem:
        length = (self.delta or margins.DELTA) ** -depth if self.estimator == "paper" else None
        return margins.MarginProblem.pairwise(scores, open, length)

    @property
    def surrogate(self) -> margins.Loss:
        return self.loss

    @property
    def best_leaf(self) -> bool:
        return self.branches != "average"

    def objective(self, patients: int) -> margins.Objective:
        return margins.Objective.of(self.loss, self.penalty, patients, self.lambdas, self.gammas)

    def grid(self) -> Grid:
        lambdas = super().grid().lambdas
        return Grid(self.loss, lambdas, self.intercept_penalties or GRID, self.gammas or GRID)


@configuration
class SimplexAtEachParent(TreeLearner):
    """SMOML's learner: the LUM loss on each child's vertex."""

    name: ClassVar[str] = "smoml"

    def pose(
        self, scores: Floats, open: Bools, chances: Floats | None = None, depth: int = 0
    ) -> margins.MarginProblem:
        gains = scores if self.estimator == "paper" else margins.centred(scores, open)
        return margins.MarginProblem.towards_vertices(gains, open)

    @property
    def surrogate(self) -> margins.Loss:
        return "lum"


@configuration
class SimplexOverLeaves(SimplexAtEachParent):
    """MOML's learner: the same, with the hierarchy ignored."""

    name: ClassVar[str] = "moml"

    def forks(self, problem: DecisionProblem) -> tuple[Fork, ...]:
        return forks_of(problem.treatment, None)


@configuration
class BinaryAtEachNode(TreeLearner):
    """SBOWL's learner: the hinge loss on each node against its siblings taken together."""

    name: ClassVar[str] = "sbowl"

    def pose(
        self, scores: Floats, open: Bools, chances: Floats | None = None, depth: int = 0
    ) -> margins.MarginProblem:
        mix = open * (1.0 if chances is None else chances)
        siblings = 1 - np.eye(scores.shape[1])
        mass = mix @ siblings
        gains = (scores - (mix * scores) @ siblings / np.maximum(mass, 1e-300)) * (mass > 0)
        return margins.MarginProblem.one_against_rest(gains, open)

    @property
    def surrogate(self) -> margins.Loss:
        return "hinge"
