"""The optimal tree on a sample's splits, to depth 3.

Depth 2 is found for every root split at once, by `kernels.pairs` and `kernels.sweep`, within
`windows` that leave out hopeless cuts. Depth 3 tries root splits in the order of an upper bound,
and stops when no bound beats the best so far.
Compiled calls are kept short, so Ctrl-C is heard between them.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from dtr.extend import Bools, Floats, Ints
from dtr_rules.arrays import CUT, LEFT, ORDERING, RIGHT, TOLERANCE, Codes, blank_nodes, first_best
from dtr_rules.kernels.pairs import leaf_values, right_totals, table_children
from dtr_rules.kernels.sweep import sweep_children
from dtr_rules.sample import Sample, binned, locate, split_starts
from dtr_rules.windows import narrow_windows, whole_windows

EXACT_DEPTH = 3
_STEPS_A_CALL = 2e8
# With fewer rows, bounding the sweeps costs more than it spares.
_WORTH_NARROWING = 1000
_MOST_BINS = 512


class _Best(NamedTuple):
    value: float
    relaxed: float  # the value if leaves had no limits; only this one obeys the bounds
    split: int  # -1 for a single leaf


@frozen(eq=False)
class Search:
    """A search among some rows. The arrays are those of `Sample`.

    `tallies` holds only the gains when the leaves have no limits.
    """

    codes: Codes
    starts: Ints
    tallies: Floats
    plans: int
    min_leaf: int

    @classmethod
    def of(cls, sample: Sample, codes: Codes, min_leaf: int) -> "Search":
        plans, tallies = len(sample.plans.rankings), sample.tallies
        limited = min_leaf > 1 or not tallies[plans:].all()
        return cls(
            codes, split_starts(codes), tallies if limited else tallies[:plans], plans, min_leaf
        )

    def steps(self, depth: int) -> float:
        """The work, in steps of roughly a nanosecond. Bounds are taken to spare 3 roots in 4."""
        if depth < 2:
            return float(self.codes.size)
        tabled, swept = self._pairs()
        steps = float(tabled[1].sum() + swept[1].sum())
        return steps if depth == 2 else steps * (1 + int(self.starts[-1]) / 4) * (depth - 2)

    def tree(self, depth: int) -> Ints:
        """The node table of the best tree, without plans. A tie goes to the shallower tree.

        Above `EXACT_DEPTH`, each split is the root of the best tree of that depth below it.
        """
        nodes = blank_nodes(1)
        pending = [(0, self, depth)]
        while pending:
            node, search, remaining = pending.pop()
            split = search._best(min(remaining, EXACT_DEPTH)).split
            if split < 0:
                continue
            ordering, cut = locate(split, self.starts)
            child, nodes = len(nodes), np.vstack([nodes, blank_nodes(2)])
            nodes[node, [ORDERING, CUT, LEFT, RIGHT]] = ordering, cut, child, child + 1
            left = search.codes[ordering] <= cut
            pending.append((child, search._among(left), remaining - 1))
            pending.append((child + 1, search._among(~left), remaining - 1))
        return nodes

    def _among(self, rows: Bools) -> "Search":
        codes, tallies = self.codes.compress(rows, axis=1), self.tallies.compress(rows, axis=1)
        return Search(codes, self.starts, tallies, self.plans, self.min_leaf)

    def _pairs(self) -> tuple[tuple[Ints, Floats], tuple[Ints, Floats]]:
        """The pairs of orderings to tabulate and those to sweep, each with its steps."""
        cuts, (tallies, n) = np.diff(self.starts), self.tallies.shape
        cells = np.outer(cuts, cuts)
        coarse = cells <= 4 * n
        tabled, swept = np.triu(coarse), ~coarse
        table = np.where(cells == 1, 0.2, 1.0) * n * (tallies - 1) + 5.0 * self.plans * cells
        sweep = np.broadcast_to(
            2.5 * n * self.plans * (self.plans - 1) * np.log2(2 * cuts), cells.shape
        )
        return (np.argwhere(tabled), table[tabled]), (np.argwhere(swept), sweep[swept])

    def _best(self, depth: int, bounding: bool = False) -> _Best:
        """The value and the root of the best tree, to `EXACT_DEPTH`.

        Its `relaxed` value costs a second sweep, and is right only if `bounding`.
        """
        if depth == EXACT_DEPTH:
            return self._branch_and_bound(self._best(2, bounding=True))
        total = self.tallies.sum(axis=1)
        limits = self.plans, self.min_leaf
        leaf = leaf_values(total, total[None], *limits)[:, 0, 1]
        best = _Best(leaf[-1], leaf[0], -1)
        if depth == 0:
            return best
        right = right_totals(self.codes, self.starts, self.tallies)
        sides = leaf_values(total, right, *limits)
        best = _improved(best, sides)
        if depth == 1:
            return best
        codes, starts, tallies = self.codes, self.starts, self.tallies
        tabled, swept = self._pairs()
        for pairs in _batches(*tabled):
            table_children(codes, starts, tallies, *limits, pairs, total, right, sides)
        if len(swept[0]):
            order = np.argsort(codes, axis=1).astype(np.uint32)
            for windows in _batches(self._windows(swept[0], order), swept[1]):
                for kind in range(0 if bounding else len(sides) - 1, len(sides)):
                    limits = self.plans, self.min_leaf * kind
                    sweep_children(codes, order, starts, tallies, *limits, windows, sides[kind])
        return _improved(best, sides)

    def _windows(self, pairs: Ints, order: Codes) -> Ints:
        """The parts of the pairs to sweep. The best tree on binned codes is the one to beat."""
        n = self.codes.shape[1]
        if n < _WORTH_NARROWING:
            return whole_windows(pairs, self.starts)
        coarse = binned(self.codes, min(isqrt(n), _MOST_BINS))
        floor = evolve(self, codes=coarse, starts=split_starts(coarse))._best(2).value
        return narrow_windows(pairs, self.codes, coarse, order, self.tallies[: self.plans], floor)

    def _branch_and_bound(self, best: _Best) -> _Best:
        """Improve on the best depth-2 tree with a third level.

        From rows S to rows T, the best value rises by at most the largest gains of the rows
        added, less the smallest gains of the rows removed. So every subtree that is solved
        bounds both sides of every root split.
        """
        gains = self.tallies[: self.plans]
        lowest, highest = gains.min(axis=0), gains.max(axis=0)
        bounds = np.full((2, self.starts[-1]), np.inf)
        amounts = np.zeros((2, len(lowest)))

        def right_of_splits(amount: Floats) -> Floats:
            amounts[1] = amount
            return right_totals(self.codes, self.starts, amounts)[:, 1]

        def tighten(rows: Bools, value: float) -> None:
            right = right_of_splits(np.where(rows, lowest, highest))
            np.minimum(bounds[0], value + highest[~rows].sum() - right, out=bounds[0])
            np.minimum(bounds[1], value - lowest[rows].sum() + right, out=bounds[1])

        n = len(lowest)
        tighten(np.zeros(n, bool), 0.0)
        tighten(np.ones(n, bool), best.relaxed)
        on_right = right_of_splits(np.ones(n))
        untried = (on_right >= self.min_leaf) & (on_right <= n - self.min_leaf)
        repeats = np.diff(on_right, prepend=n) == 0
        repeats[self.starts[:-1]] = False
        untried &= ~repeats
        while True:
            hopes = np.where(untried, bounds[0] + bounds[1], -np.inf)
            split = first_best(hopes)
            if hopes[split] <= best.value + TOLERANCE:
                return best
            untried[split] = False
            ordering, cut = locate(split, self.starts)
            left = self.codes[ordering] <= cut
            values = bounds[:, split].copy()
            # The smaller side is cheaper, and may spare the larger one.
            for side in (0, 1) if 2 * on_right[split] > n else (1, 0):
                rows = ~left if side else left
                subtree = self._among(rows)._best(2, bounding=True)
                tighten(rows, subtree.relaxed)
                values[side] = subtree.value
                if values.sum() <= best.value + TOLERANCE:
                    break
            else:
                best = best._replace(value=values.sum(), split=split)


def _improved(best: _Best, sides: Floats) -> _Best:
    values = sides[:, :, 0] + sides[:, :, 1]
    split, relaxed = first_best(values[-1]), max(best.relaxed, values[0].max())
    if values[-1, split] > best.value + TOLERANCE:
        return _Best(values[-1, split], relaxed, split)
    return _Best(best.value, relaxed, best.split)


def _batches(pairs: Ints, steps: Floats) -> list[Ints]:
    size = max(1, int(_STEPS_A_CALL / steps.max(initial=1.0)))
    return [pairs[start : start + size].copy() for start in range(0, len(pairs), size)]
