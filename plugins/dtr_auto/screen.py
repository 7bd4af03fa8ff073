"""A quick screen for the places where a spline model may be missing a term."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtr.extend import Bools, Floats, Ints
from dtr_auto.factors import ABOVE, BELOW, LINE, SIGN, Direction, Product, Values, single, without

Singles: TypeAlias = NDArray[np.float32]

FACTOR_COST = 2.0
"""What each factor of a term must add to twice the log-likelihood."""

_MOST_FACTORS = 4
_SHORTLIST = 12


class Screen:
    """A few shapes in every column, the probes, tell which ones deserve the full set.

    The probes are a line, a square, and a step at each of `places` in the sorted column.
    """

    def __init__(self, values: Values, history: int, places: Ints) -> None:
        self.values, self.history, x = values, history, values.x
        ordered = np.sort(x, axis=1)
        self.binary: Bools = ((x > ordered[:, :1]) & (x < ordered[:, -1:])).sum(axis=1) == 0
        self.column_cost = 2 * np.log(max(history, 1))
        steps = x > ordered[:, places].T[:, :, None]
        probes = np.concatenate([[x, x * x], steps], dtype=np.float32)
        self._probes = (probes - probes.mean(axis=2, keepdims=True)).reshape(-1, x.shape[1])
        self._squares = self._probes**2
        self._spreads: dict[Product, Singles] = {}
        lines = self._probes[:history] / (self._probes[:history].std(axis=1, keepdims=True) + 1e-9)
        self._correlations = lines @ lines.T / x.shape[1]
        gates = (SIGN, ABOVE, BELOW) if len(x) == history + 1 else (ABOVE,)
        self._roots = [(), *((single(j, g),) for j in range(history, len(x)) for g in gates)]

    def shortlist(
        self,
        terms: list[Product],
        slopes: Floats,
        residuals: Floats,
        roots: Floats,
        paid: set[object],
    ) -> list[tuple[Product, Direction]]:
        """The parents and directions whose probes correlate most with the residuals."""
        x, weighted = self.values.x, (residuals * roots).astype(np.float32)
        if not len(x):
            return []
        parents = [*self._roots, *self._partners(weighted)]
        parents += [term for term in terms if len(term) < _MOST_FACTORS]
        parents += [without(term, i) for term in terms for i in range(len(term))]
        parents += self._reversed(terms)
        parents = list(dict.fromkeys(parents))
        rows = np.array([self.values[parent] for parent in parents], dtype=np.float32)
        if new := [i for i, parent in enumerate(parents) if parent not in self._spreads]:
            own = rows[new] ** 2
            spreads = own @ self._squares.T
            whole = own.sum(axis=1, keepdims=True) + 1e-9
            spreads += 1e-3 * whole - (own @ self._probes.T) ** 2 / whole
            self._spreads.update(zip((parents[i] for i in new), spreads, strict=True))
        # Taking out each parent's own part of the residuals centres its probes.
        own_part = (rows @ weighted) / (np.einsum("ij,ij->i", rows, rows) + 1e-9)
        scores = (rows * (weighted - own_part[:, None] * rows)) @ self._probes.T
        noise = float(residuals @ residuals) / len(residuals)
        scores /= np.sqrt(noise * np.array([self._spreads[parent] for parent in parents]))
        gains = (scores**2).reshape(len(parents), -1, len(x)).max(axis=1)
        dues = [self.column_cost * (j < self.history and j not in paid) for j in range(len(x))]
        sizes = np.array([len(parent) for parent in parents])
        merit = gains - np.array(dues) - FACTOR_COST * sizes[:, None]
        top = np.argsort(-merit.ravel())[:_SHORTLIST].tolist()
        pairs = [(parents[at // len(x)], ((at % len(x), 1.0),)) for at in top]
        planes = self._planes(parents, scores[:, : self.history])
        return [*pairs, *planes, *self._tilted(terms, slopes)]

    def _planes(self, parents: list[Product], scores: Singles) -> list[tuple[Product, Direction]]:
        """Weighted sums of two numbers along which a parent's residuals trend."""
        if self.history < 2:
            return []
        scores, rows = scores * ~self.binary[: self.history], np.arange(len(parents))
        first = np.abs(scores).argmax(axis=1)
        overlap = self._correlations[first] * ~self.binary[: self.history]
        room = np.maximum(1 - overlap**2, 0.05)
        partial = (scores - overlap * scores[rows, first, None]) / room
        second = (partial**2 * room).argmax(axis=1)
        strength, pairs = (partial**2 * room)[rows, second], []
        for i in np.argsort(-strength)[:3]:
            if strength[i] > self.column_cost + 2:
                j, k = int(first[i]), int(second[i])
                slopes = {j: scores[i, j] - overlap[i, k] * partial[i, k], k: partial[i, k]}
                pairs.append((parents[i], _direction(slopes)))
        return pairs

    def _reversed(self, terms: list[Product]) -> Iterator[Product]:
        """Each gate that shares a term with a two-valued column, reversed by that column."""
        for term in terms:
            switches = [f[0][0][0] for f in term if self.binary[f[0][0][0]]]
            for direction, knot, shape, _ in term:
                if shape <= BELOW and not self.binary[direction[0][0]]:
                    for switch, side in product(switches, (ABOVE, BELOW)):
                        yield ((direction, knot, side, switch),)

    def _partners(self, weighted: Singles) -> list[Product]:
        """The two columns whose product tells most, since neither need matter alone."""
        if self.history < 2:
            return []
        lines, squares = self._probes[: self.history], self._squares[: self.history]
        sizes = squares.mean(axis=1) + 1e-9
        evidence = np.triu(((lines * weighted) @ lines.T) ** 2 / np.outer(sizes, sizes), 1)
        pair = divmod(int(evidence.argmax()), self.history)
        return [(single(j, SIGN if self.binary[j] else LINE),) for j in pair]

    def _tilted(self, terms: list[Product], slopes: Floats) -> list[tuple[Product, Direction]]:
        """Where a parent multiplies several numbers, the weighted sum that it may really follow."""
        trends: dict[Product, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        pairs: list[tuple[Product, Direction]] = []
        n = self.values.x.shape[1]
        for term, slope in zip(terms, slopes, strict=True):
            for i, (direction, *_) in enumerate(term):
                if len(direction) > 1:
                    pairs += [(without(term, i), direction)]
                for j, _ in () if self.binary[direction[0][0]] else direction:
                    trend = self.values[term[i : i + 1]] @ self._probes[j] / n
                    trends[without(term, i)][j] += slope * trend
        ranked = []
        for parent, trend in trends.items():
            lead = sorted(trend, key=lambda j: -abs(trend[j]))[:_MOST_FACTORS]
            lead = [j for j in lead if abs(trend[j]) > 0.2 * abs(trend[lead[0]])]
            if len(lead) > 1:
                direction = _direction({j: trend[j] for j in lead})
                power = trend[lead[1]] ** 2 * (self.values[parent] @ self.values[parent])
                ranked.append((-power, parent, direction))
        return [*dict.fromkeys(pairs), *(entry[1:] for entry in sorted(ranked)[:3])]


def _direction(slopes: dict[int, float]) -> Direction:
    """Of length 1 and with a positive first weight."""
    size = np.copysign(np.sqrt(sum(slope**2 for slope in slopes.values())), slopes[min(slopes)])
    return tuple((j, round(float(slopes[j] / size), 2)) for j in sorted(slopes))
