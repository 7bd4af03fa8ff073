"""Multinomial logistic regression over the options open to each patient."""

import numpy as np

from dtr.numerics.arrays import BLOCK, Bools, Floats, Ints, pick

# Above this many multiplications the Hessian comes from a sample; the gradient is always exact.
_HESSIAN_WORK = 2e9


def softmax(scores: Floats, open: Bools) -> Floats:
    # Options along the first axis: numpy reduces a short last axis slowly.
    odds = np.ascontiguousarray(np.where(open, scores, -np.inf).T)
    odds = np.exp(odds - odds.max(axis=0))
    shares: Floats = (odds / odds.sum(axis=0)).T
    return shares


def _hessian(matrix: Floats, shares: Floats, weights: Floats) -> Floats:
    width, free = matrix.shape[1], shares.shape[1] - 1
    step = max(1, min(int(len(matrix) * (width * free) ** 2 / _HESSIAN_WORK), len(matrix) // 20000))
    matrix, shares, weights = matrix[::step], shares[::step], weights[::step] * step
    blocks = np.zeros((free, width, free, width))
    for start in range(0, len(matrix), BLOCK):
        x, p, w = (array[start : start + BLOCK] for array in (matrix, shares, weights))
        for a in range(free):
            for b in range(a + 1):
                blocks[a, :, b] += (x.T * (w * p[:, a + 1] * ((a == b) - p[:, b + 1]))) @ x
                blocks[b, :, a] = blocks[a, :, b]
    return blocks.reshape(free * width, -1) + np.eye(free * width) * (step - 1)


def fit_logistic(
    matrix: Floats,
    received: Ints,
    open: Bools,
    weights: Floats,
    penalty: Floats,
    start: Floats | None = None,
    tolerance: float = 1e-12,
) -> Floats:
    """Coefficients (columns × options) by damped Newton steps.

    `matrix` holds its own intercept, and `penalty` a ridge weight for each column. The penalty
    treats all options alike. A floor under it keeps separated data from diverging.
    """
    width, count = matrix.shape[1], open.shape[1]
    ridge = np.kron(np.eye(count - 1) - 1 / count, np.diag(penalty + 1e-8))
    chosen = np.eye(count)[received]

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        shares = softmax(matrix @ coefficients, open)
        flat = coefficients[:, 1:].T.ravel()
        fit = -weights @ np.log(np.maximum(pick(shares, received), 1e-300))
        return float(fit + flat @ ridge @ flat / 2), shares

    coefficients = np.zeros((width, count)) if start is None else start
    current, shares = loss(coefficients)
    for _ in range(60):
        gradient = (((shares - chosen)[:, 1:].T * weights) @ matrix).ravel()
        gradient += ridge @ coefficients[:, 1:].T.ravel()
        newton = np.linalg.solve(_hessian(matrix, shares, weights) + ridge, gradient)
        step = np.column_stack([np.zeros(width), newton.reshape(count - 1, width).T])
        if gradient @ newton < tolerance * len(matrix):
            return coefficients - step
        for _ in range(30):
            trial, shares = loss(coefficients - step)
            if trial <= current:
                break
            step /= 2
        coefficients, current = coefficients - step, trial
    return coefficients
