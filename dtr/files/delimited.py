"""CSV and TSV files. The first rows show the layout; pandas then reads the rest at full speed."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtr.errors import DataError, SettingError
from dtr.files import spelling
from dtr.files.grid import find_header
from dtr.files.layout import Layout, Mark, Sheet, Uses, numbered, tidy

_HEAD_CELLS = 10_000
_WORD = re.compile(r"(?!true|false|inf|nan)[^\W\d_]", re.IGNORECASE)
# Among single-byte encodings a guess from a few labels is often wrong, and subtly so.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_delimited(path: Path, layout: Layout, uses: Uses, verbatim: bool = False) -> Sheet:
    """Columns that are plainly numbers arrive as such, unless `verbatim`; the others as text."""
    sheet = Sheet(pd.DataFrame())
    data = _as_utf8(path.read_bytes(), layout.encoding, sheet).replace(b"\0", b"").rstrip(b"\r\n")
    delimiter = layout.delimiter or _sniff(data)
    head = list(islice(_rows(data, delimiter), 50 + (layout.header or 0)))
    at = find_header([list(map(tidy, row)) for row in head], layout.header)
    names, size = head[at], max(50, _HEAD_CELLS // len(head[at]))
    sample = list(filter(_has_text, islice(_rows(data, delimiter), at + 1, at + size)))
    if sample and all(len(row) == len(names) + 1 and not row[-1].strip() for row in sample):
        names = [*names, ""]
    names = uses.matched(names)
    if any(len(row) > len(names) for row in head[at + 1 :]):
        # pandas would take a long first row's extra cells for an index.
        _refuse_ragged(data, delimiter, at, len(names))

    columns = [{tidy(row[j]) for row in sample if j < len(row)} for j in range(len(names))]
    marks: list[Mark] = list(spelling.proofs(set().union(*columns)))
    if not marks and delimiter == ",":
        marks = ["."]
    sheet.mark = layout.decimal or (marks[0] if len(marks) == 1 else None)
    mark = sheet.mark if sheet.mark != delimiter else None
    blanks = {
        j: list(filter(spelling.is_blank, texts))
        for j, texts in enumerate(columns)
        if not verbatim and names[j] not in uses.labels and _plain_numbers(texts, mark)
    }
    sheet.markers.update(*blanks.values())
    # A column with a word in it comes out as text in any case, and faster if pandas is not told.
    text = [j for j, cells in enumerate(columns) if j not in blanks and not _has_word(cells)]
    options = {
        "dtype": dict.fromkeys(text, object),
        "na_values": {j: ["", *blanks.get(j, ())] for j in range(len(names))},
        # With no mark known, one that never occurs leaves a later 1.234 as text, to be judged.
        "decimal": mark or "\x1f",
    }
    frame = _parse(data, delimiter, at, len(names), options)
    # pandas pads a short row without a word, so a blank in the last column calls for a count.
    if frame.iloc[:, -1].isna().any():
        expected = len(frame) * (len(names) - 1) + sum(len(row[1:]) for row in head[: at + 1])
        if _count_unquoted(data, delimiter) != expected:
            _refuse_ragged(data, delimiter, at, len(names))
    sheet.frame = numbered(frame, names, first=at + 2)
    return sheet


def _as_utf8(data: bytes, encoding: str | None, sheet: Sheet) -> bytes:
    from chardet import detect

    name = (
        encoding or detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if name is None:
        raise DataError("This is not a text file. Give it its format's extension, such as .xlsx.")
    if not encoding and name.endswith("1252"):
        note = "The file is read as Western European text; if labels look garbled, set `encoding`."
        sheet.notes.append((None, note))
    try:
        return data.decode(name).removeprefix("\ufeff").encode()
    except LookupError:
        raise SettingError(f'There is no encoding {name!r}. Try "utf-8" or "cp1252".') from None
    except UnicodeError as error:
        raise DataError(f"The text is not {name} ({error}). Set `encoding`.") from None


def _parse(
    data: bytes, delimiter: str, at: int, width: int, options: dict[str, Any]
) -> pd.DataFrame:
    try:
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            header=None,
            names=range(width),
            skiprows=at + 1,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **options,
        )
    except pd.errors.ParserError as error:
        _refuse_ragged(data, delimiter, at, width)
        raise DataError(f"A quotation mark is never closed ({error}). Remove it.") from None
    return frame


def _sniff(data: bytes) -> str:
    from clevercsv import Detector

    # Only double quotes quote, so the sniffer is not shown the other candidates.
    lines = data[:200_000].translate(None, b"'~\\").splitlines()[:60]
    sample = b"\n".join(lines).decode(errors="ignore") or ","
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


def _has_word(texts: set[str]) -> bool:
    return any(map(_WORD.match, texts))


def _plain_numbers(texts: set[str], mark: Mark | None) -> bool:
    numbers = [text for text in texts if text and not spelling.is_blank(text)]
    foreign = spelling.other(mark) if mark else ".,"
    return len(numbers) > 1 and all(
        spelling.is_number(text) and not spelling.is_code(text) and set(foreign).isdisjoint(text)
        for text in numbers
    )


def _count_unquoted(data: bytes, delimiter: str) -> int:
    characters = np.frombuffer(data, dtype=np.uint8)
    quoted = np.logical_xor.accumulate(characters == ord('"'))
    return int(np.count_nonzero((characters == ord(delimiter)) > quoted))


def _refuse_ragged(data: bytes, delimiter: str, at: int, width: int) -> None:
    for number, row in enumerate(islice(_rows(data, delimiter), at + 1, None), at + 2):
        if len(row) != width and (len(row) > width or _has_text(row)):
            raise DataError(
                f"Row {number} has {len(row)} cells where the header (row {at + 1}) has {width}: "
                f"{delimiter.join(row)[:60]!r}. Give every row one cell a column, put quotation "
                f"marks round a cell that contains {delimiter!r}, and close any that are open."
            )
