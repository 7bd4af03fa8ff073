"""A decision problem as the split searches see it: orderings of the patients, and tallies."""

from collections.abc import Iterator

import numpy as np
from attrs import frozen

from dtr.extend import DecisionProblem, Floats, Ints
from dtr_rules.arrays import Codes
from dtr_rules.plans import Plans

# Up to this many levels, a blank included, every way to part them is tried.
MOST_LEVELS = 8


@frozen(eq=False)
class Sample:
    """Every split of any kind is a cut in some ordering of the patients.

    A number has one ordering, or two with blanks last and first. A category has enough for every
    subset of its levels to come first in one.

    columns: the feature column behind each ordering.
    codes: orderings × patients, ranks without gaps in which ties are equal.
    order: orderings × patients, the rows sorted by code.
    tallies: rows that a leaf sums over its patients. For k plans: k gains relative to the first
        plan, k flags for having followed the plan, and a row of ones.
    complete: whether every split is on offer.
    """

    problem: DecisionProblem
    plans: Plans
    columns: Ints
    codes: Codes
    order: Codes
    tallies: Floats
    complete: bool

    @classmethod
    def of(cls, problem: DecisionProblem) -> "Sample":
        n, plans = len(problem), Plans.of(problem)
        tallies = np.vstack([plans.gains - plans.gains[0], plans.followed, np.ones(n)])
        features, complete = problem.features, True
        columns: list[int] = []
        keys: list[Floats] = []
        # By name, so that a tie between columns does not depend on their order.
        for j in sorted(range(len(features.columns)), key=features.names.__getitem__):
            cells = features.values[:, j]
            blank = np.isnan(cells)
            if features.columns[j].levels is not None:
                levels = np.where(blank, 0, cells + 1).astype(np.intp)
                levels = np.cumsum(np.bincount(levels) > 0)[levels] - 1
                complete &= levels.max() < MOST_LEVELS
                found = [
                    places[levels] for places in _level_orders(levels, plans.gains, problem.weights)
                ]
            elif blank.any():
                found = [np.where(blank, end, cells) for end in (np.inf, -np.inf)]
            else:
                found = [cells]
            keys += found
            columns += [j] * len(found)
        codes, order = np.zeros((2, len(keys), n), np.uint32)
        for key, code, rows in zip(keys, codes, order, strict=True):
            rows[:] = ascending = key.argsort()
            ordered = key[ascending]
            code[ascending[1:]] = (ordered[1:] != ordered[:-1]).cumsum()
        varies = codes.any(axis=1) & (len(plans.rankings) > 1)
        kept = np.array(columns, np.intp)[varies]
        return cls(problem, plans, kept, codes[varies], order[varies], tallies, bool(complete))

    @property
    def arrays(self) -> tuple[Codes, Codes, Floats, Floats]:
        """What `kernels.greedy` scans: codes, order, tallies and weights that average 1."""
        weights = self.problem.weights
        return self.codes, self.order, self.tallies, weights / (weights.mean() or 1.0)

    def unbinned(self, ordering: int, cut: int, coarse: Codes) -> int:
        """The cut in `codes` that parts the patients as `cut` does in their `binned` form."""
        return int(self.codes[ordering][coarse <= cut].max())

    def tuned(self, nodes: Ints, min_leaf: int, move_cuts: bool = True) -> tuple[float, Codes]:
        """Give the leaves their plans and tune the thresholds, in place.

        Returns the total gain and each patient's leaf.
        """
        from dtr_rules.kernels.greedy import assign_plans, tune_cuts

        leaves, totals = (
            np.empty(len(self.problem), np.uint32),
            np.empty((len(nodes), len(self.tallies))),
        )
        if move_cuts:
            value = tune_cuts(nodes, self.codes, self.order, self.tallies, min_leaf, leaves, totals)
        else:
            value = assign_plans(nodes, self.codes, self.tallies, leaves, totals)
        return value, leaves


def binned(codes: Codes, bins: int) -> Codes:
    """Codes without gaps, in at most `bins` groups of about equal size where there are more."""
    coarse = np.empty_like(codes)
    for code, grouped in zip(codes, coarse, strict=True):
        counts = np.bincount(code)
        group = np.arange(len(counts))
        if len(counts) > bins:
            group = (2 * counts.cumsum() - counts) * bins // (2 * len(code))
        grouped[:] = (np.cumsum(np.bincount(group, counts) > 0) - 1)[group][code]
    return coarse


def split_starts(codes: Codes) -> Ints:
    """Splits are numbered ordering by ordering. Where each one's begin, and where the last end."""
    return np.concatenate([[0], codes.max(axis=1, initial=1).cumsum()]).astype(np.intp)


def locate(split: int, starts: Ints) -> tuple[int, int]:
    """A numbered split's ordering and cut."""
    ordering = int(np.searchsorted(starts, split, side="right")) - 1
    return ordering, split - int(starts[ordering])


def _level_orders(levels: Ints, gains: Floats, weights: Floats) -> Iterator[Floats]:
    """Each level's place in each ordering."""
    count = int(levels.max()) + 1
    if count > MOST_LEVELS:
        mass = np.bincount(levels, weights)
        for advantage in (gains - gains.mean(axis=0))[len(gains) == 2 :]:
            mean = np.bincount(levels, advantage) / np.where(mass > 0, mass, 1.0) * weights.mean()
            yield mean.round(7)
        return
    # The fewest chains that cover all subsets (de Bruijn's symmetric chains). Each is a set, and
    # the levels that join it one by one. The last level stays out: a complement is the same split.
    chains: list[tuple[list[int], list[int]]] = [([], [])]
    for level in range(count - 1):
        shorter = [([*base, level], joining[:-1]) for base, joining in chains if joining]
        chains = [(base, [*joining, level]) for base, joining in chains] + shorter
    for base, joining in chains:
        places = np.full(count, np.inf)
        places[base], places[joining] = 0, range(1, len(joining) + 1)
        yield places
