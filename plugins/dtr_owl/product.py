"""The smooth product surrogate, which admits weights of either sign."""

from collections.abc import Sequence

import numpy as np

from dtr.extend import Floats
from dtr_owl.designs import StageDesign, by_stage, size


def product_path(
    stages: Sequence[StageDesign],
    weights: Floats,
    lambdas: Sequence[float],
    scales: Floats | float = 1.0,
) -> Floats:
    """Penalties × fits × coefficients: for each row W of `weights`, a local maximum of

        Σ_i W_i Π_k φ(A_ki f_ki) / 2 − λ‖coefficients / scales‖².

    The surrogate is not concave. Each solution starts from the one before, and the first from
    zero, so put the strongest penalty first.
    """
    from scipy.optimize import minimize

    def loss(flat: Floats, penalty: float) -> tuple[float, Floats]:
        value, gradient = surrogate(stages, weights, scales * flat.reshape(len(weights), -1))
        return penalty * float(flat @ flat) - value, 2 * penalty * flat - (
            scales * gradient
        ).ravel()

    path, current = [], np.zeros(len(weights) * size(stages))
    for penalty in lambdas:
        # The fits are independent, so one call climbs them all.
        current = minimize(
            loss, current, (penalty,), "L-BFGS-B", jac=True, options={"ftol": 1e-9, "maxiter": 500}
        ).x
        path.append(scales * current.reshape(len(weights), -1))
    return np.array(path)


def adaptive_scales(stages: Sequence[StageDesign], pilot: Floats) -> Floats:
    """Scales that penalise a covariate more, the smaller its coefficient in a pilot fit."""
    scales = np.ones(pilot.shape)
    for stage, part, scale in zip(
        stages, by_stage(stages, pilot), by_stage(stages, scales), strict=True
    ):
        if stage.linear:
            sizes = (part[:, 1:] ** 2).sum(axis=2, keepdims=True)
            scale[:, 1:] = sizes / sizes.max(axis=1, keepdims=True, initial=1e-300)
    return scales


def surrogate(
    stages: Sequence[StageDesign], weights: Floats, coefficients: Floats
) -> tuple[float, Floats]:
    """The unpenalised objective, summed over the fits, and its gradient."""
    product, slopes = weights.copy(), []
    everyone = [slice(None) if len(s.rows) == weights.shape[1] else s.rows for s in stages]
    for stage, rows, part in zip(stages, everyone, by_stage(stages, coefficients), strict=True):
        chance, slope = agreement(stage, part)
        product[:, rows] *= chance
        slopes.append(slope)
    gradients = [
        ((slope * product[:, rows]) @ stage.design).transpose(1, 2, 0).reshape(len(weights), -1)
        for stage, rows, slope in zip(stages, everyone, slopes, strict=True)
    ]
    return float(product.sum()), np.hstack(gradients)


def agreement(stage: StageDesign, coefficients: Floats) -> tuple[Floats, Floats]:
    """Fits × patients: the smoothed indicator that the rule gives what was received.

    Each open option has a share in proportion to Π φ(its lead over each other open option), which
    with two options is φ(A f) / 2. Also returned: the gradient of the logarithm in f.
    """
    vertices, patients = stage.vertices, np.arange(len(stage.rows))
    f = coefficients.transpose(2, 0, 1) @ stage.design.T
    if len(vertices) == 2:
        free = stage.open[:, 0] & stage.open[:, 1]
        sides = 2 * vertices[stage.received, 0] * free
        phi, log_slope = _phi(sides * f[0])
        return phi / (1 + free), (sides * log_slope)[None]
    scores, open = np.tensordot(vertices, f, 1), stage.open.T[:, None]
    (phi, log_slope), both = _phi(scores[:, None] - scores), open[:, None] & open
    shares = np.where(both, phi, 1.0).prod(axis=1) * open
    shares /= shares.sum(axis=0)
    surprise = (np.arange(len(vertices))[:, None, None] == stage.received) - shares
    pulls = surprise[:, None] * log_slope * both
    slope = np.tensordot(vertices.T, pulls.sum(axis=1) - pulls.sum(axis=0), 1)
    return shares[stage.received, :, patients].T, slope


def _phi(x: Floats) -> tuple[Floats, Floats]:
    """φ(x), and φ'(x) / φ(x) in a form that does not divide by it."""
    square = 1 + x * x
    root = np.sqrt(square)
    return 1 + x / root, (root - x) / square
