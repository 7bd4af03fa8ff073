"""Deciding what each column's cells are: numbers, labels or blanks."""

from collections.abc import Collection, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from dtr.data.labels import as_label
from dtr.errors import DataError
from dtr.files import spelling
from dtr.files.grid import narrowed
from dtr.files.layout import Layout, Mark, Sheet, Uses, tidy

_FEW = 10
_FIRST = 200  # distinct values, which show what kind of column it is
_TIDY = "[!-~]+( [!-~]+)*"
_TRUTH = {"true": True, "false": False}


def interpret(sheet: Sheet, layout: Layout, uses: Uses) -> None:
    """Replace the sheet's text by values, and blank the user's missing codes."""
    frame = sheet.frame
    textual = [j for j in range(frame.shape[1]) if _needs_reading(frame.iloc[:, j], layout, uses)]
    distinct = {j: _distinct(frame.iloc[:, j]) for j in textual}
    if sheet.mark is None:
        some = (v for _, values in distinct.values() for v in values[:_FIRST] if isinstance(v, str))
        marks = list(spelling.proofs(some))
        sheet.mark = layout.decimal or (marks[0] if len(marks) == 1 else None)
    columns = []
    for j, name in enumerate(frame.columns):
        cells = frame.iloc[:, j]
        if j in distinct:
            codes, values = distinct[j]
            column = _Column(sheet, name, codes, values, layout, uses)
            columns.append(_spread(column.values(), codes, frame.index))
        else:
            columns.append(_blank_codes(sheet, name, cells, layout.codes(name, uses)))
    sheet.frame = pd.concat(columns, axis=1).set_axis(frame.columns, axis=1) if columns else frame


def _blank_codes(
    sheet: Sheet, name: str, cells: "pd.Series[Any]", codes: Collection[object]
) -> "pd.Series[Any]":
    """Blank the cells that hold one of `codes`, and say how many did."""
    if not codes or cells.dtype.kind == "b":
        return cells
    coded = cells.isin(_forms(codes))
    if not coded.any():
        return cells
    _note(sheet, name, int(coded.sum()), cells[coded].unique())
    return cells.mask(coded)


def reread(sheet: Sheet, name: str, blanks: Collection[str], layout: Layout) -> None:
    """Blank some of a column's labels, after which the others may turn out to be numbers."""
    codes, values = _distinct(sheet.frame[name])
    layout = attrs.evolve(layout, missing=list(blanks))
    column = _Column(sheet, name, codes, values, layout, Uses(labels=[name]))
    sheet.frame[name] = _spread(column.values(), codes, sheet.frame.index)


class _Column:
    """One column's distinct values; `codes` says which of them each row holds."""

    def __init__(
        self, sheet: Sheet, name: str, codes: Any, values: list[Any], layout: Layout, uses: Uses
    ) -> None:
        self.sheet, self.name, self.codes, self.layout = sheet, name, codes, layout
        self.label, self.number = name in uses.labels, name in uses.numbers
        self.needed = uses.named is None or name in uses.named
        self.cells = values
        self.missing = _forms(layout.codes(name, uses))

    def values(self) -> list[Any]:
        cells = self._without_codes(self.cells)
        if self.sheet.typed and not self.number:
            return cells
        words = _words(cells)
        if words and all(word.casefold() in _TRUTH for word in words):
            return self._truths(cells)
        if 2 * len(words) > len(cells[:_FIRST]) and not self.number:
            return cells
        return self._without_codes(self._numbers(cells))

    def _without_codes(self, cells: list[Any]) -> list[Any]:
        coded = [i for i, cell in enumerate(cells) if cell in self.missing] if self.missing else []
        if coded:
            count = int(np.isin(self.codes, coded).sum())
            _note(self.sheet, self.name, count, [cells[i] for i in coded])
            return [None if cell in self.missing else cell for cell in cells]
        return cells

    def _truths(self, cells: list[Any]) -> list[Any]:
        def read(text: str) -> Any:
            return (
                None
                if spelling.is_blank(text) and not self.label
                else _TRUTH.get(text.casefold(), text)
            )

        values = [read(cell) if isinstance(cell, str) else cell for cell in cells]
        return values if all(isinstance(v, bool | None) for v in values) else cells

    def _numbers(self, cells: list[Any]) -> list[Any]:
        texts = {cell for cell in cells if isinstance(cell, str)}
        spelt = {text for text in texts if spelling.is_number(text)}
        stored = [cell for cell in cells if isinstance(cell, int | float)]
        count = len(spelt) + len(stored)
        if self.label:
            # Codes such as 01 and 1e3 are names; only 1, 1.0 and 0,5 are numbers.
            if texts - spelt or any(spelling.is_code(t) or set(t) & set("eE+ ") for t in spelt):
                return cells
            return self._parsed(cells, spelt, set())
        # Python writes a blank as None, but among a few recurring codes it is the code for nothing.
        measured = self.number or count > _FEW or 2 * count > (self.codes >= 0).sum()
        coded = not self.number and any(map(spelling.is_code, spelt))
        blanks = {
            text
            for text in texts - spelt
            if spelling.is_blank(text) or (text.casefold() == "none" and measured and not coded)
        }
        if not self.number and (count < 1 + coded or (texts - spelt - blanks and count <= _FEW)):
            return cells
        self.sheet.markers |= blanks
        return self._parsed(cells, set() if coded else spelt, blanks)

    def _parsed(self, cells: list[Any], spelt: set[str], blanks: set[str]) -> list[Any]:
        try:
            mark = self._mark([cell for cell in cells if cell in spelt])
        except DataError:
            if self.needed:
                raise
            return cells
        read = {text: spelling.number(text, mark) for text in spelt} | dict.fromkeys(blanks)
        return [read.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]

    def _mark(self, texts: Sequence[str]) -> Mark:
        """The decimal mark. The other separates thousands only where the column proves it."""
        marked = [text for text in texts if "." in text or "," in text]
        proven, given = spelling.proofs(marked), self.layout.decimal
        if given is not None:
            if (wrong := proven.get(spelling.other(given))) is not None:
                raise self._error(wrong, f"but `decimal` is {given!r}. Correct one or the other.")
            return given
        if len(proven) > 1:
            problem = f"but also {proven['.']!r}. Use one decimal mark throughout."
            raise self._error(proven[","], problem)
        mark = next(iter(proven), self.sheet.mark)
        doubtful = [text for text in marked if mark is None or spelling.other(mark) in text]
        if doubtful and (mark is None or not spelling.proofs(doubtful)):
            small = doubtful[0].replace(",", ".")
            raise self._error(
                doubtful[0],
                f"which may mean {small.replace('.', '')} or {small}. Say which mark comes before "
                'the decimals: `decimal = "."` or `decimal = ","`.',
            )
        return mark or "."

    def _error(self, text: str, problem: str) -> DataError:
        row = self.sheet.frame.index[int(np.argmax(self.codes == self.cells.index(text)))]
        return DataError(f"Column {self.name!r} holds {text!r} in row {row}, {problem}")


