"""A formula fitted to a history: the columns of its model matrix."""

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod

import numpy as np

from dtr.data.features import Column, Features
from dtr.errors import DataError, LimitError
from dtr.formulas.expressions import Expression
from dtr.formulas.factors import Coded, Reader, require_finite
from dtr.formulas.parsing import Factor, Terms, parse
from dtr.numerics.arrays import Floats, Ints
from dtr.plain import Plain, plain

MAX_COLUMNS = 2_500
INTERCEPT = "(Intercept)"

Product = tuple[Expression, ...]
_Named = tuple[tuple[str, Expression], ...]


@plain
class Design(Plain):
    """Named columns, each a product of expressions; the intercept is the empty product.

    Categories get treatment coding. A blank counts as its column's training mean, or commonest
    category, and each term of a column that had blanks gets a twin with an indicator in its place.

    fills: what a blank counts as, by column position.
    coded_numbers: the values seen in each number column that C() made a category.
    """

    names: tuple[str, ...]
    products: tuple[Product, ...]
    fills: tuple[tuple[int, float], ...]
    coded_numbers: tuple[tuple[int, tuple[float, ...]], ...] = ()

    @classmethod
    def fit(cls, formula: str, features: Features, weights: Floats) -> "Design":
        reader = Reader(features, weights, f"The formula {formula!r}")
        return cls.of(parse(formula, tuple(features.names)), reader)

    @classmethod
    def of(cls, terms: Terms, reader: Reader) -> "Design":
        coded = {f: reader.read(f) for f in dict.fromkeys(f for term in terms for f in term)}
        columns: list[_Named] = []
        spanned: set[frozenset[Factor]] = set()
        for term in terms:
            parts = [_coding(coded[f], frozenset(term) - {f} in spanned) for f in term]
            _require_few(len(columns) + prod(map(len, parts)), reader.where)
            columns += product(*parts)
            spanned.add(frozenset(term))
            if sum(coded[f].categorical for f in term) == 1:
                spanned.add(frozenset(f for f in term if not coded[f].categorical))
        for j in sorted(reader.blank):
            name = f"is.na({reader.features.columns[j].name})"
            flag = (name, Expression("blank", numbers=(j,)))
            twins = [
                tuple(dict.fromkeys(flag if j in e.uses else (n, e) for n, e in named))
                for named in columns
            ]
            columns = list(dict.fromkeys(twins if j in reader.unrecorded else columns + twins))
            _require_few(len(columns), reader.where)
        return cls(
            tuple(":".join(name for name, _ in named) or INTERCEPT for named in columns),
            tuple(tuple(expression for _, expression in named) for named in columns),
            tuple(reader.fills.items()),
            tuple(reader.coded_numbers.items()),
        )

    def __len__(self) -> int:
        return len(self.names)

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(sorted({j for parts in self.products for e in parts for j in e.uses}))

    def select(self, positions: Iterable[int]) -> "Design":
        kept = list(positions)
        names, products = (self.names[j] for j in kept), (self.products[j] for j in kept)
        return Design(tuple(names), tuple(products), self.fills, self.coded_numbers)

    def within(self, positions: Sequence[int]) -> "Design":
        """The same design, for a table of only those columns."""
        uses = self.uses
        return Design(
            self.names,
            tuple(tuple(e.within(positions) for e in parts) for parts in self.products),
            tuple((positions.index(j), fill) for j, fill in self.fills if j in uses),
            tuple((positions.index(j), seen) for j, seen in self.coded_numbers if j in uses),
        )

    def matrix(self, features: Features) -> Floats:
        """Patients × columns, in the user's units."""
        matrix, fills = np.empty((len(self), len(features))), dict(self.fills)
        for row, name, parts in zip(matrix, self.names, self.products, strict=True):
            row[:] = parts[0].values(features, fills) if parts else 1
            with np.errstate(all="ignore"):
                for part in parts[1:]:
                    row *= part.values(features, fills)
            require_finite(row, name)
        return matrix.T

    def require_seen(self, features: Features) -> None:
        """Refuse a value of C(x) that training never saw; `matrix` reads it as the reference."""
        for j, seen in self.coded_numbers:
            cells = features.values[:, j]
            unseen = cells[~np.isin(cells, seen) & ~np.isnan(cells)]
            if len(unseen):
                raise DataError(
                    f"Column {features.columns[j].name!r} holds {unseen[0]:.15g}, a category "
                    "unseen in training. Correct it or, if it is merely rare, list the column in "
                    "the study's `categorical`."
                )

    def texts(self, columns: Sequence[Column]) -> list[str]:
        """Each column written out, with whatever it learnt from the training rows."""
        return ["×".join(e.text(columns) for e in parts) or "1" for parts in self.products]

    def blanks(self, columns: Sequence[Column]) -> str:
        """What each blank counts as; empty if no column is used."""
        fills = dict(self.fills)
        shown = [f"{columns[j].name} {columns[j].show(fills[j])}" for j in self.uses]
        return "a blank counts as: " + ", ".join(shown) if shown else ""


def with_treatment(features: Features, treatment: Column, options: Ints | int) -> Features:
    """The history with the treatment as one more column."""
    values = np.empty((len(features.columns) + 1, len(features)))
    values[:-1], values[-1] = features.values.T, options
    return Features(values.T, (*features.columns, treatment))


def standardise(matrix: Floats, weights: Floats, intercept: bool) -> tuple[Floats, Floats]:
    """Scale the columns in place, and return their centres and scales.

    With `intercept`, the first column is that, and the others are centred too. A column that
    does not vary is then left at 0 for any patient, by an infinite scale.
    """
    share = weights / weights.sum()
    centre, scale = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
    for j in range(intercept, matrix.shape[1]):
        cells = matrix[:, j]
        if intercept:
            centre[j] = share @ cells
            cells -= centre[j]
        spread = np.sqrt(np.einsum("i,i,i", share, cells, cells))
        scale[j] = spread if spread > 1e-11 * abs(centre[j]) else np.inf
        cells *= 1 / scale[j]
    return centre, scale


def _coding(coded: Coded, margin_present: bool) -> list[tuple[str, Expression]]:
    """A category drops its reference when the term without it is already in the model."""
    return coded.columns[1:] if coded.categorical and margin_present else coded.columns


def _require_few(count: int, where: str) -> None:
    if count > MAX_COLUMNS:
        raise LimitError(
            f"{where} needs over {MAX_COLUMNS:,} columns. Use fewer terms or categories, or a "
            "forest."
        )
