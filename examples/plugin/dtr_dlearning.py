"""D-learning (Qi and Liu 2018), with the doubly robust scores of Meng and Qiao (2022)."""

import numpy as np

from dtr import DecisionProblem, LearntPolicy, Study
from dtr.extend import (
    Encoder,
    LinearRule,
    Parts,
    Stagewise,
    TunedRuleLearner,
    advantages,
    configuration,
    gram,
    hookimpl,
    learn_backward,
    setting,
)


@configuration
class Ridge(TunedRuleLearner):
    """Ridge regression of each option's advantage. dtr picks the penalty by validated value."""

    name = "ridge"
    penalties: tuple[float, ...] = setting(minimum=1e-9, help="The penalties to try.")

    def path(self, problem: DecisionProblem) -> list[LinearRule]:
        encoder = Encoder.fit(problem.features, problem.weights)
        matrix, target = encoder.matrix(problem.features), advantages(problem)
        share = problem.weights / problem.weights.sum()
        products, moments = gram(matrix, share), (matrix.T * share) @ target
        ridges = [products + p * np.eye(len(products)) for p in sorted(self.penalties)[::-1]]
        return [LinearRule.of(encoder, share @ target, np.linalg.solve(r, moments)) for r in ridges]


@configuration
class DLearning(Stagewise):
    """Regress the treatment contrasts directly on the history, last stage first."""

    name = "d-learning"
    penalties: tuple[float, ...] = setting(
        default=(0.01, 0.1, 1, 10), minimum=1e-9, help="The ridge penalties to try."
    )

    def fit(self, study: Study) -> LearntPolicy:
        return learn_backward(self, study, lambda stage: Ridge(penalties=stage.penalties))


@hookimpl
def dtr_methods() -> Parts:
    return [DLearning]
