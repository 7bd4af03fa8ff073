"""Weighted sums over each option's patients, for many sets of weights at once."""

import numpy as np

from dtr.numerics.arrays import Floats, Ints

# The numbers in one block of work: few enough to stay in the processor's cache.
_BLOCK = 100_000


def sums_by_option(
    matrix: Floats, received: Ints, n_options: int, weights: Floats, outcome: Floats
) -> tuple[Floats, Floats]:
    """Σ w x xᵀ and Σ w x y by draw and option; `weights` and `outcome` are draws × patients."""
    draws, width = len(weights), matrix.shape[1]
    products = np.zeros((draws, n_options, width, width))
    moments = np.zeros((draws, n_options, width))
    step = n_options * max(_BLOCK // (draws * width), 64, width)
    for start in range(0, len(matrix), step):
        for option in range(n_options):
            rows = np.flatnonzero(received[start : start + step] == option) + start
            x, w = matrix.T.take(rows, axis=1), weights.take(rows, axis=1)
            weighted = (x * w[:, None, :]).reshape(draws * width, len(rows))
            products[:, option] += (weighted @ x.T).reshape(draws, width, width)
            moments[:, option] += (w * outcome.take(rows, axis=1)) @ x.T
    return products, moments
