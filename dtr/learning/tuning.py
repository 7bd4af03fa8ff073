"""Choosing among candidate rules by cross-validated value."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Rule, RuleLearner
from dtr.numerics.arrays import Floats, Ints


def validated_values(problem: DecisionProblem, choices: Ints) -> tuple[Floats, Floats]:
    """Each row of decisions' shortfall from the best row's value, and its paired standard error."""
    share = problem.weights / problem.weights.sum()
    earned = problem.scores[np.arange(len(problem)), choices]
    gaps = earned[np.argmax(earned @ share)] - earned
    shortfall = gaps @ share
    return shortfall, np.sqrt((gaps - shortfall[:, None]) ** 2 @ share**2)


def simplest_adequate(problem: DecisionProblem, choices: Ints, margin: float) -> int:
    """The first row of held-out decisions whose value is within `margin` errors of the best."""
    shortfall, error = validated_values(problem, choices)
    # Rounding must not separate candidates that tie.
    rounding = 1e-9 * float(np.abs(problem.scores - problem.scores[:, :1]).mean())
    return int(np.argmax(shortfall <= margin * error + rounding))


class TunedRuleLearner(RuleLearner):
    """A learner that offers a path of candidates and keeps the one that validates best."""

    margin: ClassVar[float] = 0.0
    """How many standard errors of value a simpler candidate may give up."""

    @abstractmethod
    def path(self, problem: DecisionProblem) -> Sequence[Rule]:
        """Candidate rules from simple to complex; the same number for any problem."""

    def held_out_choices(self, train: DecisionProblem, test: DecisionProblem) -> Ints:
        """Candidates × test patients. Override it where all can be scored at once."""
        return np.array([rule.choose(test.features, test.open) for rule in self.path(train)])

    def candidate(self, problem: DecisionProblem, index: int) -> Rule:
        """One candidate. Override it where that is cheaper than the whole path."""
        return self.path(problem)[index]

    def fit(self, problem: DecisionProblem) -> Rule:
        return self.cross_fit(problem)[0]

    def cross_fit(self, problem: DecisionProblem) -> tuple[Rule, Ints]:
        splits = list(problem.splits())
        held_out = np.hstack(
            [self.held_out_choices(problem.take(fit), problem.take(test)) for fit, test in splits]
        )
        choices = np.empty_like(held_out)
        choices[:, np.concatenate([test for _, test in splits])] = held_out
        index = simplest_adequate(problem, choices, self.margin)
        return self.candidate(problem, index), choices[index]
