"""The linear and weighted linear losses, whose minimisers have closed forms (Fan and others)."""

from collections.abc import Callable, Sequence

import numpy as np

from dtr.margins.problems import MarginProblem
from dtr.numerics.arrays import Floats, Ints

_STEPS = 2000


def pull(design: Floats, problem: MarginProblem, weights: Floats) -> Floats:
    """B = sum_i weights_i sum_c g_ic x_i d_c', so that the linear loss of W is -<B, W>."""
    directions = problem.directions
    total = np.zeros((design.shape[1], directions.shape[1]))
    for rows, gains in problem.blocks(weights):
        total += design[rows].T @ (gains @ directions)
    return total


def adaptive_pulls(
    design: Floats, problem: MarginProblem, weights: Floats, first: Floats, gammas: Sequence[float]
) -> Floats:
    """`pull` with each gain times 1 / (1 + |u|^gamma), u being its margin under a first fit.

    The result has one entry for each first fit and gamma, in that order.
    """
    directions = problem.directions
    totals = np.zeros((len(first), len(gammas), *first.shape[1:]))
    for rows, gains in problem.blocks(weights):
        block = design[rows]
        logs = np.log(np.abs(block @ first @ directions.T) + 1e-300)
        for step, gamma in enumerate(gammas):
            adapted = gains / (1.0 + np.exp(np.clip(gamma * logs, -100.0, 100.0)))
            totals[:, step] += block.T @ (adapted @ directions)
    return totals.reshape(-1, *first.shape[1:])


def largest_pull(pulls: Floats) -> Floats:
    """The l1 penalty at which the linear loss keeps no column but the intercept."""
    largest: Floats = np.linalg.norm(pulls[..., 1:, :], axis=-1).max(axis=-1, initial=0.0)
    return largest


def solve_linear(
    design: Floats,
    problem: MarginProblem,
    weights: Floats,
    intercept_penalties: Sequence[float],
    gammas: Sequence[float] = (),
) -> Floats:
    """The published minimisers with J(f) = |C|^2 + lambda' |b|^2 and lambda = 1, for each lambda'.

    That is C = B / 2 and b = B_0 / 2 lambda', equation (2.10). With `gammas` the result solves the
    weighted linear problem (2.12), for each lambda' and gamma in that order.
    """
    divisors: Floats = np.full((len(intercept_penalties), design.shape[1], 1), 2.0)
    divisors[:, 0, 0] *= intercept_penalties
    first: Floats = pull(design, problem, weights) / divisors
    if not gammas:
        return first
    pulls = adaptive_pulls(design, problem, weights, first, gammas)
    pulls /= divisors.repeat(len(gammas), axis=0)
    return pulls


def solve_restricted(
    design: Floats,
    problem: MarginProblem,
    weights: Floats,
    lambdas: Sequence[float],
    gammas: Sequence[float] = (),
    *,
    sparsities: Sequence[float] | None = None,
) -> Floats:
    """Minimise the linear loss plus half of (mean squared margin + lambda |W|^2), for each lambda.

    The squared margins are the Lagrangian form of the restriction E|f|^2 <= 1, which the paper's
    theory needs (Remark 2) and its closed form leaves out. They undo the correlation between
    covariates; a large lambda gives the published estimator back. With `gammas`, the weighted
    linear loss follows, on margins scaled to a mean square of one so that units do not matter.
    `sparsities` adds an l1 penalty, as in `solve`.
    """
    squares = _mean_squares(design, problem, weights)
    shape = (design.shape[1], problem.vertices.shape[1])
    systems = squares + np.multiply.outer(lambdas, np.eye(len(squares)))
    minimise = _ridge(systems) if sparsities is None else _lasso(systems, np.asarray(sparsities))
    first = minimise(np.broadcast_to(pull(design, problem, weights), (len(lambdas), *shape)))
    if not gammas:
        return first
    sizes = (first * _times(squares, first)).sum(axis=(1, 2), keepdims=True) / shape[1]
    scaled = first / np.sqrt(np.maximum(sizes, 1e-300))
    pulls = adaptive_pulls(design, problem, weights, scaled, gammas)
    by_gamma = [minimise(pulls[step :: len(gammas)]) for step in range(len(gammas))]
    return np.stack(by_gamma, axis=1).reshape(-1, *shape)


def _mean_squares(design: Floats, problem: MarginProblem, weights: Floats) -> Floats:
    """The quadratic form of the squared margins, scaled to the design's Gram matrix.

    When every comparison applies it is that Gram matrix in each dimension of f. Otherwise it
    couples the dimensions, and acts on W laid out as one column.
    """
    rows = np.flatnonzero(weights)
    shares = weights / weights.sum()
    open = problem.open[rows]
    if open.all():
        return _gram(design, shares, rows)
    directions = problem.directions
    scale = directions.shape[1] / (directions**2).sum()
    patterns, groups = np.unique(open, axis=0, return_inverse=True)
    total = np.zeros((design.shape[1] * directions.shape[1],) * 2)
    for group, compared in enumerate(problem.compared(patterns)):
        spread = scale * directions[compared].T @ directions[compared]
        total += np.kron(_gram(design, shares, rows[groups == group]), spread)
    return total


def _gram(design: Floats, shares: Floats, rows: Ints) -> Floats:
    total = np.zeros((design.shape[1],) * 2)
    for part in np.array_split(rows, len(rows) // 4096 + 1):
        block = design[part] * np.sqrt(shares[part, None])
        total += block.T @ block
    return total


def _times(forms: Floats, coefficients: Floats) -> Floats:
    """Apply quadratic forms in either layout of `_mean_squares` to a stack of coefficients."""
    columns = coefficients.reshape(len(coefficients), forms.shape[-1], -1)
    return (forms @ columns).reshape(coefficients.shape)


def _ridge(systems: Floats) -> Callable[[Floats], Floats]:
    inverses = np.asarray(np.linalg.inv(systems), np.float64)
    return lambda pulls: _times(inverses, pulls)


def _lasso(systems: Floats, sparsities: Floats) -> Callable[[Floats], Floats]:
    """Accelerated proximal gradient steps, with the momentum that strong convexity allows."""
    spectra = np.linalg.eigvalsh(systems)[:, :, None, None]
    rates = 1 / spectra[:, -1]
    root = np.sqrt(spectra[:, 0] * rates)
    momentum = (1 - root) / (1 + root)

    def minimise(pulls: Floats) -> Floats:
        thresholds = rates * (sparsities * largest_pull(pulls))[:, None, None]
        current = ahead = np.zeros(pulls.shape)
        for _ in range(_STEPS):
            moved = ahead + rates * (pulls - _times(systems, ahead))
            norms = np.sqrt((moved[:, 1:] ** 2).sum(axis=2, keepdims=True)) + 1e-300
            moved[:, 1:] *= np.maximum(norms - thresholds, 0.0) / norms
            settled = np.abs(moved - ahead).max() <= 1e-7 * np.abs(moved).max()
            current, ahead = moved, moved + momentum * (moved - current)
            if settled:
                break
        return current

    return minimise
