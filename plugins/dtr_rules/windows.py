"""Narrowing the depth-2 sweeps to the cuts that can be part of a best tree.

A window is a row of seven numbers: the root's ordering, the child's, the side of the root, the
first and last cut of the root, and the first and last cut of the child.
"""

from typing import NamedTuple

import numpy as np

from dtr.extend import Bools, Floats, Ints
from dtr_rules.arrays import TOLERANCE, Codes
from dtr_rules.kernels.ceilings import ceilings


class _Bins(NamedTuple):
    """Each bin's lowest and highest code, and whether those are the same."""

    lowest: Codes
    highest: Codes
    tied: Bools

    @classmethod
    def of(cls, codes: Codes, coarse: Codes, order: Codes) -> "_Bins":
        sizes = np.bincount(coarse)
        ends = sizes.cumsum()
        lowest, highest = codes[order[ends - sizes]], codes[order[ends - 1]]
        return cls(lowest, highest, lowest == highest)

    def span(self, live: Bools) -> tuple[int, int]:
        return int(self.lowest[live][0]), int(self.highest[live][-1])


def whole_windows(pairs: Ints, starts: Ints) -> Ints:
    """Every cut of these (root, child) pairs, on both sides."""
    windows = np.zeros((2 * len(pairs), 7), np.intp)
    windows[:, :2], windows[1::2, 2] = pairs.repeat(2, axis=0), 1
    windows[:, [4, 6]] = np.diff(starts)[windows[:, :2]] - 1
    return windows


def narrow_windows(
    pairs: Ints, codes: Codes, coarse: Codes, order: Codes, gains: Floats, floor: float
) -> Ints:
    """Windows on `pairs` outside which no tree earns `floor`. `coarse` is `codes` in bins."""
    bins = [_Bins.of(*each) for each in zip(codes, coarse, order, strict=True)]
    amounts = np.vstack([gains.max(axis=0), gains[1:]])
    wanted = np.zeros((len(codes), len(codes)), bool)
    wanted[pairs[:, 0], pairs[:, 1]] = True

    def bounds(f: int, g: int) -> Floats:
        most = np.empty((2, len(bins[f].tied), len(bins[g].tied)))
        ceilings(coarse[f], coarse[g], bins[f].tied, bins[g].tied, amounts, most)
        return most

    windows = []
    for f in np.flatnonzero(wanted.any(axis=1)).tolist():
        by_child = np.array([bounds(f, g).max(axis=2) for g in range(len(codes))])
        undecided = np.bincount(coarse[f], amounts[0]) * ~bins[f].tied
        # What one side must earn if the other side and the root's bin earn all that they can.
        needed = floor - 2 * TOLERANCE - undecided - by_child.max(axis=0)[::-1]
        roots = by_child >= needed
        for g in np.flatnonzero(wanted[f] & roots.any(axis=(1, 2))).tolist():
            cuts = (bounds(f, g) >= needed[:, :, None]).any(axis=1)
            windows += [
                (f, g, side, *bins[f].span(roots[g, side]), *bins[g].span(cuts[side]))
                for side in range(2)
                if cuts[side].any()
            ]
    return np.array(windows, np.intp).reshape(-1, 7)
