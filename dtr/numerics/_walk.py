"""The compiled walk down a forest's trees."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dtr.numerics.arrays import Floats, Ints

_BLOCK = 512


# Bounds are checked because the arrays may come from a file.
@njit(cache=True, boundscheck=True)
def add_leaves(
    matrix: NDArray[np.float32],
    roots: Ints,
    column: Ints,
    threshold: Floats,
    left: Ints,
    right: Ints,
    values: Floats,
    totals: Floats,
) -> None:
    """Add each row's leaf in every tree to `totals`. A block of rows keeps one tree in cache."""
    for start in range(0, len(matrix), _BLOCK):
        for root in roots:
            for row in range(start, min(start + _BLOCK, len(matrix))):
                node = root
                while left[node] >= 0:
                    below = matrix[row, column[node]] <= threshold[node]
                    node = left[node] if below else right[node]
                for output in range(values.shape[1]):
                    totals[row, output] += values[node, output]
