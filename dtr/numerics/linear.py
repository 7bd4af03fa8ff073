"""Least squares and ridge regression from Gram matrices."""

import numpy as np

from dtr.numerics.arrays import BLOCK, Floats


def gram(matrix: Floats, weights: Floats) -> Floats:
    """XᵀWX, in row blocks so that no second copy of X is made."""
    total = np.zeros((matrix.shape[1], matrix.shape[1]))
    for start in range(0, len(matrix), BLOCK):
        block = matrix[start : start + BLOCK] * np.sqrt(weights[start : start + BLOCK, None])
        total += block.T @ block
    return total


def solve_symmetric(products: Floats, moments: Floats) -> Floats:
    """The shortest solution of normal equations, so collinear columns do no harm."""
    values, vectors = np.linalg.eigh(products)
    kept = values > 1e-11 * values.max(initial=0.0)
    return np.asarray((vectors[:, kept] / values[kept]) @ (vectors[:, kept].T @ moments))


def least_squares(matrix: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The intercept and slopes of a weighted regression on roughly standardised columns.

    `target` may have several columns. Rows of weight 0 are left out without being copied.
    """
    weights = weights / weights.sum()
    centre, level = weights @ matrix, weights @ target
    products = gram(matrix, weights) - np.outer(centre, centre)
    # A column that is constant on these rows leaves only rounding error.
    varies = np.diag(products) > 1e-12 * (1 + centre**2)
    moments = matrix.T @ ((target - level).T * weights).T
    slopes = solve_symmetric(products * np.outer(varies, varies), moments)
    return np.asarray(level - centre @ slopes), slopes
