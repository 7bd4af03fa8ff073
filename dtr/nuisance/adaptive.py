"""The terms of the default propensity and censoring models, with their penalties."""

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.features import Features
from dtr.numerics.arrays import Floats, Ints
from dtr.numerics.linear import gram
from dtr.numerics.ridge import evidence_penalties
from dtr.plain import plain


@plain
class AdaptiveTerms:
    """Linear and squared terms of the history, less those that the data show no sign of needing."""

    encoder: Encoder
    reach: Floats
    kept: Ints
    penalty: Floats

    @classmethod
    def fit(cls, features: Features, residuals: Floats, weights: Floats) -> "AdaptiveTerms":
        """`residuals` (patients × targets) are the scores of the model with no covariates.

        Terms that stand out on their own get a penalty apart from the rest, so that one strong
        confounder is not shrunk for the sake of fifty idle covariates.
        """
        encoder, weights = Encoder.fit(features, weights), weights / weights.mean()
        matrix, n = _expanded(encoder, encoder.matrix(features)), len(features)
        centre = weights @ matrix / n
        residuals = residuals - weights @ residuals / n
        products = gram(matrix, weights) - n * np.outer(centre, centre)
        moments, targets = matrix.T @ (residuals * weights[:, None]), residuals.shape[1]
        total = float((weights @ residuals**2).sum())
        variance = total / (n * targets)
        strong = (moments**2).mean(axis=1) > (1 + 8 / np.sqrt(targets)) * variance * np.diag(
            products
        )
        squared = np.arange(len(centre)) >= len(encoder.terms)
        penalty = evidence_penalties(products, moments, total, n, 2 * squared + strong)[0]
        kept = np.flatnonzero(penalty < 5 * n)
        # On the link's scale a coefficient is that of least squares over the residual variance.
        return cls(encoder, encoder.reach(features), kept, penalty[kept] * variance)

    def matrix(self, features: Features, intercept: bool = False) -> Floats:
        lines = self.encoder.matrix(features).clip(-self.reach, self.reach)
        matrix = _expanded(self.encoder, lines)[:, self.kept]
        return np.column_stack([np.ones(len(matrix)), matrix]) if intercept else matrix


def _expanded(encoder: Encoder, matrix: Floats) -> Floats:
    numbers = matrix[:, [j for j, term in enumerate(encoder.terms) if term.kind == "number"]]
    # Bounded, so that an outlier cannot get a probability of 0 or 1 from its square.
    return np.column_stack([matrix, (np.minimum(numbers**2, 9) - 1) / 1.4])
