"""Ridge penalties chosen by the evidence (MacKay 1992), with no cross-validation."""

import numpy as np

from dtr.numerics.arrays import Floats, Ints

IRRELEVANT = 1e4
"""A penalty of this many times the sample size means that the data want the group left out."""


def evidence_penalties(
    products: Floats, moments: Floats, total: float, n: float, groups: Ints
) -> tuple[Floats, Floats]:
    """A ridge penalty for each column, equal within a group, and the coefficients under them.

    The arguments are XᵀX, XᵀY (columns × targets) and the trace of YᵀY, all centred.
    """
    count, targets = groups.max(initial=-1) + 1, moments.shape[1]
    penalty = np.full(count, 10.0)
    slopes = np.zeros(moments.shape)
    for _ in range(12 if total > 0 else 0):
        inverse = np.linalg.inv(products + np.diag(penalty[groups]))
        slopes = inverse @ moments
        freedom = np.bincount(groups, 1 - penalty[groups] * np.diag(inverse), count)
        size = np.bincount(groups, (slopes**2).sum(axis=1), count)
        residual = max(total - (slopes * moments).sum() - penalty @ size, 1e-12 * total)
        noise = residual / (max(n - 1 - freedom.sum(), 1) * targets)
        wanted = noise * targets * freedom / np.maximum(size, 1e-30 * total)
        previous, penalty = (
            penalty,
            np.clip(np.where(freedom > 1e-12, wanted, np.inf), 1e-3, IRRELEVANT * n),
        )
        if np.abs(n / (n + penalty) - n / (n + previous)).max(initial=0) < 1e-3:
            break
    return penalty[groups], slopes
