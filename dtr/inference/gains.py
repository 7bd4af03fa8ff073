"""What each option is estimated to gain for a patient."""

from typing import Any

import numpy as np
import pandas as pd

from dtr.blips.identification import undetermined
from dtr.blips.rule import BlipRule
from dtr.data.features import Column, Features
from dtr.data.labels import find_label
from dtr.data.study import Study
from dtr.data.table import Table, as_frame
from dtr.errors import SettingError, suggest
from dtr.inference.blip_intervals import BlipIntervals, IntervalTable
from dtr.interfaces.method import LearntPolicy
from dtr.interfaces.rule import first_open
from dtr.numerics.arrays import Floats, Ints
from dtr.parallel import one_thread
from dtr.plain import plain

_CELLS = 2_000_000


@plain
class Gains(IntervalTable):
    """For each patient and option that may be recommended, the expected change in the outcome.

    Rows are (patient, option), with gain, se, low, high, versus and recommended.
    A gain is the outcome under the option less that under `versus`, with the best options given
    afterwards. Where lower is better, a negative gain favours the option.
    """

    stage: str


def gains(
    study: Study,
    method: Any,
    patients: Any,
    stage: str | None = None,
    *,
    versus: Any = None,
    workers: int | None = None,
    **settings: Any,
) -> Gains:
    """Each option's gain over `versus` for these patients, with pointwise intervals.

    Where `versus` is not given or not open, a patient's first open option serves. `patients` needs
    only the stage's history; the other arguments are those of `coefficients`.
    """
    with one_thread():
        intervals = BlipIntervals(study, method, workers, settings)
        k = study.schema.position(stage)
        schema, frame = study.schema.stages[k], _one_row_each(study, as_frame(patients), k)
        solved = intervals.solved.stages[k]
        rules = [BlipRule.of(each) for each in intervals.solved.stages]
        advice = LearntPolicy.of(intervals.method, study, rules).recommend(frame, schema.name)
        eligible = advice.notna().to_numpy()
        if not eligible.any():
            raise SettingError(f"None of these patients is eligible for {schema.name!r}.")

        terms = solved.layout.basis.select(solved.layout.tailoring.tolist())
        needed = sorted({*schema.uses, *terms.uses})
        history = study.schema.history(Table(frame), k, needed, eligible).take(eligible)
        open = schema.narrowed(schema.open(history), history)
        order = np.array(schema.treatment.order)
        reference = first_open(_ranking(schema.treatment, versus), open)
        rows, places = np.nonzero(open[:, order])
        numbers = _contrasts(intervals, k, history, rows, order[places], reference[rows])

    labels = np.array(schema.treatment.labels, dtype=object)
    options = labels[order[places]]
    index = pd.MultiIndex.from_arrays(
        [frame.index[eligible][rows].to_flat_index(), options],
        names=[frame.index.name or "patient", "option"],
    )
    table = pd.DataFrame(numbers, index, ["gain", "se", "low", "high"])
    table["versus"] = labels[reference[rows]]
    table["recommended"] = options == advice.to_numpy(dtype=object)[eligible][rows]
    notes = intervals.notes(range(k, k + 1))
    if study.better == "lower":
        notes.append(
            f"Lower {study.schema.outcome} is better, so a negative gain favours the option."
        )
    if left_out := int((~eligible).sum()):
        notes.append(
            f"Not eligible for {schema.name!r}, and so not listed: {left_out:,} of the patients."
        )
    if table["gain"].isna().any():
        notes.append("A gain is blank where no such patient received one of the two options.")
    name, level = intervals.method.name, intervals.settings.level
    return Gains(name, study.schema.outcome, study.better, level, table, tuple(notes), schema.name)


def _ranking(treatment: Column, versus: Any) -> list[int]:
    """The options in the user's order, with `versus` first."""
    first = treatment.order[0] if versus is None else find_label(versus, treatment.labels)
    if first is None:
        raise SettingError(
            f"`versus` is {versus!r}, which is not an option of {treatment.name!r}. "
            + suggest(versus, treatment.labels)
        )
    return list(dict.fromkeys([first, *treatment.order]))


def _one_row_each(study: Study, frame: pd.DataFrame, k: int) -> pd.DataFrame:
    """Visit-level rows become the histories of the visits at stage k, on those visits' index."""
    visits = study.schema.visits
    if visits is None or visits.visit not in frame.columns:
        return frame
    patient, position = visits.locate(frame)
    wide: pd.DataFrame = visits.pivot(frame, patient, position).iloc[patient[position == k]]
    return wide.set_axis(frame.index[position == k])


def _contrasts(
    intervals: BlipIntervals, k: int, history: Features, rows: Ints, options: Ints, versus: Ints
) -> Floats:
    """The summary of each (row, option, versus), worked out in blocks."""
    stage = intervals.solved.stages[k]
    layout, used = stage.layout, stage.layout.tailoring
    matrix = (
        layout.basis.select(used.tolist()).matrix(history) - layout.centre[used]
    ) / layout.scale[used]
    seen, unseen = stage.directions.seen[:, used], stage.directions.unseen[:, used]
    numbers, pairs = np.empty((len(rows), 4)), options * len(seen) + versus
    for pair in np.unique(pairs):
        (a, b), members = divmod(pair, len(seen)), np.flatnonzero(pairs == pair)
        for block in np.array_split(members, len(members) * intervals.settings.draws // _CELLS + 1):
            x = matrix[rows[block]]
            mapping = x @ (seen[a] - seen[b])
            mapping[undetermined(mapping, x @ (unseen[a] - unseen[b]))] = np.nan
            compared = a == b or (layout.open[a].any() and layout.open[b].any())
            numbers[block] = intervals.summary(k, mapping) + 0.0 if compared else np.nan
    return numbers
