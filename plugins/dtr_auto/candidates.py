"""Finding the products that would add most to a spline model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dtr.extend import Floats
from dtr_auto.factors import (
    ABOVE,
    BELOW,
    FALL,
    LINE,
    RISE,
    SIGN,
    SQUARE,
    Direction,
    Factor,
    Product,
    Values,
    along,
    shaped,
)
from dtr_auto.screen import FACTOR_COST, Screen, Singles

_QUANTILES = np.array([0.05, 0.12, 0.22, 0.35, 0.5, 0.65, 0.78, 0.88, 0.95])
_FEWEST_PATIENTS = 8
_MOST_DOUBTS = 20

# What a term must add to twice the log-likelihood: about twice the log of the number of choices
# that it makes. A knot or a column is paid for once, however many terms use it.
_TERM_COST, _KNOT_COST = 2.5, 3.0


class Candidates:
    """A candidate is a parent, which is a term or most of one, times one more factor.

    The rows of `x` are the history's terms and then, from `history` on, the options' indicators.
    """

    def __init__(self, values: Values, history: int) -> None:
        self.values, self.history = values, history
        self._places = (_QUANTILES * values.x.shape[1]).astype(np.intp)
        self._screen = Screen(values, history, self._places[1::2])
        self.binary = self._screen.binary
        self._shapes: dict[object, tuple[list[Factor], Floats, Singles]] = {}
        self._choices: dict[Product, set[object]] = {}

    def cost(self, product: Product, paid: set[object]) -> float:
        """The cost of a term, given the knots and columns in `paid`."""
        cost = _TERM_COST + FACTOR_COST * len(product)
        for choice in self.choices(product) - paid:
            cost += self._screen.column_cost if isinstance(choice, int) else _KNOT_COST
        return cost

    def choices(self, product: Product) -> set[object]:
        """The columns, knots and tilts that a term had to choose."""
        if product in self._choices:
            return self._choices[product]
        chosen = self._choices[product] = set()
        for direction, knot, shape, _ in product:
            chosen.update(j for j, _ in direction if j < self.history)
            chosen.update(direction[1:])
            if shape < LINE and not self.binary[direction[0][0]]:
                chosen.add((direction, knot))
        return chosen

    def best(
        self, terms: list[Product], slopes: Floats, basis: Floats, residuals: Floats, roots: Floats
    ) -> list[Product]:
        """The terms worth adding. `basis` spans the present ones; rows are scaled by `roots`."""
        paid = set().union(*map(self.choices, terms))
        freedom, left = len(residuals) - len(terms), float(residuals @ residuals)
        knots = defaultdict(set)
        for direction, knot, shape, _ in (factor for term in terms for factor in term):
            if shape < LINE:
                knots[direction].add(knot)
        options: list[tuple[Product, Factor]] = []
        blocks, costs = [], []
        for parent, direction in self._screen.shortlist(terms, slopes, residuals, roots, paid):
            factors, dues, shapes = self._along(direction, tuple(sorted(knots[direction])))
            options += [(parent, factor) for factor in factors]
            blocks.append(shapes * (self.values[parent] * roots).astype(np.float32))
            costs.append(dues + self.cost((*parent, (direction, 0.0, LINE, -1)), paid))
        if not blocks:
            return []
        matrix = np.vstack(blocks)
        needed = -np.expm1(-np.concatenate(costs) / freedom)
        known = matrix @ np.vstack([residuals, basis], dtype=np.float32).T
        whole, slope, known = np.einsum("ij,ij->i", matrix, matrix), known[:, 0], known[:, 1:]
        fresh = whole - np.einsum("ij,ij->i", known, known)
        found: list[Product] = []
        bar, doubts = 0.0, 0
        # Runners-up come along if they still add nearly as much, which saves rounds.
        while len(found) < 3 and left > 0 and doubts <= _MOST_DOUBTS:
            merit = slope**2 / np.where(fresh > 2e-3 * whole, fresh, np.inf) - needed * left
            if merit[best := int(merit.argmax())] <= bar:
                break
            if np.count_nonzero(matrix[best]) < _FEWEST_PATIENTS:
                fresh[best] = 0
                continue
            # A term that rests on the noisiest patients must clear a higher bar.
            own = matrix[best] - known[best, : len(basis)] @ basis
            inflation = (own**2 @ residuals**2) / (own @ own) / np.mean(residuals**2)
            if slope[best] ** 2 / fresh[best] < needed[best] * left * np.sqrt(inflation):
                fresh[best], doubts = 0, doubts + 1
                continue
            bar, size = max(bar, merit[best] / 2), np.sqrt(fresh[best])
            overlap, gain = (matrix @ matrix[best] - known @ known[best]) / size, slope[best] / size
            known = np.column_stack([known, overlap])
            fresh, slope, left = fresh - overlap**2, slope - gain * overlap, left - gain**2
            found.append(tuple(sorted((*options[best][0], options[best][1]))))
        return found

    def _along(
        self, direction: Direction, paid: Sequence[float]
    ) -> tuple[list[Factor], Floats, Singles]:
        """The factors of one direction, what their knots cost, and their values."""
        if (direction, paid) not in self._shapes:
            line, first = along(direction, self.values.x), direction[0][0]
            dues: Floats
            if self.binary[first]:
                knots, dues, shapes = np.zeros(1), np.zeros(1), [SIGN, ABOVE, BELOW]
                bare = []
            else:
                grid = _between(np.sort(line), self._places)
                knots = np.array([*paid, *(knot for knot in grid if knot not in paid)])
                dues = np.where(np.arange(len(knots)) < len(paid), 0.0, _KNOT_COST)
                shapes, bare = [SIGN, ABOVE, BELOW, RISE, FALL], [LINE, SQUARE]
            offsets = line - knots[:, None]
            factors = [(direction, 0.0, shape, -1) for shape in bare]
            factors += [(direction, knot, shape, -1) for shape in shapes for knot in knots.tolist()]
            rows = [shaped(shape, line) for shape in bare] + [shaped(s, offsets) for s in shapes]
            dues = np.concatenate([np.zeros(len(bare)), *[dues] * len(shapes)])
            self._shapes[direction, paid] = factors, dues, np.vstack(rows, dtype=np.float32)
        return self._shapes[direction, paid]


def _between(ordered: Floats, places: NDArray[np.intp]) -> list[float]:
    """Knots halfway from the values at these places to the next larger ones."""
    larger = np.minimum(ordered.searchsorted(ordered[places], "right"), len(ordered) - 1)
    return list(dict.fromkeys(((ordered[places] + ordered[larger]) / 2).tolist()))
