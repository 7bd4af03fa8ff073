"""Documents as Markdown with pipe tables."""

import re
from collections.abc import Iterable, Iterator

from dtr.interfaces.rule import Outline
from dtr.report.blocks import Block, Bullets, Document, Heading, Paragraph, Table
from dtr.report.words import visible

# Marks that act anywhere, underscores at a word's edge, what starts a link, and list markers.
_ACTIVE = re.compile(
    r"[\\`*\[\]<>|&$~^#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+](?!\d)|(?<=\d)[.)](?= )"
)


def draw(document: Document) -> str:
    return "\n\n".join(map(_block, document.everything())) + "\n"


def _escape(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", " ".join(visible(text).split()))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * (block.level + 1)} {_escape(block.text)}"
        case Paragraph():
            return f"**{_escape(block.text)}**" if block.tone == "strong" else _escape(block.text)
        case Bullets():
            return "\n".join(f"- {_escape(item)}" for item in block.items)
        case Table():
            rule = _row("---:" if numeric else "---" for numeric in block.numeric)
            head, *body = (_row(map(_escape, row)) for row in (block.header, *block.rows))
            title = block.title and f"## {_escape(block.title)}"
            parts = title, "\n".join([head, rule, *body]), _escape(block.footnote)
            return "\n\n".join(filter(None, parts))
        case Outline():
            return "\n".join(_items(block))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _items(outline: Outline) -> Iterator[str]:
    yield f"- {_escape(outline.text)}"
    for child in outline.children:
        yield from (f"  {line}" for line in _items(child))
