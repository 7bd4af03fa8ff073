"""Regression whose coefficients differ by option only as far as the data show."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from attrs import frozen

from dtr.numerics.arrays import Floats, Ints
from dtr.numerics.linear import gram
from dtr.numerics.ridge import evidence_penalties

_MOST_STRONG = 40


def effective_weights(weights: Floats) -> Floats:
    """Weights that sum to Kish's effective sample size, so that uneven ones count as less data."""
    scaled: Floats = weights * (weights.sum() / (weights @ weights))
    return scaled


def option_codes(n_options: int, branches: Floats | None = None) -> tuple[Floats, Ints]:
    """Options × effects, and each effect's layer: 0 shared, 1 an option's own, 2 a branch's.

    `branches` (branches × options) marks sets of options that are likely to act alike.
    """
    own = np.eye(n_options)[:, : n_options if n_options > 2 else n_options - 1]
    sets = own if branches is None else np.hstack([own, branches.T])
    layers = np.repeat([0, 1, 2], [1, own.shape[1], sets.shape[1] - own.shape[1]])
    return np.column_stack([np.ones(n_options), sets - sets.mean(axis=0)]), layers


@frozen(eq=False)
class Moments:
    """XᵀWX and XᵀWy among each option's patients, and yᵀWy. The first basis function is 1."""

    products: Floats
    moments: Floats
    total: float

    @classmethod
    def of(
        cls, blocks: Iterable[Floats], target: Floats, received: Ints, weights: Floats, options: int
    ) -> Self:
        """`blocks` are the basis functions of consecutive runs of the patients."""
        sums, start = np.zeros((options, 1, 1)), 0
        for block in blocks:
            rows, start = slice(start, start + len(block)), start + len(block)
            both = np.column_stack([block, target[rows]])
            groups = (received[rows] == option for option in range(options))
            sums = sums + np.array([gram(both[group], weights[rows][group]) for group in groups])
        return cls(sums[:, :-1, :-1], sums[:, -1, :-1], float(sums[:, -1, -1].sum()))

    def fit(self, codes: Floats, families: Ints, most: int) -> Floats:
        """Basis functions × options: the coefficients.

        The candidates are the products of an effect's code and a basis function, and `families`
        (effects × basis functions) sorts them into kinds, the likeliest lowest. A candidate that
        stands out from its family gets a ridge penalty of its own. The rest of a family shares
        one, if together they show any sign of mattering and the model stays within `most` terms.
        A negative family bars a candidate.
        """
        n, allowed = float(self.products[:, 0, 0].sum()), families >= 0
        sizes = np.bincount(families[allowed])
        costs = np.where(allowed, 2 * np.log(sizes[families]) + 4, np.inf)
        strong, promise = self._forward(codes, costs, n)
        groups = np.full(families.shape, -1)
        count, room = 0, most
        for family in np.flatnonzero(np.bincount(families[allowed], promise[allowed.ravel()]) > 0):
            if sizes[family] <= room:
                groups[families == family] = count
                count, room = count + 1, room - sizes[family]
        groups.flat[strong] = count + np.arange(len(strong))
        groups[0, 0] = -1
        effect, function = np.nonzero(groups >= 0)
        code, level = codes[:, effect], self.moments[:, 0].sum() / n
        centre = (code * self.products[:, 0, function]).sum(axis=0) / n
        products = -n * np.outer(centre, centre)
        for row, table in zip(code, self.products, strict=True):
            products += table[function][:, function] * row * row[:, None]
        moments = (code * self.moments[:, function]).sum(axis=0) - n * level * centre
        total = self.total - n * level**2
        slopes = np.zeros(families.shape)
        slopes[effect, function] = evidence_penalties(
            products, moments[:, None], total, n, groups[effect, function]
        )[1][:, 0]
        slopes[0, 0] = level - centre @ slopes[effect, function]
        return (codes @ slopes).T

    def _forward(self, codes: Floats, costs: Floats, n: float) -> tuple[list[int], Floats]:
        """Candidates added one by one while twice the log-likelihood gains more than they cost.

        Also each candidate's term in the score test of its family's variance, given those.
        """
        whole = (codes.T**2 @ np.einsum("abb->ab", self.products)).ravel()
        fresh, slope, left = whole.copy(), (codes.T @ self.moments).ravel(), self.total
        factors = np.zeros((_MOST_STRONG + 1, len(whole)))
        chosen, best = [], 0
        for step in range(len(factors)):
            effect, function = divmod(best, costs.shape[1])
            column = ((codes.T * codes[:, effect]) @ self.products[:, function]).ravel()
            factor = factors[step] = (column - factors[:, best] @ factors) / np.sqrt(fresh[best])
            gain = slope[best] / np.sqrt(fresh[best])
            fresh, slope, left = fresh - factor**2, slope - gain * factor, left - gain**2
            chosen.append(best)
            freedom = max(n - len(chosen), 1)
            if left <= 1e-10 * self.total or 2 * len(chosen) > n:
                break
            gains = slope**2 / np.where(fresh > 1e-6 * whole + 1e-9, fresh, np.inf)
            merit = gains / left + np.expm1(-costs.ravel() / freedom)
            if merit[best := int(merit.argmax())] <= 0:
                break
        return chosen[1:], slope**2 - fresh * left / freedom - 1e-9 * self.total
