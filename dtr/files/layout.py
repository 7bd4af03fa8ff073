"""How a file is to be read, and what its reader hands on."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import attrs
import pandas as pd

from dtr.data.labels import Label
from dtr.errors import SettingError

Mark: TypeAlias = Literal[".", ","]
Codes: TypeAlias = Label | Sequence[Label]


@attrs.frozen(kw_only=True)
class Layout:
    """What a file may leave unclear. Each is worked out from the file unless it is given.

    missing: codes that mean blank, such as -1: a list for all columns, or a mapping by column.
    sheet: a workbook's sheet, by name or by number from 1.
    header: the row that holds the column names, counted from 1.
    encoding, delimiter: of a text file, such as "cp1252" and ";".
    decimal: "." or ",". The other mark then separates thousands.
    catalog: the .sas7bcat file beside a SAS table that holds its value labels.
    """

    missing: Codes | Mapping[str, Codes] = ()
    sheet: str | int | None = None
    header: int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Mark | None = None
    catalog: str | None = None

    def __attrs_post_init__(self) -> None:
        lists = self.missing.values() if isinstance(self.missing, Mapping) else [self.missing]
        codes = [code for some in lists for code in _listed(some)]
        delimiter = "," if self.delimiter is None else self.delimiter
        for key, fits, wanted in [
            (
                "missing",
                all(isinstance(code, Label) for code in codes),
                "a list of codes, or such a list for each column",
            ),
            ("sheet", isinstance(self.sheet, str) or _counts(self.sheet), "a name or a number"),
            ("header", _counts(self.header), "a row number, counted from 1"),
            ("encoding", isinstance(self.encoding, str | None), 'a name such as "utf-8"'),
            (
                "delimiter",
                isinstance(delimiter, str)
                and len(delimiter.encode()) == 1
                and delimiter not in '"\r\n',
                r'one character, such as ";" or "\t"',
            ),
            ("decimal", self.decimal in (None, ".", ","), '"." or ","'),
            ("catalog", isinstance(self.catalog, str | None), "the name of a .sas7bcat file"),
        ]:
            if not fits:
                raise SettingError(f"`{key}` is {wanted}, not {getattr(self, key)!r}.")

    def codes(self, column: str, uses: "Uses") -> tuple[Label, ...]:
        """One column's missing codes. Those for all columns spare the id: someone is number 99."""
        if isinstance(self.missing, Mapping):
            return _listed(self.missing.get(column, ()))
        return () if column == uses.id else _listed(self.missing)


@attrs.frozen(kw_only=True)
class Uses:
    """What the caller knows about the columns.

    named: the columns that will be read; None for all. Only they can be refused as ambiguous.
    labels: those that hold labels, whose cells stay as they are spelt.
    numbers: those that must hold numbers.
    """

    named: Collection[str] | None = None
    labels: Collection[str] = ()
    numbers: Collection[str] = ()
    id: str | None = None

    def matched(self, header: Iterable[object]) -> list[str]:
        """A file's column names, in the caller's spelling where only the case differs."""
        names = [tidy(str(name)) for name in header]
        folded = [name.casefold() for name in names]
        wanted = {*(self.named or ()), *self.labels, *self.numbers}
        for name in sorted(wanted.difference(names)):
            key = tidy(name).casefold()
            if folded.count(key) == 1 and names[folded.index(key)] not in wanted:
                names[folded.index(key)] = name
        return names


@attrs.define
class Sheet:
    """A table on its way in. Its index is the file's own row numbers.

    typed: whether the file states each column's type, so that text is never read as numbers.
    mark: the decimal mark of the numbers read so far.
    markers: how blanks are spelt in the number columns, such as R's NA.
    notes: what the reader did that the user should know, each with its column if it has one.
    """

    frame: pd.DataFrame
    typed: bool = False
    mark: Mark | None = None
    markers: set[str] = attrs.Factory(set)
    notes: list[tuple[str | None, str]] = attrs.Factory(list)


def numbered(frame: pd.DataFrame, names: list[str], first: int) -> pd.DataFrame:
    """The frame with these column names, and with row numbers from `first`."""
    rows = pd.RangeIndex(first, first + len(frame), name="row")
    return frame.set_axis(names, axis=1).set_axis(rows)


def tidy(text: str) -> str:
    """Text without stray or no-break spaces, and with accents in their usual one-character form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
        text = text.strip("\ufeff\u200b")
    return text.strip()


def _listed(codes: Any) -> tuple[Any, ...]:
    return tuple(codes) if isinstance(codes, list | tuple | set) else (codes,)


def _counts(value: object) -> bool:
    return value is None or (type(value) is int and value >= 1)
