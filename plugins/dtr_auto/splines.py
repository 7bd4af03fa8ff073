"""Adaptive splines: a sparse sum of products of lines, hinges, squares and steps."""

from collections import Counter, defaultdict
from typing import Self

import numpy as np

from dtr.extend import Bools, Floats, plain
from dtr_auto.candidates import Candidates
from dtr_auto.factors import (
    ABOVE,
    BELOW,
    Direction,
    Product,
    Values,
    along,
    levels,
    terms_of,
    without,
)
from dtr_auto.gates import placed
from dtr_auto.training import Member, Training, bounds, differing

SEARCH_ROWS = 3000
_ROUNDS = 16
_MOST_TERMS = 40


@plain
class Splines(Member):
    """Friedman's (1991) adaptive regression splines, with steps, so that they include trees.

    coefficients: products × options.
    limits: the terms' lower and upper bounds, beyond which the surface is level.
    """

    kind = "splines and trees"

    products: tuple[Product, ...]
    coefficients: Floats
    limits: Floats

    @classmethod
    def fit(cls, training: Training) -> Self:
        history, flags = len(training.x), (training.codes[:, 1:] > 0).T.astype(np.float64)
        search = Search(sample := training.thinned(SEARCH_ROWS), flags)
        search.grow()
        if sample is not training:
            search.widen(training, flags)
        merged: dict[Product, Floats] = defaultdict(lambda: np.zeros(flags.shape[1]))
        for option, on in enumerate(flags.T > 0):
            for term, slope in zip(search.terms, search.slopes, strict=True):
                own, multiple = _under_option(term, history, on)
                merged[own][option] += slope * multiple
        return cls(tuple(merged), np.array(list(merged.values())), bounds(training.x))

    @property
    def tailors(self) -> set[int]:
        return {j for row in differing(self.coefficients) for j in terms_of(self.products[row])}

    def relevance(self, x: Floats) -> Floats:
        """For each term, the variance of the products that it enters."""
        values, totals = Values(x), np.zeros(len(x))
        for product, row in zip(self.products, self.coefficients, strict=True):
            totals[terms_of(product)] += values[product].var() * np.mean(row**2)
        return totals

    def basis(self, x: Floats) -> Floats:
        """Products × patients."""
        values = Values(x.clip(*self.limits))
        return np.array([values[product] for product in self.products])

    def predict(self, x: Floats) -> Floats:
        return self.basis(x).T @ self.coefficients


def _under_option(term: Product, history: int, on: Bools) -> tuple[Product, float]:
    """A term as a multiple of a product of the history alone, given the option's indicators."""
    factors, multiple = [], 1.0
    for direction, knot, shape, switch in term:
        if (first := direction[0][0]) >= history:
            multiple *= levels(shape)[int(on[first - history])]
        elif switch >= history:
            side = shape if on[switch - history] else ABOVE + BELOW - shape
            factors.append((direction, knot, side, -1))
        else:
            factors.append((direction, knot, shape, switch))
    return tuple(factors), multiple


class Search:
    """Adds terms, drops them and moves their gates, while that shortens the description."""

    def __init__(self, training: Training, flags: Floats) -> None:
        self.terms: list[Product] = [()]
        self._use(training, flags)
        self.candidates = Candidates(self.values, len(training.x))

    def grow(self) -> None:
        seen = set()
        for step in range(_ROUNDS):
            state = frozenset(self.terms)
            if state in seen or self.left < 1e-8 * len(self.y):
                break
            seen.add(state)
            found = []
            if len(self.terms) < min(_MOST_TERMS, len(self.y) // 4):
                basis = np.linalg.cholesky(self.inverse).T @ self.design
                residuals = self.residuals * self.roots
                found = self.candidates.best(self.terms, self.slopes, basis, residuals, self.roots)
            self.terms += found
            self._solve()
            # Gates that are already in place need only an occasional nudge.
            gain = self._move_gates(found if found and step % 3 else self.terms)
            self._prune()
            self._reweight()
            if not found and gain < 2:
                break

    def widen(self, training: Training, flags: Floats) -> None:
        """Refit the terms that were found in a sample to all the patients."""
        self._use(training, flags)
        for _ in range(2):
            self._move_gates(self.terms)
            self._reweight()

    def _use(self, training: Training, flags: Floats) -> None:
        self.values = Values(np.vstack([training.x, flags[:, training.received]]))
        self.training, self.y, self.roots = training, training.y, np.sqrt(training.weights)
        self._solve()

    def _solve(self) -> None:
        matrix = np.array([self.values[term] for term in self.terms])
        self.design = matrix * self.roots
        products = self.design @ self.design.T
        products.flat[:: len(products) + 1] += 1e-7 * products.diagonal() + 1e-9
        self.inverse = np.linalg.inv(products)
        self.inverse = (self.inverse + self.inverse.T) / 2
        self.slopes = self.inverse @ (self.design @ (self.y * self.roots))
        self.residuals = self.y - self.slopes @ matrix
        self.left = float(np.sum((self.residuals * self.roots) ** 2)) + 1e-12

    def _reweight(self) -> None:
        self.roots = np.sqrt(self.training.huber(self.residuals, self.roots**2))
        self._solve()

    def _prune(self) -> None:
        while len(self.terms) > 1:
            choices = [self.candidates.choices(term) for term in self.terms]
            users = Counter(choice for each in choices for choice in each)
            shared = {choice for choice, count in users.items() if count > 1}
            costs = np.array([self.candidates.cost(term, shared) for term in self.terms])
            losses = np.log1p(self.slopes**2 / self.inverse.diagonal() / self.left)
            excess = (costs - (len(self.y) - len(self.terms) + 1) * losses)[1:]
            if excess.max() <= 0:
                return
            del self.terms[1 + int(excess.argmax())]
            self._solve()

    def _move_gates(self, terms: list[Product]) -> float:
        """Place these terms' gates afresh; return the gain in log-likelihood."""
        gates = {f[:2] for term in terms for f in term if f[2] <= BELOW}
        before, noise = self.left, self.left / max(len(self.y) - len(self.terms), 1)
        for gate in sorted(g for g in gates if not self.candidates.binary[g[0][0][0]]):
            self._move(gate, noise)
        self.terms = list(dict.fromkeys(tuple(sorted(term)) for term in self.terms))
        self._solve()
        return (before - self.left) / (2 * noise)

    def _move(self, gate: tuple[Direction, float], noise: float) -> None:
        x, jump, users = self.values.x, np.zeros(len(self.y)), []
        for at, term in enumerate(self.terms):
            for i, (direction, knot, shape, switch) in enumerate(term):
                if knot == gate[1] and direction == gate[0] and shape <= BELOW:
                    low, high = levels(shape)
                    step = self.slopes[at] * (high - low) * self.values.signs(switch)
                    jump += step * self.values[without(term, i)]
                    users.append((at, i, (shape, switch)))
        below = self.residuals + jump * (along(gate[0], x) > gate[1])
        moved = placed(gate[0], x, self.roots**2 * jump * (jump - 2 * below) / (2 * noise))
        if moved != gate:
            self.residuals = below - jump * (along(moved[0], x) > moved[1])
            for at, i, rest in users:
                self.terms[at] = (*self.terms[at][:i], (*moved, *rest), *self.terms[at][i + 1 :])
