"""Formats that state each column's type: Parquet, Feather, SAS, SPSS and Stata."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from dtr.data.labels import as_label, find_label
from dtr.errors import DataError, listing
from dtr.files.layout import Layout, Sheet, Uses, numbered, tidy

STATISTICAL = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
}


def read_arrow(path: Path, layout: Layout, uses: Uses) -> Sheet:
    from pyarrow import feather, parquet

    with path.open("rb") as file:
        read = feather.read_table if file.peek(6).startswith(b"ARROW1") else parquet.read_table
        frame = read(file).to_pandas()
    # pandas keeps a named index, often the id, outside the columns.
    return _sheet(frame.reset_index(drop=not all(frame.index.names)), uses)


def read_statistical(path: Path, layout: Layout, uses: Uses) -> Sheet:
    """Value labels replace the codes where every value has one and no number is wanted."""
    import pyreadstat

    read = getattr(pyreadstat, STATISTICAL[path.suffix.lower()])
    frame, about = read(str(path), encoding=layout.encoding)
    formats = about.value_labels
    if layout.catalog is not None:
        catalog = path.parent / layout.catalog
        if not catalog.is_file():
            raise DataError(f"There is no catalog {str(catalog)!r}. Keep it beside the table.")
        formats = pyreadstat.read_sas7bcat(str(catalog), encoding=layout.encoding)[1].value_labels
    sheet = _sheet(frame, uses)
    for own, name in zip(frame.columns, sheet.frame.columns, strict=True):
        if labels := formats.get(about.variable_to_label.get(own)):
            _label(sheet, name, labels, layout, uses)
    return sheet


def _sheet(frame: pd.DataFrame, uses: Uses) -> Sheet:
    return Sheet(numbered(frame, uses.matched(frame.columns), first=1), typed=True)


def _label(sheet: Sheet, name: str, labels: Mapping[Any, str], layout: Layout, uses: Uses) -> None:
    cells, codes = sheet.frame[name], layout.codes(name, uses)
    seen = sorted(value for value in cells.dropna().unique() if value != "")
    # A missing code keeps its number, so that it is blanked and counted with all the others.
    shown = {v: tidy(labels[v]) for v in seen if v in labels and find_label(v, codes) is None}
    blank = {v: as_label(v) for v in seen if find_label(v, codes) is not None}
    if len(shown) + len(blank) < len(seen):
        if shown:
            some = listing((f"{as_label(v)} = {label}" for v, label in shown.items()), 4)
            note = (
                f"{name} is read as numbers, since only some of its values have labels ({some}). "
                "List any that mean blank under `missing`."
            )
            sheet.notes.append((name, note))
    elif name not in uses.numbers:
        order = list(dict.fromkeys([*shown.values(), *map(str, blank.values())]))
        spelt = shown | {v: str(code) for v, code in blank.items()}
        sheet.frame[name] = pd.Categorical(cells.map(spelt), order, ordered=True)
