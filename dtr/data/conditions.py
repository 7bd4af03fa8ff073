"""Groups of patients, defined on their histories: who is eligible, and what is closed to whom."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from dtr.data.features import Column, Features
from dtr.data.linear_form import LinearForm
from dtr.numerics.arrays import Bools
from dtr.plain import Plain, plain


@plain
class Among(Plain):
    """The column holds one of these coded values; NaN stands for a blank."""

    column: int
    values: tuple[float, ...]

    @property
    def uses(self) -> tuple[int, ...]:
        return (self.column,)

    def holds(self, features: Features) -> Bools:
        cells = features.values[:, self.column]
        found: Bools = np.isin(cells, self.values)
        return found | np.isnan(cells) if np.isnan(self.values).any() else found

    def text(self, columns: Sequence[Column]) -> str:
        column = columns[self.column]
        return f"{column.name} is {' or '.join(map(column.show, self.values))}"


@plain
class Beyond(Plain):
    """A column, or a linear index of several, lies above a threshold, or at or below it."""

    measure: int | LinearForm
    threshold: float
    above: bool

    @property
    def uses(self) -> tuple[int, ...]:
        return self.measure.uses if isinstance(self.measure, LinearForm) else (self.measure,)

    def holds(self, features: Features) -> Bools:
        if isinstance(self.measure, LinearForm):
            cells = self.measure.scores(features)[:, 0]
        else:
            cells = features.values[:, self.measure]
        return cells > self.threshold if self.above else cells <= self.threshold

    def text(self, columns: Sequence[Column]) -> str:
        bound = f"{'>' if self.above else '≤'} {self.threshold:.15g}"
        if isinstance(self.measure, LinearForm):
            return f"{self.measure.formula(0, columns)} {bound} ({self.measure.blanks(columns)})"
        return f"{columns[self.measure].name} {bound}"


Condition: TypeAlias = Among | Beyond


@plain
class Group(Plain):
    """The patients who meet every condition."""

    conditions: tuple[Condition, ...] = ()

    @property
    def uses(self) -> set[int]:
        return {column for condition in self.conditions for column in condition.uses}

    def holds(self, features: Features) -> Bools:
        inside = np.ones(len(features), dtype=bool)
        for condition in self.conditions:
            inside &= condition.holds(features)
        return inside

    def text(self, columns: Sequence[Column]) -> str:
        return " and ".join(condition.text(columns) for condition in self.conditions)
