"""A user's own rows on their way back to them.

They must join to their source, so no cell is changed. Text that looks like a formula is safe in
a workbook, which types its cells; in CSV, which cannot, it is left alone and reported.
"""

import io
import re
from typing import Any

import pandas as pd

from dtr.errors import DataError, LimitError
from dtr.report.blocks import Document, Table
from dtr.report.drawing.data import reads_as_formula
from dtr.report.words import counted, visible

_MOST_ROWS = 1_048_575
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


def csv(table: pd.DataFrame, watched: bool) -> bytes:
    """If a terminal is `watched`, control characters are spelt out: nothing is joined there."""
    if watched:
        table = table.astype(object).map(visible, na_action="ignore").rename(columns=visible)
    return table.to_csv(index=False, lineterminator="\n").encode()


def spreadsheet_warning(table: pd.DataFrame) -> list[str]:
    cells = (cell for _, column in table.items() for cell in (column.name, *column.unique()))
    if not (count := sum(map(reads_as_formula, cells))):
        return []
    return [
        f"A spreadsheet would compute {counted(count, 'value')} in this CSV as a formula. Cells "
        "are kept as they are so that they join back; for a spreadsheet, use --out FILE.xlsx."
    ]


def workbook(table: pd.DataFrame) -> bytes:
    try:
        from openpyxl import Workbook
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    except ImportError:
        raise DataError('Writing .xlsx needs openpyxl: pip install "dtrkit[files]"') from None
    if len(table) > _MOST_ROWS:
        raise LimitError(f"A workbook holds at most {_MOST_ROWS:,} rows. Write a .csv file.")
    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("recommendations")

    def typed(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda m: visible(m[0]), value))
        cell.data_type = "s"
        return cell

    for row in (table.columns, *table.astype(object).apply(_numbers).to_numpy(dtype=object)):
        sheet.append(list(map(typed, row)))
    book.save(file)
    return file.getvalue()


def _numbers(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Plain numbers become numbers, unless two would merge, as the ids 1.1 and 1.10 would."""
    read = {c: float(c) for c in cells.unique() if isinstance(c, str) and _NUMBER.fullmatch(c)}
    merging = len(set(read.values())) < len(read)
    return cells if merging else cells.map(lambda cell: read.get(cell, cell))


def document(table: pd.DataFrame) -> Document:
    cells = table.astype(object).where(table.notna(), "").map(str).to_numpy()
    header = tuple(map(str, table.columns))
    shown = Table("patients", "", header, tuple(map(tuple, cells)), (False,) * len(header))
    return Document("Recommendations", [shown], {"patients": table.reset_index(drop=True)})
