"""The search among threshold rules: exhaustive where that is quick, and otherwise by ascent."""

from collections.abc import Sequence
from math import prod

import numpy as np

from dtr.extend import Ints, Rule
from dtr_value_search.cuts import Cuts
from dtr_value_search.values import Values, ranked

EXHAUSTIVE_WORK = 20_000_000
_MEMBERS_PER_START = 4


def search_thresholds(
    values: Values, min_receivers: int, population: int, generations: int, seed: int
) -> tuple[list[Rule], bool]:
    """The best regime found, and whether no other has a larger estimated value.

    Given the other stages, one sweep finds a stage's best rule. So a small problem is settled by
    listing the rules of all stages but the last. In a larger one, many starts take such steps.
    """
    cuts = [Cuts(stage.data, min_receivers) for stage in values.stages]
    last = len(cuts) - 1
    exact = not last or prod(stage.count for stage in cuts[:-1]) * cuts[-1].work <= EXHAUSTIVE_WORK
    if exact:
        listed = [stage.everything() for stage in cuts[:-1]] + [np.zeros((1, 4), np.intp)]
        grid = np.indices([len(rules) for rules in listed]).reshape(len(listed), -1)
        regimes = np.stack([rules[i] for rules, i in zip(listed, grid, strict=True)], axis=1)
        _improve(values, cuts, regimes, last)
    else:
        regimes = _starts(values, cuts, max(population // _MEMBERS_PER_START, 1), seed)
        regimes = _ascend(values, cuts, regimes, generations)
    blocks = values.blocks(len(regimes), len(cuts))
    merits = np.concatenate([values.merit(_decisions(cuts, regimes[block])) for block in blocks])
    best = regimes[ranked(merits)[0]]
    return [stage.rule(candidate) for stage, candidate in zip(cuts, best, strict=True)], exact


def _starts(values: Values, cuts: Sequence[Cuts], count: int, seed: int) -> Ints:
    """Starts × stages × candidate: each stage's best rule alone, on ever smaller random samples."""
    rng = np.random.default_rng(seed)
    shares = np.geomspace(1, min(1, 20 / values.patients), count)[:, None]
    regimes = np.empty((count, len(cuts), 4), np.intp)
    for k, (stage, gains) in enumerate(zip(cuts, values.stages, strict=True)):
        for block in values.blocks(count, len(stage.rankings)):
            sampled = rng.random((len(shares[block]), len(gains.data))) < shares[block]
            regimes[block, k] = stage.best(gains.advantages.T[:, None] * (sampled + 1e-3))
    return regimes


def _ascend(values: Values, cuts: Sequence[Cuts], regimes: Ints, rounds: int) -> Ints:
    """Give each stage in turn its best rule, until no regime changes."""
    settled = []
    for _ in range(rounds):
        before = regimes.copy()
        for k in reversed(range(len(cuts))):
            _improve(values, cuts, regimes, k)
        moved = (regimes != before).any(axis=(1, 2))
        settled.append(regimes[~moved])
        regimes = regimes[moved]
        if not len(regimes):
            break
        regimes = regimes[np.sort(np.unique(regimes, axis=0, return_index=True)[1])]
    return np.vstack([*settled, regimes])


def _improve(values: Values, cuts: Sequence[Cuts], regimes: Ints, k: int) -> None:
    for block in values.blocks(len(regimes), max(len(cuts), len(cuts[k].rankings))):
        regimes[block, k] = cuts[k].best(values.gains(k, _decisions(cuts, regimes[block])))


def _decisions(cuts: Sequence[Cuts], regimes: Ints) -> list[Ints]:
    return [stage.decisions(regimes[:, k]) for k, stage in enumerate(cuts)]
