"""The words of trees and lists: a condition on one column, and what a leaf gives."""

from collections.abc import Sequence

import numpy as np

from dtr.extend import Bools, Column, Features, Outline, Plain, plain, shortest_between
from dtr_rules.plans import Ranking, led_by
from dtr_rules.sample import Sample


@plain
class Condition(Plain):
    """A number is at most `threshold`, or a category is among `levels`; `negated` reverses that.

    `blank` is the answer for a blank cell.
    """

    column: int
    blank: bool
    threshold: float = np.inf
    levels: tuple[int, ...] | None = None
    negated: bool = False

    @classmethod
    def parting(
        cls, features: Features, column: int, yes: Bools, no: Bools, rounded: bool
    ) -> "Condition":
        """The condition that holds for the rows `yes` and fails for `no`.

        Blanks and levels that neither group has go with the larger one.
        """
        cells, labels = features.values[:, column], features.columns[column].levels
        inside, outside = cells.compress(yes), cells.compress(no)
        larger = len(inside) >= len(outside)
        known_in, known_out = inside[inside == inside], outside[outside == outside]
        blank = len(known_in) < len(inside) or (larger and len(known_out) == len(outside))
        if labels is not None:
            levels = np.flatnonzero(
                np.bincount((known_out if larger else known_in).astype(np.intp))
            )
            return cls(column, blank, levels=tuple(levels.tolist()), negated=larger)
        if not (len(known_in) and len(known_out)):
            return cls(column, blank, negated=not len(known_in))
        negated = bool(known_in[0] > known_out[0])
        lower, upper = (known_out, known_in) if negated else (known_in, known_out)
        low, high = float(lower.max()), float(upper.min())
        # Just off the middle, where another whole number may lie and rounding would pick its side.
        middle = low + 0.500001 * (high - low)
        threshold = shortest_between(low, high) if rounded or middle == high else middle
        return cls(column, blank, threshold, negated=negated)

    def holds(self, features: Features) -> Bools:
        cells = features.values[:, self.column]
        met = cells <= self.threshold if self.levels is None else np.isin(cells, self.levels)
        return np.where(np.isnan(cells), self.blank, met != self.negated)

    def opposite(self) -> "Condition":
        return Condition(self.column, not self.blank, self.threshold, self.levels, not self.negated)

    def text(self, columns: Sequence[Column]) -> str:
        column = columns[self.column]
        if self.levels is not None:
            named = [column.labels[i] for i in column.order if (i in self.levels) != self.negated]
            test = "is " + " or ".join(map(repr, named)) if named else ""
        elif self.threshold < np.inf:
            test = f"{'>' if self.negated else '<='} {number(self.threshold)}"
        else:
            test = "" if self.negated else "is not blank"
        return f"{column.name} {test + ' (or blank)' * self.blank if test else 'is blank'}"


@plain
class Leaf(Plain):
    """Give the first open option of `ranking`. `patients` is how many training rows came here."""

    ranking: Ranking
    patients: int

    @classmethod
    def of(cls, sample: Sample, plan: int, rows: Bools) -> "Leaf":
        """What the plan gives to these rows leads; what none of them received comes last."""
        problem, plans = sample.problem, sample.plans
        given = np.bincount(plans.given[plan].compress(rows), minlength=problem.n_options).tolist()
        ranking = led_by(tuple(a for a in plans.rankings[plan] if given[a]), plans.fallback)
        if problem.received is not None:
            seen = np.bincount(problem.received.compress(rows) + 1, minlength=len(given) + 1)[
                1:
            ].tolist()
            ranking = led_by(tuple(a for a in ranking if seen[a]), ranking)
        return cls(ranking, sum(given))

    def text(self, treatment: Column, fallback: Ranking) -> str:
        """Only as much of the ranking as the rule's common fallback does not imply."""
        ranking = self.ranking
        length = next(
            i for i in range(1, len(ranking) + 1) if led_by(ranking[:i], fallback) == ranking
        )
        options = ", or if that is not open ".join(treatment.show(a) for a in ranking[:length])
        return f"give {options} ({headcount(self.patients)})"


def headcount(patients: int) -> str:
    return f"{patients:,} patient{'s' * (patients != 1)}"


def fallback_note(treatment: Column, fallback: Ranking) -> Outline:
    if len(fallback) == 2:
        return Outline("if that option is not open, give the other")
    options = ", ".join(map(treatment.show, fallback))
    return Outline(f"if no option named is open, give the first open one of: {options}")


def number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value) + 0.0).removesuffix(".0")
