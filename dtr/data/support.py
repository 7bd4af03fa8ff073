"""Finding the patients who practically never received an option.

The search reads treatments and histories but no outcome, so one search serves every refit.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dtr.data.conditions import Among, Beyond, Group
from dtr.data.encoding import Encoder
from dtr.data.features import Features
from dtr.data.linear_form import LinearForm
from dtr.numerics.arrays import Bools, Floats, Ints, shortest_between
from dtr.numerics.linear import least_squares
from dtr.numerics.logistic import fit_logistic
from dtr.plain import Plain, plain

FEWEST_RECEIVERS = 5
_SAMPLE = 20_000
_DISCRETE_VALUES = 8
_PAIRED_LEVELS = 150
_EVIDENCE = 7.0  # at most about 1 false finding in 1,000 stages
# Randomisation leaves runs of one option, and designs seldom hinge on a number's last few values.
_RANDOMISED_TAIL = 3.5


def rarity(n_options: int) -> float:
    """The share of patients at or below which an option counts as practically never received."""
    return min(0.01, 0.1 / n_options)


@plain
class Exclusion(Plain):
    """An option that is not recommended to a group, of whom `receivers` in `patients` got it.

    A sharp exclusion looks like a rule of the design; the others are thinning tails.
    """

    option: int
    group: Group
    patients: int
    receivers: int
    sharp: bool


def find_exclusions(
    features: Features, received: Ints, open: Bools, known: Floats | None
) -> tuple[Exclusion, ...]:
    rows = _sample(len(features))
    search = _Search(features.take(rows), rarity(open.shape[1]), known is not None)
    found = []
    for option in range(open.shape[1]):
        got, pool = received == option, open[:, option]
        if got.sum() < FEWEST_RECEIVERS:
            groups = [(Group(), True)] if pool.any() else []
        else:
            groups = list(search.groups(got[rows], pool[rows]))
        for group, sharp in groups:
            inside = group.holds(features) & pool
            receivers = int(got[inside].sum())
            sharp |= known is not None and bool(known[inside, option].sum() > 5 + 5 * receivers)
            found.append(Exclusion(option, group, int(inside.sum()), receivers, sharp))
    return tuple(found)


def rare_groups(features: Features, happened: Bools, pool: Bools) -> list[Group]:
    """The groups, among the patients in `pool`, to whom something practically never happened."""
    rows = _sample(len(features))
    search = _Search(features.take(rows), rarity(2), randomised=True)
    return [group for group, _ in search.groups(happened[rows], pool[rows])]


def _sample(n: int) -> Ints:
    if n <= _SAMPLE:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, _SAMPLE, replace=False))


class _Search:
    """Candidate groups: one or two discrete values, a tail of a number or of a linear index."""

    def __init__(self, features: Features, rare: float, randomised: bool) -> None:
        self.features, self.rare, self.randomised = features, rare, randomised
        # Where doctors chose, rates vary anyway: it takes 30 patients to show one under a tenth.
        self.fewest = 1 if randomised else 30
        self.levels: list[Among] = []
        self.sorted: list[tuple[int, Ints]] = []
        for j, column in enumerate(features.columns):
            cells = features.values[:, j]
            order = np.argsort(cells)
            recorded = order[: len(cells) - np.isnan(cells).sum()]
            values = cells[recorded]
            distinct = values[np.diff(values, prepend=-np.inf) > 0]
            if column.levels is None and len(distinct) > 2:
                self.sorted.append((j, recorded))
            if column.levels is not None or len(distinct) <= _DISCRETE_VALUES:
                self.levels += [Among(j, (value,)) for value in distinct.tolist()]
            if len(recorded) < len(cells):
                self.levels.append(Among(j, (np.nan,)))
        holds = [level.holds(features) for level in self.levels]
        self.members = np.array(holds, dtype=np.float32).reshape(len(holds), len(features))
        tests = min(len(holds), _PAIRED_LEVELS) ** 2 / 2 + len(holds) + 8 * len(self.sorted) + 8
        self.needed = _EVIDENCE + np.log(tests)

    def groups(self, got: Bools, pool: Bools) -> Iterator[tuple[Group, bool]]:
        """Peel off the clearest group until none is beyond chance."""
        index_tried = self.randomised
        while 0 < got[pool].sum() < pool.sum():
            found = [self._cell(got, pool)]
            for j, order in self.sorted:
                order = order[pool[order]]
                found += self._tails(j, self.features.values[order, j], got[order])
            evidence, group, sharp = max(found, key=lambda candidate: round(candidate[0], 6))
            if evidence < self.needed and not index_tried:
                index_tried = True
                evidence, group, sharp = max(self._index(got, pool), key=lambda c: c[0])
            if evidence < self.needed:
                return
            yield group, sharp
            pool = pool & ~group.holds(self.features)

    def _evidence(self, size: Floats, count: Floats, n: int, total: int) -> Floats:
        """The log likelihood ratio for a lower rate inside a group, where that rate is rare."""
        evidence = np.zeros(size.shape)
        rare = (count <= min(self.rare, total / n / 10) * size) & (size >= self.fewest) & (size < n)
        size, count = size[rare].astype(float), count[rare].astype(float)
        evidence[rare] = _contrast(count, size, total - count, n - size)
        return evidence

    def _cell(self, got: Bools, pool: Bools) -> tuple[float, Group, bool]:
        if not self.levels:
            return 0.0, Group(), True
        everyone, receivers = self.members[:, pool], self.members[:, pool & got]
        n, total = everyone.shape[1], receivers.shape[1]
        single = self._evidence(everyone.sum(axis=1), receivers.sum(axis=1), n, total)
        best = float(single.max()), Group((self.levels[single.argmax()],)), True
        if best[0] >= self.needed:
            return best
        common = np.sort(np.argsort(-everyone.sum(axis=1), kind="stable")[:_PAIRED_LEVELS])
        everyone, receivers = everyone[common], receivers[common]
        sizes, counts = np.inner(everyone, everyone), np.inner(receivers, receivers)
        paired = self._evidence(sizes, counts, n, total)
        a, b = common[list(np.unravel_index(paired.argmax(), paired.shape))]
        return float(paired.max()), Group((self.levels[a], self.levels[b])), True

    def _tails(
        self, measure: int | LinearForm, values: Floats, got: Bools
    ) -> Iterator[tuple[float, Group, bool]]:
        """The clearest lower and upper tail; `values` are sorted."""
        n, total = len(values), int(got.sum())
        for above, step in ((False, 1), (True, -1)) if n > 1 else ():
            cells, ordered = values[::step], got[::step]
            counts = np.cumsum(ordered, dtype=np.float64)
            sizes = np.arange(1.0, n) * (cells[1:] != cells[:-1])
            evidence = self._evidence(sizes, counts[:-1], n, total)
            evidence -= _RANDOMISED_TAIL * self.randomised
            if evidence.max() >= self.needed:
                last = int(evidence.argmax())
                threshold = shortest_between(*sorted(cells[last : last + 2].tolist()))
                # At a cliff, the option is common straight past the edge.
                span = min(last + 1, n - last - 1, 100)
                inner, outer = ordered[last + 1 - span : last + 1], ordered[last + 1 :][:span]
                sharp = _contrast(inner.sum(), span, outer.sum(), span) > 10
                group = Group((Beyond(measure, threshold, above),))
                yield float(evidence[last]), group, bool(sharp)

    def _index(self, got: Bools, pool: Bools) -> Iterator[tuple[float, Group, bool]]:
        """Tails of a logistic index, judged out of fold since a fit can separate by chance."""
        yield 0.0, Group(), False
        features, got = self.features.take(pool), got[pool]
        encoder, ones = Encoder.fit(features), np.ones(len(got))
        matrix = encoder.matrix(features, intercept=True)
        level, slopes = least_squares(matrix[:, 1:], got * ones, ones)
        explained = np.var(matrix[:, 1:] @ slopes) / (level * (1 - level) or 1)
        if len(encoder.terms) < 2 or explained < 0.15 + len(encoder.terms) / len(got):
            return
        penalty = np.append(0, np.full(len(encoder.terms), 0.1))

        def fit(rows: Bools) -> Floats:
            both = np.ones((int(rows.sum()), 2), dtype=bool)
            choice = got[rows].astype(np.intp)
            return fit_logistic(matrix[rows], choice, both, ones[rows], penalty)[:, 1]

        folds, index = np.arange(len(got)) % 4, np.empty(len(got))
        for fold in range(4):
            index[folds == fold] = matrix[folds == fold] @ fit(folds != fold)
        whole = fit(folds >= 0)[:, None]
        order = np.argsort(index)
        form = LinearForm.of(encoder, whole[0], whole[1:])
        for evidence, group, _ in self._tails(form, index[order], got[order]):
            yield evidence, group, False


def _contrast(count: Any, size: Any, other_count: Any, other_size: Any) -> Any:
    """The log likelihood ratio of two binomial rates against one."""

    def fit(count: Any, size: Any) -> Any:
        rate = np.clip(count / size, 1e-300, 1 - 1e-16)
        return count * np.log(rate) + (size - count) * np.log1p(-rate)

    pooled = fit(count + other_count, size + other_size)
    return fit(count, size) + fit(other_count, other_size) - pooled
