"""What the data can tell about a stage's coefficients, and what they cannot."""

import numpy as np

from dtr.blips.layout import Layout
from dtr.numerics.arrays import Bools, Floats
from dtr.numerics.linear import gram
from dtr.plain import plain


@plain
class Directions:
    """The ways in which the options' fitted lines can move, each options × columns × directions.

    seen: those that change some patient's fitted value under the option received. Parameters
        count steps along these, so their equations have one solution.
    unseen: those that change only fitted values under options not received, as when all of a
        site's patients got one option. No step is taken along them, which leaves those values as
        near the mean outcome as can be, however options and categories are coded.
    metric: for each option, Σ w x xᵀ over the patients to whom it is open.
    """

    seen: Floats
    unseen: Floats
    metric: Floats

    @classmethod
    def of(cls, layout: Layout, weights: Floats, products: Floats) -> "Directions":
        """`products` is Σ w x xᵀ over each option's receivers."""
        pooled = products.sum(axis=0)
        metric = np.array(
            [pooled if open.all() else gram(layout.matrix, weights * open) for open in layout.open]
        )
        options, width, count = layout.loadings.shape
        stacked = layout.loadings.reshape(options * width, count) / _lengths(layout)
        left, sizes, _ = np.linalg.svd(stacked, full_matrices=False)
        span = left[:, sizes > 1e-13].reshape(options, width, -1)
        values, vectors = np.linalg.eigh(projected(span, metric, span))
        kept = values > 1e-11 * values.max(initial=0)
        span = span @ (vectors[:, kept] / np.sqrt(values[kept]))
        # Each eigenvalue is the share of a direction that falls on options received.
        shares, vectors = np.linalg.eigh(projected(span, products, span))
        seen = shares > 1e-10
        return cls(
            span @ (vectors[:, seen] / np.sqrt(shares[seen])), span @ vectors[:, ~seen], metric
        )

    def coefficients(self, layout: Layout) -> tuple[Floats, Floats]:
        """The matrix that turns parameters into the user's coefficients, and those of a constant 1.

        A coefficient gets NaN if its column repeats earlier ones, or if the data leave it open.
        """
        values, vectors = np.linalg.eigh(self.metric)
        values[values < 1e-11 * values.max(axis=1, keepdims=True)] = 0
        root = (vectors * np.sqrt(values)[:, None, :]).mT

        def flat(lines: Floats) -> Floats:
            return np.vstack(list(root @ lines))

        lengths = _lengths(layout) * np.sqrt(values.max() or 1)
        columns = flat(layout.loadings) / lengths
        kept = _independent(columns)
        inverse = np.full(columns.T.shape, np.nan)
        inverse[kept] = np.linalg.pinv(columns[:, kept], rcond=0) / lengths[kept, None]
        mapping, loose = inverse @ flat(self.seen), inverse @ flat(self.unseen)
        mapping[undetermined(mapping, loose)] = np.nan
        return mapping, inverse @ root[:, :, 0].ravel()


def projected(left: Floats, products: Floats, right: Floats) -> Floats:
    """Σ over options of leftᵀ · products · right; `products` may lead with an axis of draws."""
    inner = products @ right
    rows = left.shape[0] * left.shape[1]
    flat = inner.reshape(*inner.shape[:-3], rows, right.shape[2])
    return left.reshape(rows, left.shape[2]).T @ flat


def undetermined(seen: Floats, unseen: Floats) -> Bools:
    """Which quantities, one a row, would move along directions that the data do not see."""
    loose: Bools = np.linalg.norm(unseen, axis=-1) > 1e-6 * np.linalg.norm(seen, axis=-1)
    return loose


def _lengths(layout: Layout) -> Floats:
    lengths = np.linalg.norm(layout.loadings, axis=(0, 1))
    return np.where(lengths > 0, lengths, 1)


def _independent(columns: Floats) -> list[int]:
    """The columns, of length 1 at most, that are not combinations of those before them."""
    kept: list[int] = []
    basis = np.empty(columns.T.shape)
    for j, column in enumerate(columns.T):
        before = basis[: len(kept)]
        # The second pass removes what rounding left of the first.
        for _ in range(2):
            column = column - (before @ column) @ before
        if (length := np.linalg.norm(column)) > 1e-10:
            basis[len(kept)] = column / length
            kept.append(j)
    return kept
