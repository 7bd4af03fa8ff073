"""Array types and the small array operations that every layer shares."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]

# Rows to work on at a time, so that what is made from them stays in the processor's cache.
BLOCK = 16384


def pick(table: Floats, columns: Ints) -> Floats:
    """One entry from each row."""
    return table[np.arange(len(columns)), columns]


def best_open(preferences: Floats, open: Bools) -> Ints:
    """Each row's most preferred open option."""
    chosen: Ints = np.where(open, preferences, -np.inf).argmax(axis=1)
    return chosen


def weighted_sd(values: Floats, weights: Floats) -> float:
    centred = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(centred**2, weights=weights)))


def snapped(values: Floats) -> Floats:
    """Standardised values on a fine grid.

    A change of units leaves rounding error in the last bits, which is enough to break a tie in a
    tree the other way. On the grid both versions are the same numbers.
    """
    return np.round(values * 2.0**16) / 2.0**16


def shortest_between(low: float, high: float) -> float:
    """The number with fewest digits in [low, high), nearest the middle: a readable threshold."""
    middle = (low + high) / 2
    if low <= 0 < high:
        return 0.0
    for digits in range(1, 17):
        if low <= (rounded := float(f"{middle:.{digits}g}")) < high:
            return rounded
    return float(low)
