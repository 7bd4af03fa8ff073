"""The walk from the outcome back to the first decision, which learning and evaluation share."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from dtr.nuisance.cross_fitting import Nuisance
from dtr.numerics.arrays import Floats, Ints, pick
from dtr.scoring.contrasts import aipw

Step: TypeAlias = Callable[[int, Floats, Floats], tuple[Floats, Floats]]


def walk_back(nuisance: Nuisance, step: Step) -> tuple[Floats, Floats]:
    """Carry two things from the end to the start: a value, and a target for outcome models.

    Both are what a patient earns from a point on. `step(k, value, target)` gets them for those who
    faced decision k, and returns what each would be worth under the policy. Patients who were not
    eligible pass through. Those who were lost are filled in, by augmented weighting, before `step`
    sees them.
    """
    study = nuisance.study
    value, target = study.final.copy(), study.final.copy()
    for k in reversed(range(len(study.checkpoints))):
        if k:
            value += study.rewards[k - 1]
            target += study.rewards[k - 1]
        for point in reversed(study.checkpoints[k]):
            rows, stayed = point.data.rows, point.stayed
            chance, expected = nuisance.staying(k, point), nuisance.expected(k, point, target[rows])
            value[rows] = expected + np.where(stayed, value[rows] - expected, 0) / chance
            # Censoring depends on the target itself, so there it needs the weights as well.
            needed = 1 if point.duration is None else chance
            target[rows] = expected + np.where(stayed, target[rows] - expected, 0) / needed
        if k:
            rows = study.decisions[k - 1].rows
            value[rows], target[rows] = step(k - 1, value[rows], target[rows])
    return value, target


def policy_scores(nuisance: Nuisance, decisions: Sequence[Ints]) -> tuple[Floats, Floats]:
    """Each patient's doubly robust score under a policy, and their fitted value under it."""

    def step(k: int, value: Floats, target: Floats) -> tuple[Floats, Floats]:
        fitted, received = nuisance.outcomes(k, target), nuisance.study.decisions[k].received
        scores = aipw(received, value, nuisance.propensities(k), fitted)
        return pick(scores, decisions[k]), pick(fitted, decisions[k])

    return walk_back(nuisance, step)
