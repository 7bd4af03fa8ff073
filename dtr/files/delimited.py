"""CSV and TSV files. The first rows show the layout; pandas then reads the rest at full speed."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dtr.errors import DataError, SettingError
from dtr.files import spelling
from dtr.files.grid import find_header
from dtr.files.layout import Layout, Mark, Sheet, Uses, tidy

_HEAD_CELLS = 20_000


def decode(data: bytes, encoding: str | None) -> str:
    import chardet

    name = encoding or chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    if name is None:
        raise DataError("This is not a text file. Give it its format's extension, such as .xlsx.")
    try:
        return data.decode(name).removeprefix("\ufeff")
    except LookupError:
        raise SettingError(f'There is no encoding {name!r}. Try "utf-8" or "cp1252".') from None
    except UnicodeError as error:
        raise DataError(f"The text is not {name} ({error}). Set `encoding`.") from None


def read_delimited(path: Path, layout: Layout, uses: Uses, verbatim: bool = False) -> Sheet:
    """Columns that are plainly numbers arrive as such, unless `verbatim`; the others as text."""
    text = decode(path.read_bytes(), layout.encoding).replace("\0", "").rstrip("\r\n")
    delimiter = layout.delimiter or _sniff(text)
    data = text.encode()
    del text
    head = list(islice(_rows(data, delimiter), 50 + (layout.header or 0)))
    at = find_header([list(map(tidy, row)) for row in head], layout.header)
    size = max(50, _HEAD_CELLS // len(head[at]))
    sample = [row for row in islice(_rows(data, delimiter), at + 1, at + size) if _has_text(row)]
    names = head[at]
    if sample and all(len(row) == len(names) + 1 and not row[-1].strip() for row in sample):
        names = [*names, ""]
    names = uses.matched(names)
    if sample and len(sample[0]) != len(names):
        _refuse_ragged(data, delimiter, at, len(names))

    columns = [{tidy(row[j]) for row in sample if j < len(row)} for j in range(len(names))]
    proven = spelling.proofs(set().union(*columns))
    marks: list[Mark] = list(proven) or (["."] if delimiter == "," else [])
    sheet = Sheet(pd.DataFrame(), mark=layout.decimal or (marks[0] if len(marks) == 1 else None))
    mark = sheet.mark if sheet.mark != delimiter else None
    blanks: dict[int, list[str]] = {j: [""] for j in range(len(names))}
    kinds: dict[Any, Any] = {}
    for j, texts in enumerate(columns):
        if verbatim or names[j] in uses.labels or not _plain_numbers(texts, mark):
            kinds[j] = object
        else:
            blanks[j] += filter(spelling.is_blank, texts)
            sheet.markers.update(blanks[j][1:])
    try:
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            header=None,
            names=range(len(names)),
            skiprows=at + 1,
            dtype=kinds,
            # With no mark known, one that never occurs leaves a later 1.234 as text, to be judged.
            decimal=mark or "\x1f",
            na_values=blanks,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        _refuse_ragged(data, delimiter, at, len(names))
        raise DataError(
            f"A quotation mark is never closed ({error}). Close or remove it."
        ) from None
    # pandas pads a short row without a word, so a blank in the last column calls for a count.
    if frame[len(names) - 1].isna().any():
        expected = len(frame) * (len(names) - 1) + sum(len(row[1:]) for row in head[: at + 1])
        if b"".join(data.split(b'"')[::2]).count(delimiter.encode()) != expected:
            _refuse_ragged(data, delimiter, at, len(names))
    rows = pd.RangeIndex(at + 2, at + 2 + len(frame), name="row")
    sheet.frame = frame.set_axis(names, axis=1).set_axis(rows)
    return sheet


def _sniff(text: str) -> str:
    from clevercsv import Detector

    sample = "\n".join(text[:200_000].splitlines()[:60]) or ","
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise DataError('What separates the columns is unclear. Set `delimiter`, such as ";".')
    return str(dialect.delimiter or ",")


def _rows(data: bytes, delimiter: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise DataError(
            f"Line {reader.line_num} cannot be read ({error}). Look above it for a quotation mark "
            "that is never closed."
        ) from None


def _has_text(row: list[str]) -> bool:
    return any(map(tidy, row))


def _plain_numbers(texts: set[str], mark: Mark | None) -> bool:
    numbers = [text for text in texts if text and not spelling.is_blank(text)]
    foreign = spelling.other(mark) if mark else ".,"
    return len(numbers) > 1 and all(
        spelling.is_number(text) and not spelling.is_code(text) and set(foreign).isdisjoint(text)
        for text in numbers
    )


def _refuse_ragged(data: bytes, delimiter: str, at: int, width: int) -> None:
    for number, row in enumerate(islice(_rows(data, delimiter), at + 1, None), at + 2):
        if len(row) != width and (len(row) > width or _has_text(row)):
            raise DataError(
                f"Row {number} has {len(row)} cells where the header (row {at + 1}) has {width}: "
                f"{delimiter.join(row)[:60]!r}. Give every row one cell a column, and put quotes "
                f"round a cell that contains {delimiter!r}."
            )
