"""Latent subgroups: clusters that the covariates fall into, found without the outcome."""

from typing import Self

import numpy as np

from dtr.extend import Floats, Ints, Plain, plain

_TRIAL_GROUPS = 16
_MOST_GROUPS = 24
_SMALLEST = 5
_FEWEST_VALUES = 20
_MOST_COLUMNS = 40


@plain
class Subgroups(Plain):
    """A normal mixture in some of the terms, with one diagonal covariance for all its groups.

    Each centre (groups × terms) is a mean of at least five patients.
    """

    terms: Ints
    centres: Floats
    variances: Floats
    shares: Floats

    @classmethod
    def find(cls, x: Floats) -> Self | None:
        """None unless a mixture describes the continuous terms better than one normal does."""
        distinct = (np.diff(np.sort(x, axis=1), axis=1) > 0).sum(axis=1)
        terms, n = np.flatnonzero(distinct >= _FEWEST_VALUES), x.shape[1]
        if not 1 < len(terms) <= min(_MOST_COLUMNS, n / 8) or n < 2 * _SMALLEST * _TRIAL_GROUPS:
            return None
        z = x[terms]
        # Surplus groups learn each column's spread within groups, which standardising has hidden.
        seeds = z[:, np.random.default_rng(0).permutation(n)[:_TRIAL_GROUPS]].T
        trial = cls(terms, seeds, np.ones(len(z)), np.ones(len(seeds)))._refitted(
            x, 25, sparse=False
        )
        single = -n / 2 * (np.linalg.slogdet(np.cov(z) + 1e-3 * np.eye(len(z)))[1] + len(z))
        if trial._log_likelihood(x) - single < trial.centres.size - len(z) ** 2 / 2:
            return None
        found = cls(terms, z.mean(axis=1)[None], trial.variances, np.ones(1))
        for _ in range(8):
            if (finer := found._divided(x)) is None:
                break
            found = finer._refitted(x, 4)
        return found._refitted(x, 2) if len(found.shares) > 1 else None

    def memberships(self, x: Floats) -> Floats:
        """Groups × patients: the chance of belonging to each."""
        odds = self._log_odds(x)
        odds = np.exp(np.maximum(odds - odds.max(axis=0), -50))
        chances: Floats = odds / odds.sum(axis=0)
        return chances

    def _log_odds(self, x: Floats) -> Floats:
        slopes = self.centres / self.variances
        levels = np.log(self.shares) - (slopes * self.centres).sum(axis=1) / 2
        odds: Floats = slopes @ x[self.terms] + levels[:, None]
        return odds

    def _log_likelihood(self, x: Floats) -> float:
        each = np.logaddexp.reduce(self._log_odds(x)) - (0.5 / self.variances) @ x[self.terms] ** 2
        return float(each.sum() - x.shape[1] / 2 * np.log(self.variances).sum())

    def _refitted(self, x: Floats, steps: int, sparse: bool = True) -> Self:
        """Steps of the EM algorithm. Groups that grow too small are dropped."""
        z, fit = x[self.terms], self
        squares = (z**2).mean(axis=1)
        for _ in range(steps):
            members = fit.memberships(x)
            sizes = members.sum(axis=1) + 1e-12
            means, shares = members @ z.T / sizes[:, None], sizes / sizes.sum()
            centres = _pooled(means, fit.variances / sizes[:, None]) if sparse else means
            within = squares - shares @ (means**2 - (centres - means) ** 2)
            # While groups are still to be divided, their spread overstates the true one.
            variances = np.clip(within, 0.01, 1.5 * self.variances)
            kept = sizes >= _SMALLEST
            fit = type(self)(self.terms, centres[kept], variances, shares[kept])
        return fit

    def _divided(self, x: Floats) -> Self | None:
        """Halve each group that is too long in some direction; None if none is."""
        spreads, members = np.sqrt(self.variances), self.memberships(x)
        z, room = x[self.terms] / spreads[:, None], _MOST_GROUPS - len(members)
        centres, shares = [], []
        for group, centre, share in zip(members, self.centres, self.shares, strict=True):
            size, offsets = group.sum(), z - (centre / spreads)[:, None]
            products = (offsets * group) @ offsets.T / size
            # Chance correlations would swamp a direction that involves few columns.
            products *= np.eye(len(z), dtype=bool) | (np.abs(products) > 3 / np.sqrt(size))
            lengths, directions = np.linalg.eigh(products)
            if room and size >= 3 * _SMALLEST and lengths[-1] > 1.1 + 3 / np.sqrt(size):
                step = np.sqrt(lengths[-1] - 1) * directions[:, -1] * spreads
                centres += [centre - step, centre + step]
                shares += [share / 2] * 2
                room -= 1
            else:
                centres.append(centre)
                shares.append(share)
        if len(shares) == len(members):
            return None
        return type(self)(self.terms, np.array(centres), self.variances, np.array(shares))


def _pooled(means: Floats, errors: Floats) -> Floats:
    """In each column, one common value for the groups whose means are not clearly apart from it."""
    usual = np.median(means, axis=0)
    for _ in range(2):
        alike = (means - usual) ** 2 < 7 * errors
        precisions = alike / errors + 1e-9
        usual = (precisions * means).sum(axis=0) / precisions.sum(axis=0)
    return np.where(alike, usual, means)
