"""NA among labels: a name in its own right, or the way that R and others write a blank."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from dtr.data.hierarchy import Hierarchy
from dtr.data.labels import Label, as_label, find_label
from dtr.data.stage import Stage
from dtr.errors import listing
from dtr.files import spelling
from dtr.files.cells import reread
from dtr.files.layout import Layout, Sheet

_RARE_SHARE = 0.1
_ENOUGH_ROWS = 20
_FEW_VALUES = 10


def blank_markers(sheet: Sheet, name: str, declared: bool, layout: Layout) -> None:
    """A covariate's NA is blank if the file's numbers use it so, or if the rest are numbers."""
    cells = sheet.frame[name]
    if sheet.typed or cells.dtype.kind not in "OU":
        return
    values = cells.dropna().unique().tolist()
    markers = [v for v in values if isinstance(v, str) and v.casefold() in spelling.MARKERS]
    if not (declared and _are_codes([v for v in values if v not in markers])):
        markers = [marker for marker in markers if marker in sheet.markers]
    if markers:
        reread(sheet, name, markers, layout)


def settle_treatment(sheet: Sheet, stage: Stage, results: Sequence[str], layout: Layout) -> str:
    """Blank a treatment's NA unless it behaves like an arm. Either way a note says so.

    Returns what to add to an error, should the blanks turn out to be a mistake.
    """
    name, doubt = stage.treatment, ""
    values = sheet.frame[name].dropna().unique().tolist()
    declared = _declared(stage)
    unclear = [
        value
        for value in values
        if isinstance(value, str)
        and spelling.is_blank(value)
        and find_label(value, declared) is None
    ]
    codes = _are_codes([value for value in values if value not in unclear])
    blanks = [v for v in unclear if declared or codes or _acts_blank(sheet, stage, v, results)]
    for value in unclear:
        if value not in blanks:
            note = f"{value} in {name} is read as a treatment; if it is a blank, set `missing`."
            sheet.notes.append((name, note))
    if blanks:
        reread(sheet, name, blanks, layout)
        doubt = f"In {name!r}, {listing(blanks)} was read as blank; if it is an arm, set `options`."
    return doubt


def _declared(stage: Stage) -> list[Label]:
    """The options, if the stage lists them anywhere."""
    options = stage.options.leaves if isinstance(stage.options, Hierarchy) else stage.options or ()
    chances = stage.probabilities if isinstance(stage.probabilities, Mapping) else ()
    return list(options or map(as_label, chances))


def _are_codes(values: Sequence[Any]) -> bool:
    def is_code(value: Any) -> bool:
        return (
            not isinstance(value, str)
            or spelling.is_number(value)
            or value.casefold() in ("true", "false")
        )

    return len(values) > 1 and all(map(is_code, values))


def _acts_blank(sheet: Sheet, stage: Stage, value: str, results: Sequence[str]) -> bool:
    frame = sheet.frame
    cells = frame[stage.treatment]
    marked = (cells == value).to_numpy(dtype=bool, na_value=False)
    # Where some patients face no decision, something has to stand in their cells.
    if (stage.eligible or stage.time is not None) and cells.notna().all():
        return True
    if marked.sum() < _RARE_SHARE * cells.notna().sum():
        return True
    if results and frame.loc[marked, list(results)].isna().all(axis=None):
        return True
    others = (frame.iloc[:, j] for j, name in enumerate(frame.columns) if name != stage.treatment)
    return len(frame) >= _ENOUGH_ROWS and any(_dictates(other, marked) for other in others)


def _dictates(cells: "pd.Series[Any]", marked: Any) -> bool:
    """Whether a column, such as a response indicator, tells exactly who is marked."""
    if cells.nunique() > _FEW_VALUES:
        return bool((cells.isna().to_numpy() == marked).all())
    codes = pd.factorize(cells)[0]
    return set(codes[marked]).isdisjoint(codes[~marked])
