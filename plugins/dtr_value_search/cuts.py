"""One stage's threshold rules: every way to cut a column in two, and what to give each side."""

from collections.abc import Iterator
from itertools import permutations
from math import perm

import attrs
import numpy as np

from dtr.extend import (
    Bools,
    ConstantRule,
    Floats,
    Ints,
    Rule,
    StageData,
    first_open,
    shortest_between,
)
from dtr_value_search.threshold_rule import ThresholdRule

_MOST_RANKINGS = 120


@attrs.frozen(eq=False)
class Ordering:
    """Patients in an order whose leading runs, of each length in `sizes`, meet one condition.

    `level` is the category that leads (NaN for blanks), or None where a number is sorted.
    `allowed` is sides × plans × sizes: whether enough on that side received what the plan gives.
    """

    column: int
    order: Ints
    sizes: Ints
    level: float | None
    allowed: Bools


class Cuts:
    """A candidate is a row of four numbers: an ordering, a run's length, and a plan for each side.

    A plan is a ranking of the options. A constant rule has a run of no patients.
    """

    def __init__(self, data: StageData, min_receivers: int) -> None:
        self.features, n = data.rule_features, len(data)
        self.rankings = _rankings(data)
        self.given = np.array([first_open(ranking, data.supported) for ranking in self.rankings])
        followed = self.given == data.received
        self.orderings = []
        for column, order, sizes, level in self._orders():
            before = np.cumsum(followed[:, order], axis=1)[:, sizes - 1]
            after = followed.sum(axis=1, keepdims=True) - before
            allowed = np.array([before, after]) >= min_receivers
            self.orderings.append(Ordering(column, order, sizes, level, allowed))
        self.ranks = np.zeros((max(len(self.orderings), 1), n), np.int32)
        for ranks, ordering in zip(self.ranks, self.orderings, strict=False):
            ranks[ordering.order] = np.arange(n)

    @property
    def count(self) -> int:
        """At least the number of candidates."""
        plans = len(self.rankings)
        return plans + plans * (plans - 1) * sum(len(o.sizes) for o in self.orderings)

    @property
    def work(self) -> int:
        """The numbers that `best` reads for one member of a population."""
        return self.given.size * (len(self.orderings) + 1)

    def everything(self) -> Ints:
        plans = len(self.rankings)
        found = [np.array([[0, 0, plan, plan] for plan in range(plans)])]
        for index, ordering in enumerate(self.orderings):
            where, otherwise = ordering.allowed
            a, b, cut = np.nonzero(
                where[:, None] & otherwise & ~np.eye(plans, dtype=bool)[..., None]
            )
            found.append(np.column_stack([np.full(len(a), index), ordering.sizes[cut], a, b]))
        return np.vstack(found)

    def decisions(self, candidates: Ints) -> Ints:
        """Candidates × patients."""
        index, size, where, otherwise = candidates.T
        inside = self.ranks[index] < size[:, None]
        chosen: Ints = np.where(inside, self.given[where], self.given[otherwise])
        return chosen

    def best(self, gains: Floats) -> Ints:
        """For each member's gains (options × members × patients), the candidate that sums most."""
        patients, members = np.arange(gains.shape[2]), np.arange(gains.shape[1])
        by_plan = gains.transpose(0, 2, 1)[self.given, patients]
        totals = by_plan.sum(axis=1)
        best = np.zeros((len(members), 4), np.intp)
        best[:, 2] = best[:, 3] = totals.round(13).argmax(axis=0)
        record = totals.max(axis=0)
        for index, ordering in enumerate(self.orderings):
            before = np.cumsum(by_plan.take(ordering.order, axis=1), axis=1)
            before = before.take(ordering.sizes - 1, axis=1)
            after = totals[:, None] - before
            before[~ordering.allowed[0]] = after[~ordering.allowed[1]] = -np.inf
            sums = before.max(axis=0) + after.max(axis=0)
            # Of cuts that tie but for rounding, the first is taken.
            cut = (sums >= sums.max(axis=0) - 1e-13).argmax(axis=0)
            won = np.flatnonzero(sums[cut, members] > record + 1e-13)
            cut = cut[won]
            record[won], best[won, 0], best[won, 1] = sums[cut, won], index, ordering.sizes[cut]
            best[won, 2] = before[:, cut, won].round(13).argmax(axis=0)
            best[won, 3] = after[:, cut, won].round(13).argmax(axis=0)
        return best

    def rule(self, candidate: Ints) -> Rule:
        index, size, where, otherwise = candidate.tolist()
        if where == otherwise:
            return ConstantRule(self.rankings[where])
        ordering = self.orderings[index]
        cells = self.features.values[ordering.order, ordering.column]
        if ordering.level is not None:
            value, blank = ordering.level, bool(np.isnan(ordering.level))
        else:
            value = shortest_between(float(cells[size - 1]), float(cells[size]))
            # Where the study had no blanks, one goes with the larger side.
            blank = bool(np.isnan(cells[0]) if np.isnan(cells).any() else 2 * size > len(cells))
        rankings = self.rankings[where], self.rankings[otherwise]
        return ThresholdRule(ordering.column, ordering.level is None, value, blank, *rankings)

    def _orders(self) -> Iterator[tuple[int, Ints, Ints, float | None]]:
        for j, column in enumerate(self.features.columns):
            cells = self.features.values[:, j]
            blank = np.isnan(cells)
            groups = [(np.nan, blank)]
            if column.levels is None:
                order = np.argsort(cells, kind="stable")
                sizes = 1 + np.flatnonzero(np.diff(cells[order]) > 0)
                for leading in {0, int(blank.sum())} if len(sizes) else ():
                    yield j, np.roll(order, leading), sizes + leading, None
            else:
                groups += [(level, cells == level) for level in np.unique(cells[~blank]).tolist()]
            for level, inside in groups:
                if 0 < inside.sum() < len(cells):
                    yield j, np.argsort(~inside, kind="stable"), inside.sum(keepdims=True), level


def _rankings(data: StageData) -> list[tuple[int, ...]]:
    """Rankings that treat some patient differently. With many options only the leaders vary."""
    count = data.n_options
    common = np.argsort(-np.bincount(data.received, minlength=count), kind="stable").tolist()
    menus = data.supported[:1] if data.supported.all() else np.unique(data.supported, axis=0)
    places = max(p for p in range(1, count + 1) if p == 1 or perm(count, p) <= _MOST_RANKINGS)
    distinct: dict[bytes, tuple[int, ...]] = {}
    for leaders in permutations(common, places):
        ranking = (*leaders, *(option for option in common if option not in leaders))
        distinct.setdefault(first_open(ranking, menus).tobytes(), ranking)
    return list(distinct.values())
