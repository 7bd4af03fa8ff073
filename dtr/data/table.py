"""Reading a frame's columns as numbers or categories, with errors that name the rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.features import Column
from dtr.data.labels import Label, as_label, find_label, natural_key, refuse_near_twins
from dtr.errors import DataError, LimitError, listing, suggest
from dtr.numerics.arrays import Bools, Floats

MAX_LEVELS = 200
# With more distinct numbers than this, a column holds measurements and not codes.
_FEW_CODES = 10
_DRESSED_NUMBER = re.compile(r"([$€£¥]?) ?-?[0-9]+(?:[.,][0-9]+)* ?([^0-9]{0,8})")
_NO_NUMBERS = ("date", "datetime", "time", "timedelta")


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas frame, from that, a polars or Arrow table, or one patient's values by name."""
    if isinstance(table, dict | pd.Series) and not any(map(np.ndim, dict(table).values())):
        return pd.DataFrame([dict(table)])
    frame = table.to_pandas() if hasattr(type(table), "to_pandas") else table
    if not isinstance(frame, pd.DataFrame):
        raise DataError(
            f"Expected a pandas, polars or Arrow table, not a {type(table).__name__}. "
            "To start from a file, use dtr.read_study or dtr.read_table."
        )
    return frame


class Table:
    """A frame whose rows are named in errors by `id`, or else by the index."""

    def __init__(self, frame: pd.DataFrame, id: str | None = None) -> None:
        self.frame, self.id = frame, id

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, name: str) -> "pd.Series[Any]":
        if name not in self.frame.columns:
            raise DataError(f"There is no column {name!r}. {suggest(name, self.frame.columns)}")
        cells = self.frame[name]
        if cells.ndim > 1:
            raise DataError(f"Several columns are called {name!r}. Rename all but one.")
        return cells

    def where(self, rows: Bools) -> str:
        """Such as "3 rows (id 7, 9, 12)"."""
        count = int(rows.sum())
        names = self[self.id] if self.id else self.frame.index
        some = listing(map(as_label, np.asarray(names)[rows][:6]), 5)
        return f"{count:,} row{'s' * (count != 1)} ({self.id or names.name or 'index'} {some})"

    def refuse(self, rows: Bools, problem: str, remedy: str) -> None:
        if rows.any():
            raise DataError(f"{problem} in {self.where(rows)}. {remedy}")

    def labels(self, name: str, rows: Bools | None = None) -> tuple[Floats, list[Label]]:
        """A column's codes (NaN where blank or outside `rows`) and labels, by first appearance."""
        cells = self[name]
        raw = np.full(len(cells), -1)
        try:
            raw[slice(None) if rows is None else rows], uniques = pd.factorize(
                cells if rows is None else cells[rows]
            )
        except (TypeError, NotImplementedError):
            raise DataError(
                f"Column {name!r} holds lists or records. Give each cell one number or label."
            ) from None
        found: dict[Label, int] = {}
        tidy = [as_label(value) for value in uniques]
        codes = [np.nan if label == "" else found.setdefault(label, len(found)) for label in tidy]
        return np.array([*codes, np.nan])[raw], list(found)

    def blanked(self, name: str, codes: Sequence[Label]) -> "Table":
        """The table with some codes in one column left blank."""
        if not codes or self[name].dtype.kind == "b":
            return self
        frame = self.frame.copy(deep=False)
        frame[name] = self[name].mask(self[name].isin([*codes, *map(str, codes)]))
        return Table(frame, self.id)

    def blank(self, name: str) -> Bools:
        cells = self[name]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.isna().to_numpy()
        return np.isnan(self.labels(name)[0])

    def numbers(self, name: str, remedy: str = "Correct them, or leave them blank.") -> Floats:
        cells = self[name]
        if kind := _unnumbered(cells):
            raise DataError(
                f"Column {name!r} holds {kind} values. Convert it to plain numbers, such "
                "as days since entry."
            )
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            values = _parsed(cells)
            text = np.isnan(values) & ~self.blank(name)
            if np.isnan(values).all() and cells.nunique() == 2:
                remedy = "Code the two values as 1 and 0."
            some = listing(cells[text].unique(), 3)
            self.refuse(text, f"The number column {name!r} holds text ({some})", remedy)
        self.refuse(np.isinf(values), f"Column {name!r} holds infinity", remedy)
        return values

    def covariate(self, name: str, categorical: bool) -> tuple[Floats, Column]:
        """A covariate is a number unless it is declared categorical or is mostly text."""
        cells = self[name]
        if not (categorical or cells.dtype.kind == "b" or cells.dtype == "category"):
            some = cells.dropna().iloc[:5000]
            textual = cells.dtype.kind in "OUT" and pd.api.types.infer_dtype(some) != "boolean"
            if (
                cells.dtype.kind in "fiu"
                or _unnumbered(some)
                or (textual and _mostly_numbers(some))
            ):
                remedy = "Correct them, leave them blank, or list the column in `categorical`."
                return self.numbers(name, remedy), Column(name)
        codes, labels = self.labels(name)
        if not categorical and cells.dtype != "category":
            _refuse_dressed_numbers(name, labels)
        if len(labels) > MAX_LEVELS or len(labels) == len(self) >= 30:
            raise LimitError(
                f"Column {name!r} has {len(labels):,} categories ({listing(labels, 3)}) in "
                f"{len(self):,} rows; the limit is {MAX_LEVELS}, and fewer than the rows. If it is "
                "an identifier, a date or free text, drop the covariate; else merge levels."
            )
        return codes, self.categories(name, labels)

    def categories(self, name: str, labels: list[Label], declared: Sequence[Label] = ()) -> Column:
        """The column for `labels`, shown in the declared order, or the frame's, or sorted."""
        if not declared:
            refuse_near_twins(name, labels)
            dtype = self[name].dtype
            if isinstance(dtype, pd.CategoricalDtype):
                declared = [as_label(level) for level in dtype.categories]
        places = (
            find_label(label, labels) for label in declared or sorted(labels, key=natural_key)
        )
        return Column(name, tuple(labels), tuple(dict.fromkeys(j for j in places if j is not None)))

    def coded(self, column: Column, rows: Bools | None = None, what: str = "category") -> Floats:
        """New patients' cells, coded as the study's were."""
        if column.levels is None:
            return self.numbers(column.name)
        codes, labels = self.labels(column.name, rows)
        known = [find_label(label, column.levels) for label in labels]
        for code, label in enumerate(labels):
            if known[code] is None:
                self.refuse(
                    codes == code,
                    f"Column {column.name!r} holds {label!r}, a {what} unseen in training,",
                    suggest(label, column.levels),
                )
        positions = np.nan_to_num(codes, nan=-1).astype(np.intp)
        return np.array([*known, np.nan], dtype=np.float64).take(positions)


