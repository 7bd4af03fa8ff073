"""The default method."""

import numpy as np

import dtr
from dtr.extend import (
    DecisionProblem,
    Ints,
    LearntPolicy,
    Rule,
    RuleLearner,
    Stagewise,
    configuration,
    learn_backward,
    setting,
    simplest_adequate,
)


class Selection(RuleLearner):
    """The simplest class of rule whose validated value is within a standard error of the best."""

    def fit(self, problem: DecisionProblem) -> Rule:
        return self.cross_fit(problem)[0]

    def cross_fit(self, problem: DecisionProblem) -> tuple[Rule, Ints]:
        fits = [dtr.rule(name).cross_fit(problem) for name in ("constant", "cart", "regression")]
        return fits[simplest_adequate(problem, np.array([chosen for _, chosen in fits]), 1.0)]


@configuration
class Auto(Stagewise):
    """Doubly robust scores, and at each stage the simplest class of rule that validates well."""

    name = "auto"
    quick = True

    interpretable: bool = setting(default=False, help="Keep to rules that can be applied by hand.")

    def fit(self, study: dtr.Study) -> LearntPolicy:
        return learn_backward(self, study, lambda _: Selection())
