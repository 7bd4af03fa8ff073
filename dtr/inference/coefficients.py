"""Coefficient tables for Q-learning, A-learning and dWOLS."""

from typing import Any

import numpy as np
import pandas as pd

from dtr.data.study import Study
from dtr.inference.blip_intervals import BlipIntervals, IntervalTable
from dtr.parallel import one_thread
from dtr.plain import plain


@plain
class Coefficients(IntervalTable):
    """Each stage's coefficients.

    The table has a row for each (stage, term), with estimate, se, low and high, and:

    part: "blip" if the term enters a contrast between options, else "treatment-free".
    versus: the option that the term's option is compared with; empty under a whole formula.
    interval: "sandwich" or "bootstrap".
    """


def coefficients(
    study: Study,
    method: Any,
    *,
    all_terms: bool = False,
    workers: int | None = None,
    **settings: Any,
) -> Coefficients:
    """The blip's coefficients with their intervals; with `all_terms`, the others too.

    `method` is a method, its name, or a policy learnt from this study. The last stage gets sandwich
    intervals, and earlier ones an adaptive m-out-of-n bootstrap. The settings are the method's
    own and those of `IntervalSettings`: level, draws, caution, earlier, small_sample and seed.
    """
    with one_thread():
        intervals = BlipIntervals(study, method, workers, settings)
        stages = range(len(study.decisions))
        table = pd.concat([_stage_table(intervals, k) for k in stages])
    if not all_terms:
        table = table[table["part"] == "blip"]
    notes = intervals.notes(stages)
    if blank := int(table["estimate"].isna().sum()):
        notes.append(
            f"{blank:,} coefficient{' is' if blank == 1 else 's are'} blank: the term repeats "
            "earlier ones, or too few kinds of patient received its option."
        )
    name, level = intervals.method.name, intervals.settings.level
    return Coefficients(name, study.schema.outcome, study.better, level, table, tuple(notes))


def _stage_table(intervals: BlipIntervals, k: int) -> pd.DataFrame:
    stage = intervals.solved.stages[k]
    layout, labels = stage.layout, (*stage.data.treatment.labels, "")
    mapping, constant = stage.directions.coefficients(layout)
    numbers = intervals.summary(k, mapping, stage.level * constant)
    columns = dict(zip(("estimate", "se", "low", "high"), numbers.T, strict=True)) | {
        "part": np.where(layout.blip, "blip", "treatment-free"),
        "versus": pd.array([labels[j] for j in layout.versus], dtype=object),
        "interval": intervals.kind(k),
    }
    index = pd.MultiIndex.from_product([[stage.data.name], layout.names], names=["stage", "term"])
    return pd.DataFrame(columns, index)
