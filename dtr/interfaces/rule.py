"""One stage's decision rule, and what learns it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from dtr.data.features import Column, Features
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.settings import Part
from dtr.numerics.arrays import Bools, Ints, best_open
from dtr.plain import Plain, plain


@plain
class Outline(Plain):
    """Nested lines of plain text: a rule as every kind of output shows it."""

    text: str
    children: "tuple[Outline, ...]" = ()

    def lines(self, depth: int = 0) -> Iterator[str]:
        yield "  " * depth + self.text
        for child in self.children:
            yield from child.lines(depth + 1)

    def __str__(self) -> str:
        return "\n".join(self.lines())


class Rule(Plain, ABC):
    """A fitted map from features to an option. It is plain data, and carries no labels."""

    @property
    @abstractmethod
    def n_options(self) -> int: ...

    @property
    @abstractmethod
    def uses(self) -> tuple[int, ...]:
        """The feature columns that can change a decision. The others may arrive blank."""

    @abstractmethod
    def choose(self, features: Features, open: Bools) -> Ints:
        """An open option for each patient."""

    @abstractmethod
    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        """A heading, and under it the rule in the user's names and units."""

    @property
    def holds_patients(self) -> bool:
        """Whether patients' rows can be read back from the rule, which `save` must know."""
        return False

    def decide(self, features: Features | ArrayLike, open: ArrayLike | None = None) -> Ints:
        """`choose` for bare arrays: column numbers of the scores."""
        table = Features.of(features)
        everything = np.ones((len(table), self.n_options), dtype=bool)
        return self.choose(table, everything if open is None else np.asarray(open, dtype=bool))


class RuleLearner(Part, ABC):
    """Turns a decision problem into a rule."""

    @abstractmethod
    def fit(self, problem: DecisionProblem) -> Rule: ...

    def cross_fit(self, problem: DecisionProblem) -> tuple[Rule, Ints]:
        """The rule, and each patient's decision by a rule that was learnt without their fold."""
        chosen = np.empty(len(problem), dtype=np.intp)
        for train, test in problem.splits():
            rule = self.fit(problem.take(train))
            chosen[test] = rule.choose(problem.features.take(test), problem.open[test])
        return self.fit(problem), chosen


def first_open(ranking: Sequence[int], open: Bools) -> Ints:
    """Each patient's first open option in `ranking`; options left out of it come last."""
    preferences = np.zeros(open.shape[1])
    preferences[list(ranking)] = np.arange(len(ranking), 0, -1)
    return best_open(preferences, open)
