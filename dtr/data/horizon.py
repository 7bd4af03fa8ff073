"""A survival study as it stood at an earlier time."""

import copy

import attrs
import numpy as np

from dtr.data.stage import Survival
from dtr.data.stage_data import Checkpoint
from dtr.data.study import Study
from dtr.data.table import Table


def survival_to(study: Study, outcome: Survival, time: float) -> Study:
    """The same patients with surviving `time` as their outcome, and nothing that came after it."""
    table, view = Table(study.frame), copy.copy(study)
    end, event = table.numbers(outcome.time), table.numbers(outcome.event) == 1
    view.final = study.sign * (~event | (end > time)).astype(np.float64)
    view.decisions = tuple(
        data.take(times[data.rows] < time)
        for data, times in zip(study.decisions, study.times, strict=True)
    )
    checkpoints: list[list[Checkpoint]] = [[] for _ in study.checkpoints]
    for k, points in enumerate(study.checkpoints):
        for point in points:
            # A spell starts at the decision before it; other losses happen at their own decision.
            start = np.nan_to_num(study.times[k - (point.duration is not None), point.data.rows])
            point, start = point.take(start < time), start[start < time]
            if point.duration is not None:
                stayed = point.stayed | (end[point.data.rows] >= time)
                data = attrs.evolve(point.data, received=stayed.astype(np.intp))
                point = Checkpoint(data, np.minimum(point.duration, time - start))
            if not point.stayed.all():
                checkpoints[k].append(point)
                view.final[point.data.rows[~point.stayed]] = np.nan
    view.checkpoints = tuple(map(tuple, checkpoints))
    return view
