"""The weighted signed-margin problem that every large-margin method solves."""

from collections.abc import Iterator

import attrs
import numpy as np

from dtr.margins.embedding import simplex
from dtr.numerics.arrays import Bools, Floats, Ints

_BLOCK = 4096
_ROUNDING = 1e-10


@attrs.frozen(eq=False)
class MarginProblem:
    """Options placed at `vertices`, and the comparisons that a function f(x) should get right.

    A patient's gain in comparison c is g = scores . comparisons[:, c], its direction is
    d = comparisons[:, c] . vertices, and it costs |g| loss(sign(g) d . f(x)). A comparison that
    involves a closed option costs nothing. The fitted rule picks the open option whose vertex has
    the largest inner product with f(x).
    """

    scores: Floats
    open: Bools
    comparisons: Floats
    vertices: Floats

    @classmethod
    def pairwise(cls, scores: Floats, open: Bools, length: float | None = None) -> "MarginProblem":
        """Compare each two options, which lie `length` from the origin or else one unit apart.

        On inverse-probability scores this is outcome-weighted learning: the received option meets
        each other one with weight |R| / pi, and a negative R reverses the comparison.
        """
        count = scores.shape[1]
        first, second = np.triu_indices(count, 1)
        options = np.eye(count)
        radius = np.sqrt((count - 1) / (2 * count)) if length is None else length
        return cls(scores, open, options[:, first] - options[:, second], radius * simplex(count))

    @classmethod
    def towards_vertices(cls, gains: Floats, open: Bools) -> "MarginProblem":
        """Pull f(x) towards each option's unit vertex by its gain (Zhang and others' MOML)."""
        return cls(gains, open, np.eye(gains.shape[1]), simplex(gains.shape[1]))

    @classmethod
    def one_against_rest(cls, gains: Floats, open: Bools) -> "MarginProblem":
        """Give each option a binary problem of its own, with its gain over the other options."""
        return cls(gains, open, np.eye(gains.shape[1]), np.eye(gains.shape[1]))

    @property
    def directions(self) -> Floats:
        return self.comparisons.T @ self.vertices

    def compared(self, open: Bools) -> Bools:
        """Which comparisons apply to patients with these open options."""
        applies: Bools = (~open) @ np.abs(self.comparisons) == 0
        return applies

    def blocks(self, weights: Floats) -> Iterator[tuple[Ints, Floats]]:
        """The rows that have weight, a block at a time, with their weighted gains."""
        weighted = np.flatnonzero(weights)
        for start in range(0, len(weighted), _BLOCK):
            rows = weighted[start : start + _BLOCK]
            open = self.open[rows]
            scores = np.where(open, self.scores[rows], 0.0)
            gains = scores @ self.comparisons
            # A difference left by rounding must not become a term once the outcome is shifted.
            real = np.abs(gains) > _ROUNDING * (np.abs(scores) @ np.abs(self.comparisons))
            yield rows, gains * (real & self.compared(open)) * weights[rows, None]

    def total_gain(self, weights: Floats) -> float:
        """The weighted sum of |g| for each dimension of f, which is the scale of the loss."""
        total = sum(float(np.abs(gains).sum()) for _, gains in self.blocks(weights))
        return total / max(int(self.vertices.shape[1]), 1)


def centred(scores: Floats, open: Bools) -> Floats:
    """Each open option's score less the patient's mean over open options; zero where closed."""
    filled = np.where(open, scores, 0.0)
    count = np.maximum(open.sum(axis=1, keepdims=True), 1)
    deviations: Floats = (filled - filled.sum(axis=1, keepdims=True) / count) * open
    return deviations
