"""The lasso on the history and its products with the treatment."""

import warnings

import numpy as np

from dtr.extend import (
    Encoder,
    Floats,
    Ints,
    LinearFit,
    OutcomeModel,
    StageData,
    configuration,
    deal,
    setting,
    snapped,
    weighted_sd,
)


@configuration
class Lasso(OutcomeModel):
    """Least squares with an L1 penalty on main effects and on their products with each option.

    Options enter as 1{A = a} less its mean, so that none is the reference, and their own means are
    not penalised. Five-fold cross-validation picks the penalty (Qian and Murphy 2011).
    """

    name = "lasso"

    penalty: float | None = setting(
        default=None, minimum=1e-6, help="The L1 weight, on standardised data. Default: tuned."
    )

    def fit(self, data: StageData, outcome: Floats, seed: int = 0) -> LinearFit:
        encoder, k = Encoder.fit(data.features, data.weights), data.n_options
        main, share = encoder.matrix(data.features), data.weights / data.weights.sum()
        mass = np.bincount(data.received, share, k)
        # Options × codes. With two options the second code would only mirror the first.
        codes = np.column_stack([np.ones(k), (2 * (np.eye(k) - mass))[:, int(k <= 2) :]])
        matrix = (codes[data.received][:, :, None] * main[:, None, :]).reshape(len(main), -1)

        table = np.column_stack([outcome, matrix])
        means = np.tile(share @ table, (k, 1))
        for option in np.flatnonzero(mass):
            means[option] = (share * (data.received == option)) @ table / mass[option]
        table -= means[data.received]
        spread, slopes = weighted_sd(table[:, 0], share), np.zeros(matrix.shape[1])
        if matrix.size and len(data) >= 5 and spread > 1e-12 * np.abs(means[:, 0]).max():
            folds = deal(data.received, 5, seed)
            x, y = snapped(table[:, 1:]), snapped(table[:, 0] / spread)
            slopes = spread * self._slopes(x, y, share * len(data), folds)
        lines = codes @ slopes.reshape(codes.shape[1], -1)
        return LinearFit(encoder, means[:, 0] - means[:, 1:] @ slopes, lines.T)

    def _slopes(self, matrix: Floats, target: Floats, weights: Floats, folds: Ints) -> Floats:
        from sklearn import linear_model
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.model_selection import PredefinedSplit

        tall = len(matrix) > 2 * matrix.shape[1]
        if self.penalty is None:
            splits, smallest = PredefinedSplit(folds), 1e-3 if tall else 2e-2
            model = linear_model.LassoCV(alphas=20, eps=smallest, cv=splits, fit_intercept=False)
        else:
            model = linear_model.Lasso(self.penalty, fit_intercept=False, precompute=tall, tol=1e-8)
        with warnings.catch_warnings():
            # Collinear columns slow the last digits of the slopes, not the fitted values.
            warnings.simplefilter("ignore", ConvergenceWarning)
            slopes: Floats = model.fit(matrix, target, sample_weight=weights).coef_
        return slopes
