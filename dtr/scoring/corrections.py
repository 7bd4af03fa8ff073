"""What fitting a parametric nuisance model adds to each patient's influence."""

from collections.abc import Sequence

import numpy as np

from dtr.data.stage_data import Checkpoint, StageData
from dtr.nuisance.cross_fitting import Nuisance
from dtr.numerics.arrays import Bools, Floats, Ints, pick
from dtr.numerics.linear import gram, solve_symmetric


def propensity_correction(nuisance: Nuisance, influence: Floats) -> Floats:
    """Remove the part of an IPW influence that the logistic models' own scores explain.

    Residuals are left-one-out, since a few large weights would otherwise explain themselves.
    """
    study, blocks = nuisance.study, []
    for key, fitted in nuisance.chance_fits.items():
        data: StageData = key.data if isinstance(key, Checkpoint) else study.decisions[key]
        if (design := fitted.design(data.features)) is not None:
            surprise = np.eye(data.n_options)[data.received] - fitted.predict(
                data.features, data.open
            )
            for column in surprise.T[1:]:
                blocks.append(np.zeros((len(study), design.shape[1])))
                blocks[-1][data.rows] = design * column[:, None]
    if not blocks:
        return np.zeros(len(study))
    scores, weights = np.hstack(blocks), study.weights
    projector = solve_symmetric(gram(scores, weights), scores.T)
    leverage = np.minimum(weights * np.einsum("ij,ji->i", scores, projector), 0.9)
    residual = influence - weights * (scores @ (projector @ influence))
    correction: Floats = residual / (1 - leverage) - influence
    return correction


def regression_correction(
    nuisance: Nuisance, decisions: Sequence[Ints], targets: Sequence[Floats], scored: Bools
) -> Floats | None:
    """The delta method through each stage's least-squares fit; None for other kinds of model.

    The estimate is linear in every stage's targets. `lean` is its weight on each patient's.
    """
    study = nuisance.study
    lean, correction = study.weights * scored, np.zeros(len(study))
    for k, data in enumerate(study.decisions):
        fitted = nuisance.outcome_fits.get(k)
        wanted = None if fitted is None else fitted.design(data.features, decisions[k])
        design = None if fitted is None else fitted.design(data.features, data.received)
        if wanted is None or design is None or study.has_dropout:
            return None
        weights = data.weights * scored[data.rows]
        projector = solve_symmetric(gram(design, weights), design.T)
        lean[data.rows] = weights * (lean[data.rows] @ wanted @ projector)
        leverage = np.minimum(weights * np.einsum("ij,ji->i", design, projector), 0.9)
        residual = targets[k] - pick(nuisance.outcomes(k, targets[k]), data.received)
        correction[data.rows] += lean[data.rows] * residual / np.sqrt(1 - leverage)
    return correction
