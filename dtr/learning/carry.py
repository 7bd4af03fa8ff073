"""What a stage hands back to the one before it."""

from typing import Literal, TypeAlias

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.stage_data import StageData
from dtr.data.study import Study
from dtr.numerics.arrays import Floats
from dtr.numerics.linear import least_squares

Carry: TypeAlias = Literal["blend", "aipw", "regret"]

# With this many patients the blend is at least half AIPW, so it is consistent whatever the model.
_EVEN_BLEND = 1500


def blended(study: Study, k: int, quiet: Floats, robust: Floats) -> Floats:
    """A value for stage k's patients, between a quiet but possibly biased form and a robust one."""
    gap, earlier = np.zeros(len(study)), study.decisions[k - 1]
    gap[study.decisions[k].rows] = robust - quiet
    return quiet + robust_share(gap[earlier.rows], earlier) * (robust - quiet)


def robust_share(gap: Floats, earlier: StageData) -> float:
    """How much of the robust form to take.

    `gap` is the forms' difference for the patients of the `earlier` stage. Its mean is the quiet
    form's bias, so the share rises, as in James-Stein shrinkage, with the evidence that the mean
    depends on that stage's option or history.
    """
    n, share = len(gap), len(gap) / (len(gap) + _EVEN_BLEND)
    weights = earlier.weights / earlier.weights.mean()
    noise = float(np.mean((weights * gap) ** 2))
    if noise == 0:
        return share
    matrix = Encoder.fit(earlier.features).matrix(earlier.features)
    for terms in (matrix[:, :0], matrix):
        explained, freedom = 0.0, 0
        for option in np.unique(earlier.received):
            rows = earlier.received == option
            level, slopes = least_squares(terms[rows], gap[rows], weights[rows])
            explained += float(weights[rows] @ (level + terms[rows] @ slopes) ** 2)
            freedom += min(terms.shape[1] + 1, int(rows.sum()))
        if explained > 0 and freedom < n:
            share = max(share, 1 - (freedom + 2 * np.sqrt(2 * freedom)) * noise / explained)
    return share
