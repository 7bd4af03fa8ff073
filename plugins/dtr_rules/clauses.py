"""Adding clauses to a decision list."""

import numpy as np
from attrs import frozen

from dtr.extend import Bools, Floats, Ints
from dtr_rules.arrays import CUT, LEFT, ORDERING, PLAN, RIGHT, TOLERANCE, Codes, blank_nodes
from dtr_rules.conditions import Condition, Leaf
from dtr_rules.kernels.greedy import scan_leaf
from dtr_rules.kernels.pairs import best_quadrant, right_totals
from dtr_rules.list_rule import Clause, ListRule
from dtr_rules.sample import Sample, binned, locate, split_starts

# Pairs of conditions are sought on a grid, among the orderings that tell most on their own.
_BINS = 16
_PAIRED_ORDERINGS = 32

_Test = tuple[int, int, int]  # an ordering, a cut, and the side that passes: LEFT or RIGHT


@frozen(eq=False)
class Listing:
    """A list as a node table: a clause's tests, then its leaf. A failed test skips to the next.

    sides: for each clause, the side that passes each test.
    reached: each patient's leaf; the last node is the final "else".
    """

    nodes: Ints
    sides: tuple[tuple[int, ...], ...]
    value: float
    reached: Codes

    @property
    def undecided(self) -> Bools:
        return np.equal(self.reached, len(self.nodes) - 1)


@frozen(eq=False)
class ClauseSearch:
    sample: Sample
    min_leaf: int
    coarse: Codes

    @classmethod
    def of(cls, sample: Sample, min_leaf: int) -> "ClauseSearch":
        return cls(sample, min_leaf, binned(sample.codes, _BINS))

    def empty(self) -> Listing:
        nodes = blank_nodes(1)
        return Listing(nodes, (), *self.sample.tuned(nodes, self.min_leaf))

    def with_single(self, listing: Listing) -> Listing | None:
        """The list with the best one-condition clause added, if one gains anything."""
        rows = listing.undecided
        gain, ordering, cut = self._best_split(rows)
        if not gain:
            return None
        left = self.sample.codes[ordering] <= cut
        # A clause is never divided again, so it takes the side with less to gain from that.
        on_left, on_right = (self._best_split(rows & half)[0] for half in (left, ~left))
        side = RIGHT if on_left > on_right + TOLERANCE else LEFT
        return self._extended(listing, [(ordering, cut, side)])

    def with_pair(self, listing: Listing) -> Listing | None:
        """The list with the best two-condition clause added, if there is room for one."""
        codes = self.coarse.compress(listing.undecided, axis=1)
        tallies = self.sample.tallies.compress(listing.undecided, axis=1)
        kept = _most_telling(codes, tallies)
        codes, total = codes[kept], tallies.sum(axis=1)
        starts = split_starts(codes)
        right = right_totals(codes, starts, tallies)
        first, second, quadrant = best_quadrant(codes, starts, tallies, self.min_leaf, total, right)
        if quadrant < 0:
            return None
        tests = []
        for split, side in zip((first, second), divmod(quadrant, 2), strict=True):
            at, cut = locate(split, starts)
            ordering = int(kept[at])
            cut = self.sample.unbinned(ordering, cut, self.coarse[ordering])
            tests.append((ordering, cut, LEFT + side))
        return self._extended(listing, tests)

    def _best_split(self, rows: Bools) -> tuple[float, int, int]:
        """What the best split of these rows gains, its ordering and its cut."""
        sample, found = self.sample, np.zeros((2, 3))
        member = rows.astype(np.uint32)
        scan_leaf(*sample.arrays, self.min_leaf, member, 1, sample.tallies @ rows, found)
        return found[0, 0], int(found[0, 1]), int(found[0, 2])

    def _extended(self, listing: Listing, tests: list[_Test]) -> Listing:
        nodes = np.vstack([listing.nodes, blank_nodes(len(tests) + 1)])
        for node, (ordering, cut, side) in enumerate(tests, len(listing.nodes) - 1):
            nodes[node, [ORDERING, CUT, LEFT, RIGHT]] = ordering, cut, *[len(nodes) - 1] * 2
            nodes[node, side] = node + 1
        sides = *listing.sides, tuple(side for _, _, side in tests)
        return Listing(nodes, sides, *self.sample.tuned(nodes, self.min_leaf))

    def rule(self, listing: Listing, rounded: bool) -> ListRule:
        """The list in the features' own units, without what changes no plan."""
        sample, nodes = self.sample, listing.nodes
        features, rest = sample.problem.features, np.ones(len(sample.problem), bool)
        clauses, node = [], 0
        for sides in listing.sides:
            later = nodes[node:]
            if (later[later[:, ORDERING] < 0, PLAN] == nodes[-1, PLAN]).all():
                break
            tests, node = later[: len(sides)], node + len(sides) + 1
            passed = [
                (sample.codes[test[ORDERING]] <= test[CUT]) == (side == LEFT)
                for test, side in zip(tests, sides, strict=True)
            ]
            inside, conditions = np.equal(listing.reached, node - 1), []
            for i, column in enumerate(sample.columns[tests[:, ORDERING]].tolist()):
                # A condition need only stop those whom the other one lets through.
                stopped = rest & ~inside & (passed[1 - i] if len(sides) == 2 else True)
                passed[i] = rest
                if stopped.any():
                    conditions.append(Condition.parting(features, column, inside, stopped, rounded))
                    passed[i] = conditions[-1].holds(features)
            clauses.append(
                Clause(tuple(conditions), Leaf.of(sample, nodes[node - 1, PLAN], inside))
            )
            rest = rest & ~inside
        return ListRule(
            tuple(clauses), Leaf.of(sample, nodes[-1, PLAN], rest), sample.plans.fallback
        )


def _most_telling(codes: Codes, tallies: Floats) -> Ints:
    """The orderings that vary and in which one split explains most variance of the gains."""
    varied = np.flatnonzero(codes.max(axis=1) > codes.min(axis=1))
    if len(varied) <= _PAIRED_ORDERINGS:
        return varied
    plans, starts = len(tallies) // 2, split_starts(codes[varied])
    right = right_totals(codes[varied], starts, tallies)
    share = right[:, -1] / codes.shape[1]
    excess = right[:, :plans] - np.outer(share, tallies[:plans].sum(axis=1))
    explained = excess.var(axis=1) / (share * (1 - share) + TOLERANCE)
    merit = np.maximum.reduceat(explained, starts[:-1]).round(5)
    return np.sort(varied[np.argsort(-merit, kind="stable")[:_PAIRED_ORDERINGS]])
