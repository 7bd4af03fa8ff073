"""Documents as data for other programs, at full precision."""

import json
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from dtr.errors import SettingError
from dtr.report.blocks import Document
from dtr.report.words import visible

_FORMULA = re.compile(r"(?![-+]?[0-9.]+([eE][-+]?[0-9]+)?$)\s*[-+=@]")


def reads_as_formula(cell: object) -> bool:
    """Whether a spreadsheet that opened this CSV cell would compute it."""
    return isinstance(cell, str) and _FORMULA.match(cell) is not None


def csv(document: Document) -> str:
    """The main table. An apostrophe goes before text that a spreadsheet would compute."""
    if not document.frames:
        raise SettingError("This result has no table to write as CSV. Use JSON or text.")
    frame = _flat(next(iter(document.frames.values())))
    inert = frame.astype(object).map(_inert).rename(columns=_inert)
    return inert.to_csv(index=False, lineterminator="\n")


def as_json(document: Document) -> str:
    """Labels are exact; blanks and infinities are null."""
    tables = {name: _flat(frame).to_dict("records") for name, frame in document.frames.items()}
    content = {"title": document.title, **document.facts, "tables": tables}
    content |= {"warnings": document.warnings, "notes": document.notes}
    return json.dumps(_plain(content), indent=2, allow_nan=False) + "\n"


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    named = any(name is not None for name in frame.index.names)
    return frame.reset_index(drop=not named, allow_duplicates=True)


def _inert(cell: Any) -> Any:
    return "'" * reads_as_formula(cell) + visible(cell) if isinstance(cell, str) else cell


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int) else None if pd.isna(value) else str(value)
