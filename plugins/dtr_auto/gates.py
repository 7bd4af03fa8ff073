"""Moving a gate to where it parts the patients best."""

import numpy as np

from dtr.extend import Floats
from dtr_auto.factors import Direction, along

_TILTS = 0.02 * np.sinh(np.linspace(-3.5, 3.5, 15))
_SPACING = np.gradient(_TILTS)


def placed(direction: Direction, x: Floats, losses: Floats) -> tuple[Direction, float]:
    """A gate's direction and knot. `losses` is the log-likelihood each patient loses above it.

    Both are posterior medians. So when the patients part cleanly the gate sits in the middle of the
    gap, and when they do not it is steadier than the best-fitting one.
    """
    for position in range(1, len(direction)):
        j, weight = direction[position]
        lines = along(direction, x) + _TILTS[:, None] * x[j]
        tilt = _TILTS[_median(_posterior(lines, losses)[1].sum(axis=1) * _SPACING)]
        direction = (*direction[:position], (j, weight + float(tilt)), *direction[position + 1 :])
    ordered, mass = _posterior(along(direction, x)[None], losses)
    gap = _median(mass[0])
    return direction, float(ordered[0, gap] + ordered[0, gap + 1]) / 2


def _posterior(lines: Floats, losses: Floats) -> tuple[Floats, Floats]:
    """Each line sorted, and the relative chance that the knot lies in each of its gaps."""
    order = lines.argsort(axis=1)
    ordered = np.sort(lines, axis=1)
    widths = ordered[:, 1:] - ordered[:, :-1]
    saved = np.where(widths > 0, losses[order[:, :-1]].cumsum(axis=1), -1e300)
    return ordered, widths * np.exp(np.maximum(saved - saved.max(), -50))


def _median(mass: Floats) -> int:
    running = mass.cumsum()
    return int(running.searchsorted(running[-1] / 2))
