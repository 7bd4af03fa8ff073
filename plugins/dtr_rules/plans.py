"""What a leaf can do. A plan ranks the options, and each patient gets the first that is open."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from dtr.extend import Bools, DecisionProblem, Floats, Ints, best_open, first_open

MOST_PLANS = 12

Ranking = tuple[int, ...]


def relative_gains(problem: DecisionProblem) -> Floats:
    """Options × patients: weighted scores above each patient's worst open option; 0 if closed.

    They are scaled so that a patient's largest averages 1, which makes them free of the outcome's
    origin and units.
    """
    scores, open = np.ascontiguousarray(problem.scores.T), np.ascontiguousarray(problem.open.T)
    scores = np.where(open, scores, 0.0)
    gains = np.where(open, scores - np.where(open, scores, np.inf).min(axis=0), 0.0)
    # Scaling must not blow up what is only rounding error.
    gains *= (gains > 1e-12 * np.abs(scores).max(axis=0)) * problem.weights
    scaled: Floats = gains / (gains.max(axis=0).mean() or 1.0)
    return scaled


@frozen(eq=False)
class Plans:
    """The plans that differ for some patient. With every option open, there is one an option.

    fallback: the options from best to worst on average.
    given: plans × patients, the option that each plan gives.
    gains: plans × patients, from `relative_gains`.
    followed: plans × patients, who received what the plan gives; everyone if that is unknown.
    complete: whether every ranking is among them, or only those that differ near the top.
    """

    fallback: Ranking
    rankings: list[Ranking]
    given: Ints
    gains: Floats
    followed: Bools
    complete: bool

    @classmethod
    def of(cls, problem: DecisionProblem) -> "Plans":
        open, gains = problem.open, relative_gains(problem)
        choices = open @ np.ones(len(gains))
        advantage = ((gains - gains.sum(axis=0) / choices) * open.T).sum(axis=1)
        fallback = tuple(np.argsort(-advantage.round(6), kind="stable").tolist())
        if open.all():
            rankings, complete = [led_by((a,), fallback) for a in fallback], True
            given = np.repeat(np.array(fallback)[:, None], len(open), axis=1)
        else:
            rankings, complete = _distinct_rankings(open, fallback)
            given = np.array([first_open(ranking, open) for ranking in rankings])
        followed = given == (-1 if problem.received is None else problem.received)
        followed |= not followed.any()
        return cls(
            fallback, rankings, given, gains[given, np.arange(len(open))], followed, complete
        )


def by_rankings(rankings: Sequence[Ranking], whose: Ints, open: Bools) -> Ints:
    """Each patient's first open option in their own ranking, `rankings[whose]`."""
    table = np.array(rankings)
    chosen: Ints = table[whose, 0]
    closed = np.flatnonzero(~open[np.arange(len(open)), chosen])
    if len(closed):
        places = table.argsort(axis=1).astype(np.float64)
        chosen[closed] = best_open(-places[whose[closed]], open[closed])
    return chosen


def led_by(head: Ranking, rest: Ranking) -> Ranking:
    return head + tuple(option for option in rest if option not in head)


def _distinct_rankings(open: Bools, fallback: Ranking) -> tuple[list[Ranking], bool]:
    """Lengthen the rankings' free heads until they settle every patient, or give too many plans."""
    packed = np.ascontiguousarray(np.packbits(open, axis=1))
    sets = open[np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1]]
    has_choice = sets.sum(axis=1) > 1
    heads: list[Ranking] = [()]
    rankings = [fallback]
    while True:
        longer: dict[bytes, Ranking] = {}
        for head in heads:
            unsettled = sets[has_choice & ~sets[:, head].any(axis=1)]
            for new in [(*head, a) for a in fallback if unsettled[:, a].any()] or [head]:
                settled = np.where(has_choice & sets[:, new].any(axis=1), first_open(new, sets), -1)
                longer.setdefault(settled.tobytes(), new)
        if list(longer.values()) == heads:
            return rankings, True
        full = [led_by(head, fallback) for head in longer.values()]
        distinct = list({first_open(each, sets).tobytes(): each for each in full}.values())
        if len(distinct) > MOST_PLANS and heads != [()]:
            return rankings, False
        heads, rankings = list(longer.values()), distinct
