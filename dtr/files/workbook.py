"""Excel workbooks, read cell by cell so that an error such as #DIV/0! is not taken for a blank."""

import io
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dtr.errors import DataError, SettingError, listing, suggest
from dtr.files.grid import find_header
from dtr.files.layout import Layout, Sheet, Uses, numbered, tidy


def read_workbook(path: Path, layout: Layout, uses: Uses) -> Sheet:
    data = path.read_bytes()
    page = _choose(_pages(data, results=False), layout, uses)
    cells = list(page.rows)
    formulas = [
        (i, j) for i, row in enumerate(cells) for j, c in enumerate(row) if c.data_type == "f"
    ]
    if formulas:
        page = next(p for p in _pages(data, results=True) if p.title == page.title)
        cells = list(page.rows)
    for i, j in formulas:
        if cells[i][j].value is None and cells[i][j].data_type != "str":
            raise DataError(
                f"Cell {cells[i][j].coordinate} holds a formula whose result was never stored. "
                "Open the workbook in a spreadsheet program and save it."
            )
    head = _head(page, 50 + (layout.header or 0))
    at = find_header(head, layout.header)
    width = max(map(len, cells))
    rows = [[cell.value for cell in row] + [None] * (width - len(row)) for row in cells[at + 1 :]]
    names = uses.matched([*head[at], *[""] * (width - len(head[at]))])
    frame = pd.DataFrame(rows, columns=range(width), dtype=object)
    return Sheet(numbered(frame, names, first=at + 2))


def _pages(data: bytes, results: bool) -> list[Any]:
    """The sheets, with either their formulas or those formulas' results."""
    import openpyxl

    book = openpyxl.load_workbook(
        io.BytesIO(data), read_only=True, data_only=results, keep_links=False
    )
    for page in book.worksheets:
        # Some programs record a wrong size, and openpyxl would stop there.
        page.reset_dimensions()
    return list(book.worksheets)


def _head(page: Any, count: int) -> list[list[str]]:
    rows = islice(page.values, count)
    return [["" if cell is None else tidy(str(cell)) for cell in row] for row in rows]


def _choose(pages: list[Any], layout: Layout, uses: Uses) -> Any:
    """The sheet that is asked for, or else the only one that holds a table of the right columns."""
    titles = [page.title for page in pages]
    if layout.sheet is not None:
        if str(layout.sheet) in titles:
            return pages[titles.index(str(layout.sheet))]
        if isinstance(layout.sheet, int) and layout.sheet <= len(pages):
            return pages[layout.sheet - 1]
        raise SettingError(f"There is no sheet {layout.sheet!r}. {suggest(layout.sheet, titles)}")
    wanted = {name.casefold() for name in uses.named or ()}

    def fit(page: Any) -> tuple[int, bool, bool]:
        rows = [{cell.casefold() for cell in row if cell} for row in _head(page, 50)]
        found = max((len(row & wanted) for row in rows), default=0)
        return found * (found > 1), sum(len(row) > 1 for row in rows) > 1, any(rows)

    fits = [fit(page) for page in pages]
    best = [page for page, one in zip(pages, fits, strict=True) if one == max(fits)]
    if len(best) > 1 and any(max(fits)):
        names = listing(page.title for page in best)
        raise DataError(f"Several sheets could hold the data: {names}. Choose one with `sheet`.")
    return best[0]
