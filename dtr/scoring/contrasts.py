"""Contrast estimators: a score for each patient and option."""

from typing import Any

import numpy as np

from dtr.data.stage_data import StageData
from dtr.interfaces.models import ContrastEstimator
from dtr.interfaces.settings import configuration, setting
from dtr.numerics.arrays import Floats, Ints, pick
from dtr.plugging.registry import resolve


def aipw(received: Ints, outcome: Floats, propensities: Floats, fitted: Floats) -> Floats:
    """score(a) = Q(h, a) + 1{A = a} / π(a | h) · (V − Q(h, a))"""
    scores = np.array(fitted, order="C")
    residual = outcome - pick(fitted, received)
    scores[np.arange(len(scores)), received] += residual / pick(propensities, received)
    return scores


@configuration
class AIPW(ContrastEstimator):
    """Augmented inverse probability weighting: right if either nuisance model is."""

    name = "aipw"

    def scores(
        self, data: StageData, outcome: Floats, propensities: Floats, fitted: Floats
    ) -> Floats:
        return aipw(data.received, outcome, propensities, fitted)


@configuration
class IPW(ContrastEstimator):
    """Inverse probability weighting, with no outcome model."""

    name = "ipw"
    uses_outcome_model = False

    centred: bool = setting(
        default=True,
        help="Weight departures from the mean, so that shifting the outcome is harmless.",
    )

    def scores(
        self, data: StageData, outcome: Floats, propensities: Floats, fitted: Floats
    ) -> Floats:
        return aipw(data.received, outcome, propensities, fitted * self.centred)


@configuration
class Regression(ContrastEstimator):
    """The outcome model's predictions alone."""

    name = "regression"

    def scores(
        self, data: StageData, outcome: Floats, propensities: Floats, fitted: Floats
    ) -> Floats:
        return fitted


def as_contrast_estimator(spec: Any) -> ContrastEstimator:
    estimator: ContrastEstimator = resolve("contrast estimator", spec)
    return estimator