def _needs_reading(cells: "pd.Series[Any]", layout: Layout, uses: Uses) -> bool:
    """Text does, unless it is words that are tidy already: a large file's ids are slow to walk."""
    if cells.dtype.kind not in "OU" or cells.dtype == "category":
        return False
    name = str(cells.name)
    if (
        not isinstance(cells.dtype, pd.StringDtype)
        or name in uses.numbers
        or layout.codes(name, uses)
    ):
        return True
    distinct = cells.dropna().drop_duplicates()
    first = distinct.iloc[:_FIRST].tolist()
    words = [text for text in _words(first) if text.casefold() not in _TRUTH]
    return 2 * len(words) <= len(first) or not distinct.str.fullmatch(_TIDY).all()


def _words(cells: list[Any]) -> list[str]:
    texts = (cell for cell in cells[:_FIRST] if isinstance(cell, str))
    return [text for text in texts if not (spelling.is_number(text) or spelling.is_blank(text))]


def _distinct(cells: "pd.Series[Any]") -> tuple[Any, list[Any]]:
    try:
        codes, uniques = pd.factorize(cells)
    except TypeError:
        # Parquet cells may be lists or records, which can be carried along only as text.
        codes, uniques = pd.factorize(cells.map(str, na_action="ignore"))
    return codes, [tidy(v) or None if isinstance(v, str) else v for v in uniques.tolist()]


def _spread(values: list[Any], codes: Any, index: "pd.Index[Any]") -> "pd.Series[Any]":
    """The whole column, in the narrowest type that holds its values."""
    blank = (codes < 0).any() or None in values
    distinct = pd.Series([*values, None] if blank else values, dtype=object)
    kind = pd.api.types.infer_dtype(distinct)
    if kind == "boolean":
        distinct = distinct.astype("boolean" if blank else bool)
    elif kind in ("empty", "integer", "floating", "mixed-integer-float", "decimal"):
        distinct = narrowed(distinct.astype(float))
    else:
        distinct = distinct.infer_objects()
    return distinct.take(codes).set_axis(index)


def _forms(codes: Collection[object]) -> set[object]:
    """Each code as text and, if it can be, as a number."""
    texts = {str(as_label(code)) for code in codes}
    return texts | ({spelling.number(text, ".") for text in texts} - {None})


def _note(sheet: Sheet, name: str, count: int, codes: Any) -> None:
    spelt = " or ".join(dict.fromkeys(str(as_label(code)) for code in codes))
    cells = f"{count:,} cell{'s' * (count != 1)}"
    sheet.notes.append((name, f"{spelt} in {name} is read as blank ({cells})."))