def _unnumbered(cells: "pd.Series[Any]") -> str:
    """The kind of a column of dates, durations or complex numbers; otherwise empty."""
    if cells.dtype.kind in "mMc":
        return str(cells.dtype)
    kind = pd.api.types.infer_dtype(cells.iloc[:5000]) if cells.dtype == object else ""
    return kind if kind in _NO_NUMBERS else ""


def _refuse_dressed_numbers(name: str, labels: list[Label]) -> None:
    """Measurements such as "72 kg" or "1,5" would otherwise pass for so many categories."""
    matches = filter(None, (_DRESSED_NUMBER.fullmatch(str(label)) for label in labels[:MAX_LEVELS]))
    for unit, count in Counter(match[1] + match[2] for match in matches).most_common(1):
        if count > max(_FEW_CODES, min(len(labels), MAX_LEVELS) / 2):
            dress = f"units ({unit!r})" if unit else "decimal commas or thousands marks"
            raise DataError(
                f"Column {name!r} holds numbers with {dress}, such as {listing(labels, 3)}. Write "
                "them as plain numbers or, if they are codes, list the column in `categorical`."
            )


def _parsed(cells: "pd.Series[Any]") -> Floats:
    numbers = pd.to_numeric(cells.astype(object), errors="coerce")
    return numbers.to_numpy(dtype=np.float64, na_value=np.nan)


def _mostly_numbers(cells: "pd.Series[Any]") -> bool:
    """Many distinct numbers count too, so that a column with much "unknown" is still caught."""
    values = _parsed(cells)
    numbers = values[~np.isnan(values)]
    return 2 * len(numbers) >= len(values) or len(np.unique(numbers)) > _FEW_CODES
