"""Spotting a code for "missing", such as 999, that was left among measurements."""

import re
from collections.abc import Iterator

import numpy as np

from dtr.numerics.arrays import Floats

_NINES = re.compile(r"-9+|99+")


def sentinel_notes(name: str, values: Floats) -> Iterator[str]:
    """A note on a run of nines that lies further from the other values than they span."""
    for end in sorted({float(np.fmin.reduce(values)), float(np.fmax.reduce(values))}):
        if _NINES.fullmatch(f"{end:.15g}"):
            rest = values[(values != end) & ~np.isnan(values)]
            if len(rest) and np.abs(rest - end).min() > np.ptp(rest):
                count = int((values == end).sum())
                yield (
                    f"{name} is {end:.15g} for {count:,} patient{'s' * (count != 1)}, far from its "
                    "other values, and is used as a measurement. If that means missing, blank it "
                    "or list it under `missing` in the study file."
                )
