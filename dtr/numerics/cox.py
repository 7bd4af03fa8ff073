"""Cox regression for the time to censoring."""

import numpy as np

from dtr.numerics.arrays import Bools, Floats


class RiskSets:
    """Patients sorted by time. At a tie, those who stayed leave before others are censored."""

    def __init__(self, duration: Floats, censored: Bools, weights: Floats) -> None:
        self.order = np.lexsort((censored, duration))
        self.duration, self.weights = duration[self.order], weights[self.order]
        self.censored = censored[self.order]
        ended = np.flatnonzero(self.censored)
        self.times, first, self.tie = np.unique(
            self.duration[ended], return_index=True, return_inverse=True
        )
        self.starts = ended[first]
        self.counts = np.bincount(self.tie, self.weights[ended])

    def at_risk(self, values: Floats) -> Floats:
        """Sums of sorted `values` over those at risk at each censoring time."""
        return np.cumsum(np.add.reduceat(values, self.starts)[::-1], axis=0)[::-1]

    def exposure(self, risk: Floats) -> Floats:
        """Each sorted patient's expected number of censorings, by Breslow's estimator."""
        jumps = np.zeros(len(risk))
        jumps[self.starts] = self.counts / self.at_risk(self.weights * risk)
        return risk * np.cumsum(jumps)

    def residuals(self) -> Floats:
        """Martingale residuals with no covariates, in the original order."""
        residuals = np.empty(len(self.order))
        residuals[self.order] = self.censored - self.exposure(np.ones(len(self.order)))
        return residuals

    def fit(self, matrix: Floats, penalty: Floats) -> Floats:
        """Ridge-penalised coefficients, by Newton steps of bounded length."""
        matrix, ridge = matrix[self.order], np.diag(penalty + 1e-6)
        slopes = np.zeros(matrix.shape[1])
        for _ in range(50):
            risk = relative_risk(matrix, slopes)
            expected, mass = self.weights * self.exposure(risk), self.weights * risk
            means = self.at_risk(matrix * mass[:, None]) / self.at_risk(mass)[:, None]
            gradient = (self.weights * self.censored - expected) @ matrix - ridge @ slopes
            hessian = (matrix.T * expected) @ matrix - (means.T * self.counts) @ means + ridge
            step = np.linalg.solve(hessian, gradient)
            slopes += step / max(1.0, float(np.std(matrix @ step)))
            if gradient @ step < 1e-10:
                break
        return slopes

    def uncensored(self, risk: Floats, new_risk: Floats, until: Floats) -> Floats:
        """The chance that new patients are not censored before `until`.

        The baseline is a product limit, so with no covariates this is Kaplan-Meier even under ties.
        """
        mass = self.weights * risk[self.order]
        leaving = np.bincount(self.tie, mass[self.censored])
        share = np.minimum(leaving / self.at_risk(mass), 1 - 1e-12)
        baseline = np.append(0, np.cumsum(np.log1p(-share) * self.counts / leaving))
        chances: Floats = np.exp(baseline[np.searchsorted(self.times, until)] * new_risk)
        return chances


def relative_risk(matrix: Floats, slopes: Floats) -> Floats:
    return np.exp(np.clip(matrix @ slopes, -15, 15))
