"""A stage's propensities, and how they would move if the patients were weighted otherwise."""

from functools import cached_property

import numpy as np

from dtr.data.study import Study
from dtr.interfaces.models import PropensityModel
from dtr.nuisance.cross_fitting import Nuisance
from dtr.nuisance.settings import NuisanceSettings
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.numerics.linear import gram, solve_symmetric

# These methods' weights are bounded, so the floor matters only where a model separates the options.
FLOOR = 1e-6


class Assignment:
    """Declared or estimated propensities. Rigid models are fitted in sample, others out of fold."""

    def __init__(
        self, study: Study, k: int, open: Bools, model: PropensityModel, seed: int
    ) -> None:
        self.data = data = study.decisions[k]
        self.open, self.design = open, None
        if data.known is not None:
            raw = data.known
        elif model.parametric:
            fitted = model.fit(data, seed)
            raw, self.design = (
                fitted.predict(data.features, data.open),
                fitted.design(data.features),
            )
        else:
            settings = NuisanceSettings(propensity_model=model)
            raw = Nuisance(
                study, settings, seed, study.folds(settings.folds, seed)
            ).raw_propensities(k)
        self.raw = np.ascontiguousarray(raw.T)
        self.clipped = int(((self.raw < FLOOR) & open).any(axis=0).sum())

    def propensities(self, weights: Floats | None = None) -> Floats:
        """Draws × options × patients; one draw, unless a logistic model is to follow `weights`.

        It follows by one Newton step from the fit to all patients. That equals a refit to first
        order, and cannot diverge when a resample happens to separate the options.
        """
        shares = self.raw[None]
        if weights is not None and self.design is not None:
            weights = weights * (
                self.data.weights.sum() / weights.sum(axis=1, keepdims=True).clip(1e-300)
            )
            steps = (weights - self.data.weights) @ self._influence
            shifts = steps.reshape(len(weights), len(self.raw) - 1, -1) @ self.design.T
            shares = np.repeat(shares, len(weights), axis=0)
            shares[:, 1:] *= np.exp(shifts.clip(-20, 20))
            shares /= shares.sum(axis=1, keepdims=True)
        floored: Floats = np.maximum(shares, FLOOR) * self.open
        floored /= floored.sum(axis=1, keepdims=True)
        return floored

    @cached_property
    def _influence(self) -> Floats:
        """Patients × logistic coefficients: how each moves with a patient's weight."""
        design, shares, data = self.design, self.raw.T, self.data
        assert design is not None

        def scores(options: Ints | int) -> Floats:
            residuals = (np.eye(data.n_options)[options] - shares)[:, 1:]
            return (residuals[:, :, None] * design[:, None, :]).reshape(len(design), -1)

        information = np.sum(
            [gram(scores(a), data.weights * shares[:, a]) for a in range(data.n_options)], axis=0
        )
        return solve_symmetric(information, scores(data.received).T).T
