"""The default estimator: each fork is learnt after those under it, and tuned on its own."""

from collections.abc import Callable, Sequence

import numpy as np

from dtr.extend import Bools, DecisionProblem, Floats, Ints, Rule, margins
from dtr_hoal.forks import Fork, descend

Pose = Callable[[Floats, Bools], margins.MarginProblem]

# Every patient keeps some weight at every fork, since closed options can send anyone there.
_STRAY = 0.05
# A lead of this many standard errors multiplies a child's odds by e. Trusting leads sooner leaves
# a deep tree's upper forks with the noise of single leaves.
_CAUTION = 4


def learn_bottom_up(
    problem: DecisionProblem,
    forks: Sequence[Fork],
    tuner: margins.Tuner,
    objective: margins.Objective,
    pose: Pose,
    best_leaf: bool,
) -> tuple[list[Rule], Ints]:
    """Each fork's rule, and the patients' held-out decisions.

    A branch's score is a mean of its children's. With `best_leaf` the weights are the chances that
    each child is the patient's best, by the fork's held-out fit and its standard error: the mean
    borrows from siblings while they cannot be told apart, and tends to the best leaf's score as
    the data grow. A second pass then refits each fork on those who are likely to reach it.
    Otherwise the weights are the propensities, which is the paper's average over the branch.
    """
    count = problem.n_options
    rules: dict[int, Rule] = {}
    bases: dict[int, int] = {}
    chances: dict[int, Floats] = {}
    for _ in range(2 if best_leaf and len(forks) > 1 else 1):
        reach = _reach(forks, chances, count)
        values = dict(enumerate(problem.scores.T))
        for place, fork in reversed(list(enumerate(forks))):
            scores = np.column_stack([values.pop(target) for target in fork.targets])
            open = fork.open(problem.open)
            weights = problem.weights * reach.pop(place, 1.0) * (open.sum(axis=1) > 1)
            tuned = tuner.fit(pose(scores, open), weights, objective, bases.get(place))
            rules[place], bases[place] = tuned.rule, tuned.basis
            evidence = tuned.preferences / max(_CAUTION * tuned.error, 1e-9)
            chances[place] = margins.soft_choice(evidence, open)
            mix = chances[place] if best_leaf else _assigned(problem, fork)
            values[count + place] = (mix * scores).sum(axis=1)
    held_out = descend(forks, (len(problem),), lambda at, here: chances[at][here].argmax(axis=1))
    return [rules[place] for place in range(len(forks))], held_out


def _reach(forks: Sequence[Fork], chances: dict[int, Floats], count: int) -> dict[int, Floats]:
    """Each patient's chance of arriving at each fork under the root, once `chances` are known."""
    reach: dict[int, Floats] = {}
    for place in sorted(chances):
        for child, target in enumerate(forks[place].targets):
            if target >= count:
                reach[target - count] = reach.get(place, 1.0) * (chances[place][:, child] + _STRAY)
    return reach


def _assigned(problem: DecisionProblem, fork: Fork) -> Floats:
    """The chance of each open child among those treated under the fork."""
    known = 1.0 if problem.propensities is None else problem.propensities
    totals = fork.totals(np.where(problem.open, known, 0.0))
    shares: Floats = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)
    return shares
