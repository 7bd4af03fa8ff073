"""The chance of staying under follow-up through a spell between decisions."""

import numpy as np

from dtr.data.stage_data import Checkpoint
from dtr.errors import SettingError
from dtr.interfaces.models import PropensityModel
from dtr.nuisance.adaptive import AdaptiveTerms
from dtr.nuisance.propensity import AutoPropensity
from dtr.numerics.arrays import Floats
from dtr.numerics.cox import RiskSets, relative_risk


def uncensored(model: PropensityModel, train: Checkpoint, test: Checkpoint, seed: int) -> Floats:
    """Each test patient's chance of lasting their own spell, by a Cox model on `model`'s terms."""
    assert train.duration is not None and test.duration is not None
    features, weights = train.data.features, train.data.weights / train.data.weights.mean()
    sets = RiskSets(train.duration, ~train.stayed, weights)
    if isinstance(model, AutoPropensity):
        terms = AdaptiveTerms.fit(features, sets.residuals()[:, None], weights)
        matrix, new, penalty = (
            terms.matrix(features),
            terms.matrix(test.data.features),
            terms.penalty,
        )
    else:
        fitted = model.fit(train.data, seed)
        own, other = fitted.design(features), fitted.design(test.data.features)
        if own is None or other is None:
            raise SettingError(
                "Censoring is modelled by Cox regression, so under a survival outcome "
                '`dropout_model` is "auto", "linear" or a formula.'
            )
        centre, scale = own.mean(axis=0), np.where(np.ptp(own, axis=0) > 0, own.std(axis=0), np.inf)
        matrix, new, penalty = (
            (own - centre) / scale,
            (other - centre) / scale,
            np.zeros(len(scale)),
        )
    slopes = sets.fit(matrix, penalty)
    return sets.uncensored(relative_risk(matrix, slopes), relative_risk(new, slopes), test.duration)
