"""The hinge, logistic and LUM losses, solved along a path of penalties."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from dtr.errors import LimitError, SettingError
from dtr.margins.closed_forms import largest_pull, pull
from dtr.margins.problems import MarginProblem
from dtr.numerics.arrays import Floats, Ints

ConvexLoss = Literal["hinge", "logistic", "lum"]

MAX_TERMS = 10_000_000
_FAILED_GAP = 1e-3


def solve(
    design: Floats,
    problem: MarginProblem,
    weights: Floats,
    loss: ConvexLoss,
    lambdas: Sequence[float],
    *,
    sparsities: Sequence[float] | None = None,
    tolerance: float = 1e-8,
) -> Floats:
    """For each lambda, the matrix W (columns of `design` x dimensions of f) that minimises

        sum_i weights_i sum_c |g_ic| loss(sign(g_ic) d_c . W'x_i)
            + lambda |W|^2 + kappa sum_{j > 0} |W_j|.

    The losses are max(1 - u, 0), log(1 + exp(-u)) and the LUM loss with a = c = 1 (Liu, Zhang and
    Wu 2011): 1 - u below 1/2, and 1 / 4u above. `sparsities` gives kappa for each lambda, as a
    share of `largest_pull`; it drops whole columns, and spares the first, which is the intercept.

    Each solution starts from the one before, so put the strongest penalty first. The objective
    ends within `tolerance` times the total weighted gain of its minimum.
    """
    from dtr.margins import _ascent

    rows, sides, gains = _terms(problem, weights)
    design = np.ascontiguousarray(design)
    directions = np.vstack([problem.directions, -problem.directions])
    curvatures = np.einsum("ij,ij->i", design, design)[rows] * (directions**2).sum(axis=1)[sides]
    kappas = np.zeros(len(lambdas))
    if sparsities is not None:
        kappas += np.multiply(sparsities, largest_pull(pull(design, problem, weights)))
    duals, active = np.zeros(len(rows)), np.empty_like(rows)
    sums = np.zeros((directions.shape[1], design.shape[1]))
    path = np.empty((len(lambdas), *sums.T.shape))
    for step, (penalty, kappa) in enumerate(zip(lambdas, kappas, strict=True)):
        sums *= lambdas[max(step - 1, 0)] / penalty
        coefficients = sums.copy() if kappa else sums
        costs = gains / (2 * penalty)
        gap = _ascent.ascend(
            design,
            directions,
            rows,
            sides,
            costs,
            curvatures,
            get_args(ConvexLoss).index(loss),
            float(kappa / (2 * penalty)),
            float(tolerance * costs.sum()),
            duals,
            sums,
            coefficients,
            active,
        )
        if not gap <= max(tolerance, _FAILED_GAP) * costs.sum():
            raise SettingError(
                f"The {loss} loss did not converge with lambda = {penalty:g}. "
                "Use larger `lambdas`, or put the outcome in larger units."
            )
        path[step] = coefficients.T
    return path


def _terms(problem: MarginProblem, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Each non-zero gain's row, its comparison (counted again when reversed) and its size."""
    count = problem.comparisons.shape[1]
    rows, sides, sizes = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
    terms = 0
    for block, gains in problem.blocks(weights):
        positions, comparisons = np.nonzero(gains)
        terms += len(positions)
        if terms > MAX_TERMS:
            raise LimitError(
                f"This loss takes at most {MAX_TERMS:,} comparisons (patients times pairs of "
                "options). Use the method 'hoal' with loss='linear' or 'weighted-linear', or "
                "arrange the options in a dtr.Hierarchy, where only siblings are compared."
            )
        signed = gains[positions, comparisons]
        rows.append(block[positions])
        sides.append(comparisons + count * (signed < 0))
        sizes.append(np.abs(signed))
    return np.concatenate(rows), np.concatenate(sides), np.concatenate(sizes)
