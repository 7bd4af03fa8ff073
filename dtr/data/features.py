"""A patient history as one numeric table that remembers the user's names and labels."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from dtr.data.labels import Label
from dtr.errors import DataError
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.plain import Plain, plain


@plain
class Column(Plain):
    """A numeric column, or a categorical one whose values are positions in `levels`.

    Levels are numbered by first appearance in the data, so renaming them changes no number and
    hence no result. `order` lists them as the user would: declared or sorted, reference first.
    """

    name: str
    levels: tuple[Label, ...] | None = None
    order: tuple[int, ...] = ()

    @classmethod
    def of(cls, name: str, levels: Iterable[Label]) -> "Column":
        levels = tuple(levels)
        return cls(name, levels, tuple(range(len(levels))))

    @property
    def labels(self) -> tuple[Label, ...]:
        """The levels; none for a numeric column."""
        return self.levels or ()

    def show(self, value: float) -> str:
        """A coded value as the user wrote it."""
        if np.isnan(value):
            return "blank"
        return f"{value:.15g}" if self.levels is None else str(self.levels[int(value)])


@plain
class Features:
    """Patients × columns, with NaN for a blank."""

    values: Floats
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, table: "Features | ArrayLike") -> "Features":
        """Wrap an array, or a data frame of numbers."""
        if isinstance(table, Features):
            return table
        try:
            values = np.asarray(table, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise DataError(f"Features must be numbers ({error}). Use a Study for text.") from None
        if values.ndim != 2 or np.isinf(values).any():
            raise DataError("Features must be a table of finite numbers, patients × columns.")
        names = getattr(table, "columns", [f"x{j + 1}" for j in range(values.shape[1])])
        return cls(values, tuple(Column(str(name)) for name in names))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def take(self, rows: Ints | Bools | slice) -> "Features":
        if isinstance(rows, slice):
            return Features(self.values[rows], self.columns)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        # Most work runs down columns, so keep each one contiguous.
        return Features(self.values.T.take(rows, axis=1).T, self.columns)

    def select(self, positions: Sequence[int]) -> "Features":
        """Some columns; a leading run of them is a view, not a copy."""
        columns = tuple(self.columns[j] for j in positions)
        if list(positions) == list(range(len(positions))):
            return Features(self.values[:, : len(positions)], columns)
        return Features(self.values.T[list(positions)].T, columns)
