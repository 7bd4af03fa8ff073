"""Finding the table among a text file's or a sheet's rows."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dtr.errors import DataError
from dtr.files.spelling import is_number

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median):?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], given: int | None) -> int:
    """The position of the column names, below any titles, comments and group headings."""
    counts = {i: _filled(row) for i, row in enumerate(rows) if any(row)}
    if not counts:
        raise DataError("The file is empty. Check that it was saved or exported in full.")
    if given is not None:
        if given - 1 not in counts:
            raise DataError(f"`header` is {given}, but that row is empty. Count rows from 1.")
        return given - 1
    wide = [i for i, count in counts.items() if 2 * count > max(counts.values())]
    at = wide[0]
    for below in wide[1:]:
        # The first column is left out, since R and pandas leave their row names unnamed.
        if _filled(rows[below][1:]) <= _filled(rows[at][1:]) or any(map(is_number, rows[below])):
            break
        at = below
    if 2 * sum(map(is_number, rows[at])) > counts[at]:
        raise DataError(
            f"Row {at + 1} holds numbers where the column names should be. Add a row of names, or "
            "say which row holds them with `header`."
        )
    return at


def trimmed(frame: pd.DataFrame) -> pd.DataFrame:
    """Without empty rows and unnamed empty columns. A summary or footnote row is refused."""
    filled = frame.notna().to_numpy()
    names = [name or f"column {j + 1}" for j, name in enumerate(frame.columns)]
    rows, columns = filled.any(axis=1), filled.any(axis=0) | (frame.columns != "")
    frame = frame.set_axis(names, axis=1)
    frame = frame.loc[:, np.asarray(columns)]
    if not rows.all():
        # The empty rows made every column of whole numbers one of floats.
        frame = frame.loc[np.asarray(rows)].apply(narrowed)
    for i in range(max(len(frame) - 3, 1), len(frame)):
        _refuse_footer(frame, i)
    return frame


def narrowed(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Whole numbers with no blank among them as integers."""
    whole = cells.dtype == float and (cells.abs() < 2**53).all() and (cells % 1 == 0).all()
    return cells.astype("int64") if whole else cells


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _refuse_footer(frame: pd.DataFrame, i: int) -> None:
    """Such a row would pass for a patient who was lost before any treatment."""
    filled = np.flatnonzero(frame.iloc[i].notna())
    cells: pd.Series[Any] = frame.iloc[:, filled[0]]
    text = cells.iloc[i]
    if not isinstance(text, str):
        return
    remark = len(filled) == 1 and frame.shape[1] > 2 and " " in text.strip()
    if (remark or _SUMMARY.fullmatch(text.strip())) and (cells == text).sum() == 1:
        raise DataError(
            f"Row {frame.index[i]} ({text!r}) is a summary or a footnote, not a patient. Delete it."
        )
