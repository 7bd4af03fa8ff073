"""What a result says, apart from any format. All text is raw: each format escapes it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import attrs
import pandas as pd

from dtr.errors import SettingError, suggest
from dtr.interfaces.rule import Outline

Tone: TypeAlias = Literal["plain", "quiet", "strong", "warning"]


@attrs.frozen
class Heading:
    text: str
    level: int = 1


@attrs.frozen
class Paragraph:
    text: str
    tone: Tone = "plain"


@attrs.frozen
class Bullets:
    items: tuple[str, ...]
    tone: Tone = "plain"


@attrs.frozen
class Table:
    """Cells as they are shown.

    name: the document's frame that holds the same numbers unrounded.
    keys: how many leading columns name the row.
    """

    name: str
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]
    keys: int = 1
    footnote: str = ""


Block: TypeAlias = Heading | Paragraph | Bullets | Table | Outline


@attrs.frozen(eq=False)
class Document:
    """A result in words and tables.

    frames: its tables at full precision, the main one first.
    notes: what must travel with the numbers, also in formats that have no room for prose.
    facts: whatever else a program may want from the JSON.
    spare: tables that are too long to be shown unless asked for.
    warnings: like the notes, but the blocks already show them.
    """

    title: str
    blocks: tuple[Block, ...] = attrs.field(converter=tuple[Block, ...])
    frames: Mapping[str, pd.DataFrame] = attrs.Factory(dict)
    notes: tuple[str, ...] = ()
    facts: Mapping[str, Any] = attrs.Factory(dict)
    spare: tuple[Table, ...] = ()
    warnings: tuple[str, ...] = ()

    def then(self, other: "Document") -> "Document":
        """Both, under this one's title and with one list of notes."""
        return Document(
            self.title,
            (*self.blocks, *other.blocks),
            {**self.frames, **other.frames},
            tuple(dict.fromkeys((*self.notes, *other.notes))),
            {**other.facts, **self.facts},
            (*self.spare, *other.spare),
            (*self.warnings, *other.warnings),
        )

    def only(self, table: str) -> "Document":
        """One of its tables, with the notes."""
        if table not in self.frames:
            raise SettingError(f"There is no table {table!r}. {suggest(table, self.frames)}")
        blocks = [
            b for b in (*self.blocks, *self.spare) if isinstance(b, Table) and b.name == table
        ]
        notes = (*self.warnings, *self.notes)
        return Document("", blocks, {table: self.frames[table]}, notes)

    def everything(self) -> list[Block]:
        """The title, the blocks and the notes, in reading order."""
        title = [Heading(self.title, 0)] if self.title else []
        return [*title, *self.blocks, *listed("Notes", self.notes)]


def listed(heading: str, items: Iterable[str], tone: Tone = "plain") -> list[Block]:
    """A headed list with each item once, or nothing if there are none."""
    items = tuple(dict.fromkeys(items))
    return [Heading(heading), Bullets(items, tone)] if items else []
