"""Reading a file of new patients in the way that a policy's training data were read."""

from typing import Any

import attrs
import pandas as pd

from dtr.data.features import Column
from dtr.data.labels import find_label
from dtr.data.schema import Schema
from dtr.files import spelling
from dtr.files.cells import interpret
from dtr.files.grid import trimmed
from dtr.files.layout import Uses, tidy
from dtr.files.tables import FilePath, as_layout, naming, read_cells


@attrs.frozen(eq=False)
class Patients:
    """A file's rows twice over, both indexed by the file's row numbers.

    frame: what `recommend` reads.
    original: every cell as the file spells it, for writing out beside the recommendations.
    """

    frame: pd.DataFrame
    original: pd.DataFrame


def read_patients(path: FilePath, schema: Schema, **layout: Any) -> Patients:
    """New patients for the policy whose `schema` is given. The keys are those of `read_table`.

    The study file's `missing` codes apply here too, unless others are given.
    """
    columns = _columns(schema)
    keys = [schema.id, schema.visits.visit if schema.visits else None]
    uses = Uses(
        named=[*columns, *filter(None, keys)],
        labels=[name for name, column in columns.items() if column.levels is not None],
        numbers=[name for name, column in columns.items() if column.levels is None],
        id=schema.id,
    )
    reading = as_layout({"missing": dict(schema.missing), **layout})
    sheet = read_cells(path, reading, uses, verbatim=True)
    original = sheet.frame
    with naming(path):
        interpret(sheet, reading, uses)
        frame = sheet.frame if sheet.typed else trimmed(sheet.frame)
    for j, name in enumerate(original.columns):
        if name in uses.labels and list(original.columns).count(name) == 1:
            frame[name] = _as_trained(
                original.iloc[:, j].loc[frame.index], frame[name], columns[name]
            )
    named = (original.columns != "") | original.notna().any().to_numpy()
    return Patients(frame, original.loc[frame.index, named])


def _columns(schema: Schema) -> dict[str, Column]:
    """The history's columns, also under the names that they have in visit-level data."""
    columns = {column.name: column for stage in schema.stages for column in stage.columns}
    visits = schema.visits
    for name in visits.varying if visits else ():
        assert visits is not None
        widened = [columns.get(visits.name(name, k)) for k in range(len(visits.labels))]
        if found := [column for column in widened if column is not None]:
            levels = dict.fromkeys(label for column in found for label in column.labels)
            columns[name] = Column.of(name, levels) if levels else Column(name)
    return columns


def _as_trained(
    spelt: "pd.Series[Any]", read: "pd.Series[Any]", column: Column
) -> "pd.Series[Any]":
    """Each cell as the category that it spells. NA is blank unless it was a category."""

    def category(text: Any) -> Any:
        if not isinstance(text, str):
            return text
        for candidate in (
            tidy(text),
            *(spelling.number(tidy(text), mark) for mark in spelling.MARKS),
        ):
            if candidate is not None and (j := find_label(candidate, column.labels)) is not None:
                return column.labels[j]
        return None if spelling.is_blank(tidy(text)) else tidy(text)

    known = {text: category(text) for text in spelt.dropna().unique()}
    return spelt.astype(object).map(known).where(read.notna())
