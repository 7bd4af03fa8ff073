"""Arithmetic on history columns, as plain data."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import attrs
import numpy as np

from dtr.data.features import Column, Features
from dtr.numerics.arrays import Floats
from dtr.plain import Plain

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "×": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "≤": np.less_equal,
    ">": np.greater,
    "≥": np.greater_equal,
    "=": np.equal,
    "≠": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for name in ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "sign", "sin", "sqrt")
} | {"minimum": np.minimum, "maximum": np.maximum}


@attrs.frozen
class Expression(Plain):
    """An operator or function of `parts`, or one of these, with its `numbers`:

    number: the value. column, blank: the column's position. is: the level that the part equals.
    label: the number that each of the part's levels stands for. spline: which basis function, the
    degree, then the knots.
    """

    kind: str
    parts: "tuple[Expression, ...]" = ()
    numbers: tuple[float, ...] = ()

    @property
    def uses(self) -> set[int]:
        if self.kind in ("column", "blank"):
            return {int(self.numbers[0])}
        return {j for part in self.parts for j in part.uses}

    def values(self, features: Features, fills: Mapping[int, float]) -> Any:
        """One number for each patient, or one for all. A blank counts as its column's fill."""
        if self.kind == "number":
            return np.float64(self.numbers[0])
        if self.kind in ("column", "blank"):
            cells = features.values[:, int(self.numbers[0])]
            blank = np.isnan(cells)
            if self.kind == "blank":
                return blank.astype(np.float64)
            return np.where(blank, fills[int(self.numbers[0])], cells) if blank.any() else cells
        parts = [part.values(features, fills) for part in self.parts]
        if self.kind == "label":
            return np.array(self.numbers)[parts[0].astype(np.intp)]
        if self.kind == "spline":
            return _spline(parts[0], *self.numbers)
        with np.errstate(all="ignore"):
            if self.kind == "is":
                result = parts[0] == self.numbers[0]
            elif self.kind in FUNCTIONS:
                result = FUNCTIONS[self.kind](*parts)
            else:
                result = reduce(OPERATORS[self.kind], parts)
        if result.dtype == bool:
            # An undefined number must stay undefined, not turn into "false".
            for part in parts:
                if (undefined := np.isnan(part)).any():
                    result = np.where(undefined, np.nan, result)
        return np.asarray(result, dtype=np.float64)

    def given(self, position: int, value: float) -> "Expression":
        """The expression with one column held at a value."""
        if position not in self.uses:
            return self
        if self.kind in ("column", "blank"):
            return number(value if self.kind == "column" else 0)
        held = attrs.evolve(self, parts=tuple(part.given(position, value) for part in self.parts))
        return held if held.uses else number(held.values(Features(np.empty((0, 0)), ()), {}))

    def within(self, positions: Sequence[int]) -> "Expression":
        """The same expression, for a table of only those columns."""
        if self.kind in ("column", "blank"):
            return Expression(self.kind, numbers=(positions.index(int(self.numbers[0])),))
        return Expression(self.kind, tuple(p.within(positions) for p in self.parts), self.numbers)

    def text(self, columns: Sequence[Column]) -> str:
        """Enough to work it out by hand; a statement counts as 1 when true and 0 when false."""
        if self.kind == "number":
            text = f"{self.numbers[0]:.15g}"
            return f"({text})" if self.numbers[0] < 0 else text
        if self.kind in ("column", "blank"):
            name = columns[int(self.numbers[0])].name
            return name if self.kind == "column" else f"({name} is blank)"
        parts = [part.text(columns) for part in self.parts]
        if self.kind == "label":
            return parts[0]
        if self.kind == "is":
            inner = self.parts[0]
            shown = columns[int(inner.numbers[0])] if inner.kind == "column" else Column("")
            return f"({parts[0]} is {shown.show(self.numbers[0])})"
        if self.kind == "spline":
            index, degree, *knots = (f"{value:.15g}" for value in self.numbers)
            return f"bs({parts[0]}; degree {degree}; knots {', '.join(knots)})[{index}]"
        if self.kind in FUNCTIONS:
            return f"{self.kind}({', '.join(parts)})"
        return f"({f' {self.kind} '.join(parts)})"


def number(value: float) -> Expression:
    return Expression("number", numbers=(float(value),))


def column(position: int) -> Expression:
    return Expression("column", numbers=(position,))


def apply(kind: str, *parts: Expression | float) -> Expression:
    return Expression(kind, tuple(p if isinstance(p, Expression) else number(p) for p in parts))


def _spline(values: Floats, index: float, degree: float, *knots: float) -> Floats:
    """One B-spline basis function, held level beyond the outer knots."""
    from scipy.interpolate import BSpline

    padded = np.pad(knots, int(degree), mode="edge")
    selector = np.eye(len(knots) + int(degree) - 1)[int(index)]
    basis: Floats = BSpline(padded, selector, int(degree))(np.clip(values, knots[0], knots[-1]))
    return basis
