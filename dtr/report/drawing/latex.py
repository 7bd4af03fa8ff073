"""Documents as LaTeX fragments. They need the booktabs package."""

import re
from collections.abc import Iterable, Iterator
from itertools import compress

from dtr.interfaces.rule import Outline
from dtr.report.blocks import Block, Bullets, Document, Heading, Paragraph, Table
from dtr.report.words import visible

_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "λ": "lambda", "π": "pi"}
_MATHS = {"×": "times", "≤": "le", "≥": "ge", "±": "pm", **_GREEK}
_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: f"$\\{name}$" for mark, name in _MATHS.items()}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # These would be read as options of \\ or \item.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        "−": "$-$",
    }
)
_SECTIONS = ("section", "subsection", "subsubsection")
_LONG_CELL, _LINE = 24, 80  # in characters of a table's small type


def draw(document: Document) -> str:
    return "\n\n".join(map(_block, document.everything())) + "\n"


def _escape(text: str) -> str:
    escaped = " ".join(visible(text).split()).translate(_ESCAPES).replace("--", "-{}-")
    return re.sub(r"(?<![^ (])-(?= ?\d)", "$-$", re.sub(r'(?<![^ (])"', "``", escaped))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"\\{_SECTIONS[block.level]}*{{{_escape(block.text)}}}"
        case Paragraph():
            weight = r"\bfseries " if block.tone == "strong" else ""
            return f"\\noindent{{{weight}{_escape(block.text)}}}"
        case Bullets():
            return _environment("itemize", (f"\\item {_escape(item)}" for item in block.items))
        case Table():
            return _table(block)
        case Outline():
            return _environment("flushleft", _indented(block))


def _environment(name: str, lines: Iterable[str], arguments: str = "") -> str:
    return "\n".join([f"\\begin{{{name}}}{arguments}", *lines, f"\\end{{{name}}}"])


def _indented(outline: Outline, depth: int = 0) -> Iterator[str]:
    """Lists nest only four deep in LaTeX, and trees go deeper."""
    yield f"\\hangindent={depth + 2}em\\hspace*{{{depth}em}}{_escape(outline.text)}\\par"
    for child in outline.children:
        yield from _indented(child, depth + 1)


def _cell(text: str, wrapped: bool) -> str:
    """A wrapped cell is ragged on the right, and may also break inside a long name."""
    if not wrapped:
        return _escape(text)
    return r"\rightskip=0pt plus 1fil\relax " + re.sub(
        r"[:/](?=\w)", r"\g<0>\\allowbreak{}", _escape(text)
    )


def _table(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    spare = _LINE - sum(widths) - 3 * len(widths)
    long = [
        spare < 0 and w > _LONG_CELL and not n for w, n in zip(widths, table.numeric, strict=True)
    ]
    room = spare + sum(compress(widths, long))
    wrapped = f"p{{{max(room / _LINE / max(sum(long), 1), 0.2):.2f}\\linewidth}}"
    kinds = ("r" if n else wrapped if w else "l" for n, w in zip(table.numeric, long, strict=True))
    head, *body = (
        " & ".join(map(_cell, row, long)) + r" \\" for row in (table.header, *table.rows)
    )
    lines = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    parts = [
        r"\centering\small",
        table.title and f"\\caption{{{_escape(table.title)}}}\\smallskip",
        _environment("tabular", lines, f"{{{''.join(kinds)}}}"),
        table.footnote and f"\\par\\smallskip\\footnotesize {_escape(table.footnote)}",
    ]
    return _environment("table", filter(None, parts), "[htbp]")
