"""Which stages of a policy a table of patients is ready for."""

from collections.abc import Iterator

import pandas as pd

from dtr.errors import DataError, listing
from dtr.files.patients import Patients
from dtr.interfaces.method import LearntPolicy
from dtr.report.words import counted


def recommendations(
    policy: LearntPolicy, patients: Patients, stage: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The table as it was spelt with a new column for each stage, and notes on what is left out."""
    frame, schema = patients.frame, policy.schema
    notes: list[str] = []
    if schema.visits is not None and schema.visits.visit in frame.columns:
        columns = {"recommended": policy.recommend(frame, stage)}
    elif stage is not None:
        columns = {f"recommended_{stage}": policy.recommend(frame, stage)}
    else:
        columns, notes = _every_stage(policy, frame)
    notes += _blank_notes(policy, frame, columns)
    table = patients.original.copy()
    for name, labels in columns.items():
        while name in table.columns:
            name += "_new"
        table[name] = labels.convert_dtypes()
    return table, notes


def _blank_notes(
    policy: LearntPolicy, frame: pd.DataFrame, columns: dict[str, pd.Series]
) -> Iterator[str]:
    """A rule decides despite a blank, so a column that was lost in an export could go unseen."""
    own = {name for stage in policy.schema.stages for name in (stage.name, stage.reward)}
    for stage, rule in zip(policy.schema.stages, policy.rules, strict=True):
        if (labels := columns.get(f"recommended_{stage.name}")) is None:
            continue
        used = [stage.rule_columns[j].name for j in rule.uses]
        blanks = frame.loc[labels.notna()].filter([n for n in used if n not in own]).isna()
        if patients := blanks.any(axis=1).sum():
            yield (
                f"At {stage.name}, the rule met a blank in {listing(blanks.columns[blanks.any()])} "
                f"for {counted(patients, 'patient')}, and did what it prints for one."
            )


def _every_stage(
    policy: LearntPolicy, frame: pd.DataFrame
) -> tuple[dict[str, pd.Series], list[str]]:
    """A patient who still awaits one treatment has no history for the next, and is left blank."""
    lacking = {
        schema.name: [
            schema.columns[j].name
            for j in sorted(schema.uses | {schema.tailoring[j] for j in rule.uses})
            if schema.columns[j].name not in frame.columns
        ]
        for schema, rule in zip(policy.schema.stages, policy.rules, strict=True)
    }
    if all(lacking.values()):
        stage, names = next(iter(lacking.items()))
        raise DataError(
            f"The table lacks {listing(names)}, which the policy needs at {stage!r}. Add or rename "
            f"columns; it has {listing(frame.columns)}."
        )
    columns, notes = {}, []
    waiting = pd.Series(False, frame.index)
    for stage, names in lacking.items():
        if names:
            notes.append(f"Nothing is recommended for {stage}: the table lacks {listing(names)}.")
            continue
        if waiting.any():
            notes.append(
                f"{stage} is left blank for {counted(waiting.sum(), 'patient')} with an earlier "
                "treatment still to be recorded."
            )
        labels = policy.recommend(frame[~waiting], stage) if not waiting.all() else pd.Series()
        columns[f"recommended_{stage}"] = labels = labels.astype(object).reindex(frame.index)
        if stage in frame.columns:
            waiting |= labels.notna() & frame[stage].isna()
    return columns, notes
