"""Q-learning, and the lasso as an outcome model."""

from dtr.extend import Parts, hookimpl
from dtr_qlearning.lasso import Lasso
from dtr_qlearning.method import QLearning

__all__ = ["Lasso", "QLearning"]


@hookimpl
def dtr_methods() -> Parts:
    return [QLearning]


@hookimpl
def dtr_outcome_models() -> Parts:
    return [Lasso]
