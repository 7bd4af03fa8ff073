"""From a study file to a study: its description says how each column is to be read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import pandas as pd

from dtr.data.labels import Label
from dtr.data.stage import Stage, Survival, as_names
from dtr.data.study import Study
from dtr.errors import DataError
from dtr.files.blanks import blank_markers, settle_treatment
from dtr.files.layout import Layout, Uses
from dtr.files.study_file import StudyFile
from dtr.files.tables import FilePath, read_sheet


def read_study(path: FilePath) -> Study:
    """The study that a TOML file describes. Opening one runs no code and fetches nothing."""
    file = StudyFile.read(path)
    description = file.description
    stages = _stages(file)
    uses = _uses(description, stages)
    layout = file.layout
    sheet = read_sheet(file.data, layout, uses)

    present = set(sheet.frame.columns[~sheet.frame.columns.duplicated(keep=False)])
    treatments = {stage.treatment for stage in stages}
    results = [description.get("outcome"), *(stage.reward for stage in stages)]
    recorded = [name for name in results if isinstance(name, str) and name in present]
    stated = layout.missing.keys() if isinstance(layout.missing, Mapping) else ()
    for name in sorted(present.intersection(uses.named or ()) - treatments - set(stated)):
        blank_markers(sheet, name, name in uses.labels, layout)
    doubts = [
        settle_treatment(sheet, stage, recorded, layout)
        for stage in stages
        if stage.treatment in present and stage.treatment not in stated
    ]

    study = _build(file, sheet.frame, " ".join(filter(None, doubts)))
    notes = [note for name, note in sheet.notes if name in (None, *(uses.named or ()))]
    empty = [
        name for name in uses.named or () if name in present and sheet.frame[name].isna().all()
    ]
    notes += [f"{name} is blank in every row." for name in empty]
    study.notes = (*notes, *study.notes)
    study.schema = attrs.evolve(study.schema, missing=_codes(study, layout, uses))
    return study


def _build(file: StudyFile, frame: pd.DataFrame, doubts: str) -> Study:
    build: Any = Study.from_long if file.long else Study
    try:
        study: Study = build(frame.reset_index(drop=True), **file.description)
    except DataError:
        # Once more on the file's own row numbers, which are what the user can look up.
        try:
            build(frame, **file.description)
        except DataError as error:
            raise DataError(f"{file.data.name}: {error} {doubts}".strip()) from None
        raise
    return study


def _codes(study: Study, layout: Layout, uses: Uses) -> tuple[tuple[str, tuple[Label, ...]], ...]:
    """The missing codes, for a policy to apply to new patients in either form."""
    codes = {name: layout.codes(name, uses) for name in uses.named or ()}
    if visits := study.schema.visits:
        stages = range(len(visits.labels))
        codes |= {visits.name(n, k): codes.get(n, ()) for n in visits.varying for k in stages}
    return tuple((name, some) for name, some in codes.items() if some)


def _stages(file: StudyFile) -> list[Stage]:
    """The stages; for visit-level data, one for each treatment column, in the file's own names."""
    keys = file.description
    if not file.long:
        return list(keys["stages"])
    shared = {key: keys[key] for key in attrs.fields_dict(Stage) if key in keys}
    del shared["treatment"]
    return [Stage(name, **shared) for name in as_names(keys["treatment"])]


def _uses(description: Mapping[str, Any], stages: Iterable[Stage]) -> Uses:
    outcome = description.get("outcome")
    numbers: list[Any] = (
        [outcome.time, outcome.event] if isinstance(outcome, Survival) else [outcome]
    )
    numbers.append(description.get("sampling_weights"))
    labels = [description.get("cluster"), *as_names(description.get("categorical", ()))]
    others = [description.get("id"), description.get("visit")]
    others += as_names(description.get("baseline", ()))
    for stage in stages:
        sources = stage.probabilities.values() if isinstance(stage.probabilities, Mapping) else ()
        numbers += [stage.reward, stage.time, *sources]
        labels.append(stage.treatment)
        others += [*stage.covariates, *(stage.eligible or ()), *stage.options_by]
    return Uses(
        named=list(dict.fromkeys(_names([*others, *labels, *numbers]))),
        labels=set(_names(labels)),
        numbers=set(_names(numbers)),
        id=description.get("id"),
    )


def _names(values: Iterable[Any]) -> Iterator[str]:
    return (value for value in values if isinstance(value, str))
