"""Documents in a terminal. Text reaches rich only as `Text`, so brackets are never markup."""

import io
from collections.abc import Iterator

import attrs
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text
from rich.tree import Tree

from dtr.interfaces.rule import Outline
from dtr.report.blocks import Block, Bullets, Document, Heading, Paragraph, Table
from dtr.report.words import GLUE, glued, visible

_STYLES = {"plain": "", "quiet": "dim", "strong": "bold", "warning": "yellow"}
_HEADINGS = ("bold underline", "bold cyan", "bold")
_GAP, _NARROWEST = 2, 18
# Only a rule under the header, in a character that every console has.
_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def draw(document: Document) -> Group:
    parts: list[RenderableType] = []
    previous: Block | None = None
    for block in document.everything():
        follows_on = isinstance(previous, Heading) and not isinstance(block, Heading | Table)
        if parts and not follows_on:
            parts.append("")
        parts.append(_block(block))
        previous = block
    return Group(*parts)


def text(document: Document, width: int = 80, encoding: str = "utf-8") -> str:
    """Without colour or trailing spaces; trees are drawn in ASCII unless the encoding is UTF."""
    file = _Encoded(encoding)
    console = Console(
        file=file, width=width, color_system=None, force_jupyter=False, legacy_windows=False
    )
    console.print(draw(document))
    return "".join(line.rstrip() + "\n" for line in file.getvalue().splitlines())


class _Encoded(io.StringIO):
    encoding = ""

    def __init__(self, encoding: str) -> None:
        super().__init__()
        self.encoding = encoding


def _block(block: Block) -> RenderableType:
    match block:
        case Heading():
            return _text(block.text, _HEADINGS[block.level])
        case Paragraph():
            return _text(block.text, _STYLES[block.tone])
        case Bullets():
            grid = Grid.grid("", "", padding=(0, 1))
            grid.columns[1].overflow = "fold"
            for item in block.items:
                grid.add_row("-", _text(item, _STYLES[block.tone]))
            return grid
        case Table():
            return _Panels(block)
        case Outline():
            return _tree(Tree(_text(block.text, "green"), guide_style="dim"), block)


def _text(raw: str, style: str = "") -> Text:
    return Text(visible(raw), style, overflow="fold")


def _tree(node: Tree, outline: Outline) -> Tree:
    for child in outline.children:
        _tree(node.add(_Formula(child.text)), child)
    return node


@attrs.frozen
class _Formula:
    """A line that breaks between terms, so that no sign is parted from its number."""

    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for line in Text(glued(visible(self.text))).wrap(
            console, options.max_width, overflow="fold"
        ):
            yield Text(line.plain.rstrip().replace(GLUE, " "))


@attrs.frozen
class _Panels:
    """A table that is too wide goes on below with its keys repeated, so no number is ever cut."""

    table: Table

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table, room = self.table, options.max_width
        columns = [list(map(visible, c)) for c in zip(table.header, *table.rows, strict=True)]
        widest = [max(map(cell_len, column)) for column in columns]
        least = [
            max(1, *map(cell_len, [*cells, *head.split()])) if numeric else min(wide, _NARROWEST)
            for (head, *cells), numeric, wide in zip(columns, table.numeric, widest, strict=True)
        ]
        keys = list(range(table.keys))
        panels = [keys.copy()]
        for j in range(table.keys, len(columns)):
            if panels[-1] != keys and sum(least[i] + _GAP for i in panels[-1]) + least[j] > room:
                panels.append(keys.copy())
            panels[-1].append(j)
        if table.title:
            yield _text(table.title, _HEADINGS[1])
        for panel in panels:
            widths = {j: least[j] for j in panel}
            spare = room - sum(widths.values()) - _GAP * (len(panel) - 1)
            # Text gets the spare room first, the nearest to fitting before the rest.
            for j in sorted(panel, key=lambda j: (table.numeric[j], widest[j] - least[j])):
                widths[j] += (extra := max(0, min(widest[j] - least[j], spare)))
                spare -= extra
            grid = Grid(box=_RULED, show_edge=False, padding=(0, 1, 0, 0), border_style="dim")
            grid.pad_edge = False
            for j in panel:
                grid.add_column(
                    Text(columns[j][0]),
                    justify="right" if table.numeric[j] else "left",
                    overflow="fold",
                    width=widths[j],
                )
            for row in table.rows:
                grid.add_row(*(_text(row[j]) for j in panel))
            if panel is not panels[0]:
                yield ""
            yield grid
        if table.footnote:
            yield _text(table.footnote, "dim")
