"""Dual coordinate ascent for the hinge, logistic and LUM losses, compiled by numba.

Term t has a weight w, a direction d, a row x of the design and a dual variable a in [0, 1]. With
V = sum(w a d x') / 2 lambda, the coefficients are V with each column but the first shrunk towards
zero (Shalev-Shwartz and Zhang 2014). The duality gap bounds the distance to the optimum.
"""

import math

from numba import njit

from dtr.numerics.arrays import Floats, Ints

HINGE, LOGISTIC, LUM = 0, 1, 2
_ROUNDS = 300
_SWEEPS = 200
# Patients with equal covariates tie exactly, and a change of units must not break the tie.
_ROUNDING = 1e-11


@njit(cache=True, fastmath=True, inline="always")
def _margin(coefficients: Floats, design: Floats, row: int, directions: Floats, side: int) -> float:
    margin = 0.0
    for k in range(coefficients.shape[0]):
        score = 0.0
        for j in range(coefficients.shape[1]):
            score += coefficients[k, j] * design[row, j]
        margin += directions[side, k] * score
    return margin


@njit(cache=True, fastmath=True)
def _shrink(sums: Floats, threshold: float, coefficients: Floats) -> None:
    for j in range(sums.shape[1]):
        squares = 1e-300
        for k in range(sums.shape[0]):
            squares += sums[k, j] ** 2
        kept = max(0.0, 1.0 - threshold / math.sqrt(squares)) if j else 1.0
        for k in range(sums.shape[0]):
            coefficients[k, j] = kept * sums[k, j]


@njit(cache=True, fastmath=True)
def _gap(loss: int, margin: float, dual: float) -> float:
    """One term's share of the duality gap: its loss, less the tangent whose slope is -dual."""
    if loss == HINGE:
        return max(0.0, 1.0 - margin) - dual * (1.0 - margin)
    if loss == LUM:
        value = 1.0 - margin if margin < 0.5 else 0.25 / margin
        return value + dual * margin - math.sqrt(dual)
    value = max(0.0, -margin) + math.log(1.0 + math.exp(-abs(margin)))
    entropy = dual * math.log(max(dual, 1e-300)) + (1 - dual) * math.log(max(1 - dual, 1e-300))
    return value + dual * margin + entropy


@njit(cache=True, fastmath=True)
def _step(loss: int, margin: float, dual: float, curvature: float) -> float:
    """A better value of one dual variable, the others held fixed."""
    if loss == HINGE:
        return min(1.0, max(0.0, dual + (1.0 - margin) / curvature))
    if loss == LOGISTIC:
        slope = 1.0 / (1.0 + math.exp(min(margin, 500.0)))
        # The loss's largest curvature between the two slopes gives a step that cannot overshoot.
        steepest = min(max(0.5, min(dual, slope)), max(dual, slope))
        return dual + (slope - dual) / (1.0 + steepest * (1.0 - steepest) * curvature)
    # The square root of the best value solves a convex cubic, so Newton's steps fall onto it.
    linear = margin - curvature * dual
    if curvature + linear <= 0.5:
        return 1.0
    root = math.sqrt(dual) if margin > 0.0 and dual > 0.0 else 1.0
    for _ in range(30):
        change = (curvature * root**3 + linear * root - 0.5) / (3.0 * curvature * root**2 + linear)
        root = min(1.0, root - change)
        if abs(change) < 1e-3 * root:
            break
    return root * root


@njit(cache=True, fastmath=True)
def ascend(
    design: Floats,
    directions: Floats,
    rows: Ints,
    sides: Ints,
    costs: Floats,
    curvatures: Floats,
    loss: int,
    threshold: float,
    tolerance: float,
    duals: Floats,
    sums: Floats,
    coefficients: Floats,
    active: Ints,
) -> float:
    """Improve `duals`, `sums` (V) and `coefficients` in place until the gap is within `tolerance`.

    `costs` are w / 2 lambda, and the gap is in the same units. Without a threshold, `sums` and
    `coefficients` must be one array. `active` is working space. Returns the gap.
    """
    state, gap = 1, 0.0
    for _ in range(_ROUNDS):
        if threshold > 0.0:
            _shrink(sums, threshold, coefficients)
        gap = 0.0
        size = 0
        for t in range(len(rows)):
            margin = _margin(coefficients, design, rows[t], directions, sides[t])
            share = _gap(loss, margin, duals[t])
            gap += costs[t] * share
            if share > _ROUNDING or abs(1.0 - margin) < 0.05:
                active[size] = t
                size += 1
        if gap <= tolerance:
            break
        slack = 1e300
        for sweep in range(_SWEEPS):
            progress = 0.0
            violation = 0.0
            kept = 0
            for position in range(size):
                state = (state * 48271) % 2147483647
                drawn = position + ((state * (size - position)) >> 31)
                t = active[drawn]
                active[drawn] = active[position]
                row, side = rows[t], sides[t]
                margin = _margin(coefficients, design, row, directions, side)
                curvature = costs[t] * curvatures[t]
                change = _step(loss, margin, duals[t], curvature) - duals[t]
                moves = abs(change) > _ROUNDING
                # Terms resting on a bound, well away from the margin, sit out until the next round.
                if moves or abs(1.0 - margin) <= slack:
                    active[kept] = t
                    kept += 1
                if not moves:
                    continue
                if loss == HINGE:
                    progress += costs[t] * _gap(loss, margin, duals[t])
                else:
                    progress += costs[t] * change * change * (1.0 + curvature) ** 2
                violation = max(violation, abs(1.0 - margin))
                duals[t] = min(1.0, max(0.0, duals[t] + change))
                for k in range(sums.shape[0]):
                    pull = change * costs[t] * directions[side, k]
                    for j in range(sums.shape[1]):
                        sums[k, j] += pull * design[row, j]
                if threshold > 0.0:
                    _shrink(sums, threshold, coefficients)
            size, slack = kept, violation + _ROUNDING
            if progress <= max(0.5 * tolerance, 0.02 * gap) and sweep > 0:
                break
    return gap
