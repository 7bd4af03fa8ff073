"""The bundled propensity models."""

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.features import Features
from dtr.data.stage_data import StageData
from dtr.interfaces.models import FittedPropensity, PropensityModel
from dtr.interfaces.settings import configuration, setting
from dtr.nuisance.adaptive import AdaptiveTerms
from dtr.numerics.arrays import Bools, Floats, snapped
from dtr.numerics.forest import Forest
from dtr.numerics.logistic import fit_logistic, softmax
from dtr.plain import plain


@plain
class LogisticFit(FittedPropensity):
    terms: Encoder | AdaptiveTerms
    coefficients: Floats

    def design(self, features: Features) -> Floats:
        return self.terms.matrix(features, intercept=True)

    def predict(self, features: Features, open: Bools) -> Floats:
        return softmax(self.design(features) @ self.coefficients, open)


@configuration
class LinearPropensity(PropensityModel):
    """Unpenalised multinomial logistic regression on the history."""

    name = "linear"
    parametric = True

    def fit(self, data: StageData, seed: int = 0) -> LogisticFit:
        encoder = Encoder.fit(data.features, data.weights)
        matrix = encoder.matrix(data.features, intercept=True)
        penalty = np.zeros(matrix.shape[1])
        return LogisticFit(
            encoder, fit_logistic(matrix, data.received, data.open, data.weights, penalty)
        )


@configuration
class AutoPropensity(PropensityModel):
    """Logistic regression on linear and squared terms, penalised as far as the data ask."""

    name = "auto"

    def fit(self, data: StageData, seed: int = 0) -> LogisticFit:
        weights, ones = data.weights / data.weights.mean(), np.ones((len(data), 1))
        level = fit_logistic(
            ones, data.received, data.open, weights, np.array([1e-3]), tolerance=1e-6
        )
        residuals = np.eye(data.n_options)[data.received] - softmax(ones @ level, data.open)
        # With two options the second column only mirrors the first.
        terms = AdaptiveTerms.fit(data.features, residuals[:, data.n_options == 2 :], weights)
        matrix = terms.matrix(data.features, intercept=True)
        start = np.vstack([level, np.zeros((len(terms.kept), data.n_options))])
        penalty = np.append(1e-3, terms.penalty * (2 if data.n_options == 2 else 1))
        coefficients = fit_logistic(matrix, data.received, data.open, weights, penalty, start, 1e-6)
        return LogisticFit(terms, coefficients)


@plain
class _ForestFit(FittedPropensity):
    encoder: Encoder
    forest: Forest

    def predict(self, features: Features, open: Bools) -> Floats:
        return among_open(self.forest.predict(snapped(self.encoder.matrix(features))), open)


@configuration
class ForestPropensity(PropensityModel):
    """A probability forest."""

    name = "forest"

    trees: int = setting(default=100, minimum=1, help="The number of trees.")
    min_leaf: int = setting(default=20, minimum=1, help="The fewest patients in a leaf.")

    def fit(self, data: StageData, seed: int = 0) -> FittedPropensity:
        encoder = Encoder.fit(data.features, data.weights)
        matrix, chosen = (
            snapped(encoder.matrix(data.features)),
            np.eye(data.n_options)[data.received],
        )
        growth = {"min_samples_leaf": self.min_leaf, "max_features": 0.5}
        return _ForestFit(
            encoder, Forest.fit(matrix, chosen, data.weights, self.trees, seed, **growth)
        )


def among_open(shares: Floats, open: Bools) -> Floats:
    """Predicted shares, rescaled to sum to 1 over each patient's open options."""
    shares = np.maximum(shares, 1e-12) * open
    rescaled: Floats = shares / shares.sum(axis=1, keepdims=True)
    return rescaled
