"""Which stages of a policy a table of patients is ready for."""

import pandas as pd

from dtr.errors import listing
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
    table = patients.original.copy()
    for name, labels in columns.items():
        while name in table.columns:
            name += "_new"
        table[name] = labels.convert_dtypes()
    return table, notes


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
    columns, notes = {}, []
    waiting = pd.Series(False, frame.index)
    for stage, names in lacking.items():
        if names and not all(lacking.values()):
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
