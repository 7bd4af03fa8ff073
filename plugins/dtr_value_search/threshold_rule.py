"""A rule that asks one question of one column."""

from collections.abc import Sequence

import numpy as np

from dtr.extend import Bools, Column, Features, Ints, Outline, Rule, first_open, plain


@plain
class ThresholdRule(Rule):
    """The first open option of one ranking where a condition holds, and of another elsewhere.

    The condition is that a number is at most `value`, or that a category is that level. `blank` is
    the answer for a blank cell.
    """

    column: int
    numeric: bool
    value: float
    blank: bool
    where: tuple[int, ...]
    otherwise: tuple[int, ...]

    @property
    def n_options(self) -> int:
        return len(self.where)

    @property
    def uses(self) -> tuple[int, ...]:
        return (self.column,)

    def choose(self, features: Features, open: Bools) -> Ints:
        cells = features.values[:, self.column]
        met = cells <= self.value if self.numeric else cells == self.value
        holds = np.where(np.isnan(cells), self.blank, met)
        return np.where(holds, first_open(self.where, open), first_open(self.otherwise, open))

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        def give(ranking: tuple[int, ...]) -> str:
            first, *rest = (treatment.show(option) for option in ranking)
            return f"give {first}" + f" (if it is not open: {', then '.join(rest)})" * (
                len(rest) > 1
            )

        column = columns[self.column]
        if np.isnan(self.value):
            test = "is blank"
        else:
            number = repr(self.value).removesuffix(".0")
            test = f"<= {number}" if self.numeric else f"is {column.show(self.value)}"
            test += " (or blank)" * self.blank
        lines = f"if {column.name} {test}: {give(self.where)}", f"otherwise: {give(self.otherwise)}"
        return Outline("threshold rule", tuple(map(Outline, lines)))
