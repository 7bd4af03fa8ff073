"""Reading a table from a file of any supported format."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import pandas as pd

from dtr.data.stage import as_names
from dtr.errors import DataError, DTRError, SettingError, suggest
from dtr.files.cells import interpret
from dtr.files.delimited import read_delimited
from dtr.files.grid import trimmed
from dtr.files.layout import Layout, Sheet, Uses
from dtr.files.typed import STATISTICAL, read_arrow, read_statistical
from dtr.files.workbook import read_workbook

FilePath: TypeAlias = str | os.PathLike[str]

_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
    **dict.fromkeys([".parquet", ".pq", ".feather", ".arrow"], read_arrow),
    **dict.fromkeys(STATISTICAL, read_statistical),
}
_OTHER_FORMATS = ".xls .xlsb .ods .numbers .rds .rda .rdata .json .zip .gz .pkl .pickle .toml .dtr"


def read_table(path: FilePath, *, labels: str | Iterable[str] = (), **layout: Any) -> pd.DataFrame:
    """A CSV, TSV, Excel, Parquet, Feather, SAS, SPSS or Stata file as a frame.

    Text stays as it is spelt, so treatments called None, NA or 01 survive. In a column of numbers
    the usual spellings of missing become blanks, unless the column is named in `labels`.
    The other keys settle what a file leaves unclear: `missing`, `sheet`, `header`, `encoding`,
    `delimiter`, `decimal` and `catalog`.
    """
    sheet = read_sheet(path, as_layout(layout), Uses(labels=as_names(labels)))
    return sheet.frame.reset_index(drop=True)


def as_layout(keys: Mapping[str, Any]) -> Layout:
    known = attrs.fields_dict(Layout)
    for key in keys.keys() - known.keys():
        raise SettingError(f"The readers have no option {key!r}. {suggest(key, known)}")
    return Layout(**keys)


def read_sheet(path: FilePath, layout: Layout, uses: Uses) -> Sheet:
    """The file's table, with its cells read as numbers, labels and blanks."""
    sheet = read_cells(path, layout, uses)
    with naming(path):
        for name in layout.missing if isinstance(layout.missing, Mapping) else ():
            if name not in sheet.frame.columns:
                hint = suggest(name, sheet.frame.columns)
                raise SettingError(f"`missing` names {name!r}, which is not a column. {hint}")
        interpret(sheet, layout, uses)
        if not sheet.typed:
            sheet.frame = trimmed(sheet.frame)
    return sheet


def read_cells(path: FilePath, layout: Layout, uses: Uses, verbatim: bool = False) -> Sheet:
    """The file's table, with its text not yet interpreted."""
    file = existing(path)
    suffix = file.suffix.lower()
    with naming(path):
        if suffix in _OTHER_FORMATS.split():
            raise DataError(f"Tables are not read from {suffix} files. Save it as .csv or .xlsx.")
        if suffix not in _READERS:
            return read_delimited(file, layout, uses, verbatim)
        try:
            return _READERS[suffix](file, layout, uses)
        except ImportError as error:
            raise DataError(
                f"Reading {suffix} files needs {error.name}. Install it with: "
                'pip install "dtrkit[files]"'
            ) from None
        except (DTRError, MemoryError):
            raise
        except Exception as error:
            # The engines share no error class for a damaged file.
            raise DataError(
                f"This is not a readable {suffix} file ({error}). Check the extension, remove any "
                "password, or save it again."
            ) from error


def existing(path: FilePath) -> Path:
    """The path of a local file. An address is never fetched."""
    if "://" in os.fspath(path):
        raise DataError(f"{os.fspath(path)!r} is an address. Download the file and give its path.")
    file = Path(path)
    with naming(path):
        if file.is_file():
            return file
        if file.is_dir():
            raise DataError("This is a folder. Give the path of a file in it.")
        beside = (
            [p.name for p in file.parent.iterdir() if p.is_file()] if file.parent.is_dir() else []
        )
    hint = suggest(file.name, sorted(beside)) if beside else "Check the path."
    raise DataError(f"There is no file {str(file)!r}. {hint}")


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Start every error with the name of the file that it is about."""
    try:
        yield
    except DTRError as error:
        error.args = (f"{Path(path).name}: {error}",)
        raise
    except OSError as error:
        raise DataError(
            f"Cannot use {os.fspath(path)!r}: {error.strerror or error}. Check the path and its "
            "permissions, and close the file in any other program."
        ) from None
