"""From a history with categories and blanks to a standardised numeric matrix."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from dtr.data.features import Column, Features
from dtr.numerics.arrays import Floats
from dtr.plain import Plain, plain


@plain
class Term(Plain):
    """One column of a design matrix: a number, or an indicator of a level or of a blank.

    `value` is the level, or what a blank number counts as.
    """

    column: int
    kind: Literal["number", "level", "blank"]
    value: float = 0.0

    def read(self, features: Features) -> Floats:
        cells = features.values[:, self.column]
        if self.kind == "level":
            return np.equal(cells, self.value).astype(np.float64)
        blank = np.isnan(cells)
        if self.kind == "blank":
            return blank.astype(np.float64)
        return np.where(blank, self.value, cells) if blank.any() else cells

    def name(self, columns: Sequence[Column]) -> str:
        column = columns[self.column]
        if self.kind == "number":
            return column.name
        return f"({column.name} is {column.show(self.value if self.kind == 'level' else np.nan)})"


@plain
class Encoder(Plain):
    """Terms with their centres and scales, all learnt from the training rows alone.

    A blank number counts as the training mean and gets an indicator. Constant columns are left
    out. A category with over two levels keeps every level, so that no penalty favours one.
    """

    terms: tuple[Term, ...]
    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, features: Features, weights: Floats | None = None) -> "Encoder":
        share = np.ones(len(features)) if weights is None else weights
        share = share / share.sum()
        found: list[tuple[Term, float, float]] = []
        for j, column in enumerate(features.columns):
            cells = features.values[:, j]
            blank = np.isnan(cells)
            missing = float(share @ blank) if blank.any() else 0.0
            cells, mass = (cells[~blank], share[~blank]) if missing else (cells, share)
            if not mass.any():
                continue
            if column.levels is None:
                mean = float(mass @ cells / mass.sum())
                sd = float(np.sqrt(mass @ (cells - mean) ** 2))
                if sd > 1e-11 * abs(mean):
                    found.append((Term(j, "number", mean), mean, sd))
            else:
                shares = np.bincount(cells.astype(np.intp), mass)
                present = np.flatnonzero(shares)
                # Indicators share one scale: scaled by its own spread, a rare level would escape
                # every penalty.
                for level in present[1:] if len(present) <= 2 else present:
                    found.append((Term(j, "level", float(level)), shares[level], 0.5))
            if missing:
                found.append((Term(j, "blank"), missing, 0.5))
        return cls(
            tuple(term for term, _, _ in found),
            np.array([centre for _, centre, _ in found]),
            np.array([scale for _, _, scale in found]),
        )

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(sorted({term.column for term in self.terms}))

    def reach(self, features: Features) -> Floats:
        """For each term, a whole number of scales from its centre that holds all these patients.

        A model that stops there cannot be carried away by a new patient's outlying value.
        """
        ends = np.fmin.reduce(features.values), np.fmax.reduce(features.values)
        furthest = np.abs(self.matrix(Features(np.array(ends), features.columns))).max(axis=0)
        reach: Floats = np.maximum(np.floor(furthest + 1.001), 3)
        return reach

    def matrix(self, features: Features, intercept: bool = False) -> Floats:
        """Patients × terms, after a column of ones if `intercept`."""
        matrix = np.empty((len(self.terms) + intercept, len(features)))
        matrix[:intercept] = 1
        for row, term, centre, scale in zip(
            matrix[intercept:], self.terms, self.centre, self.scale, strict=True
        ):
            np.subtract(term.read(features), centre, out=row)
            row /= scale
        return matrix.T
