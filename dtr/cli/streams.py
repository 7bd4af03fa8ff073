"""Results go to standard output or a file, and everything else to standard error."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from dtr.cli.options import Format, Showing

_STAND_INS = {"×": "*", "≤": "<=", "≥": ">=", "−": "-", "–": "-", "·": "*", "±": "+/-"}
_WIDEST = 100


def protect(out: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse now a file that could not, or must not, be written when the work is done."""
    from dtr.report.writing import require_writable

    if out is not None:
        require_writable(out, inputs)


def show(result: object, showing: Showing) -> None:
    from rich.console import Console

    from dtr.report import export
    from dtr.report.describing import describe
    from dtr.report.drawing import console

    document, format, out = describe(result), showing.format_or(Format.text), showing.destination
    if showing.table is not None:
        document = document.only(showing.table)
    if format != Format.text or out is not None:
        deliver(export(document, format.value).encode(), out)
        for note in (*document.warnings, *document.notes) if format == Format.csv else ():
            tell(f"Note: {note}")
        return
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else 80
    terminal = Console(width=width)
    if terminal.is_terminal and not os.environ.get("NO_COLOR"):
        with terminal.capture() as captured:
            terminal.print(console.draw(document))
        text = captured.get()
    else:
        text = console.text(document, width, terminal.encoding)
    deliver(_encoded(text, sys.stdout), None)


def deliver(content: bytes, out: Path | None) -> None:
    from dtr.report.writing import write

    if out is not None:
        write(out, content)
        tell(f"Wrote {out}")
        return
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Otherwise Python would try the same write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def tell(message: str) -> None:
    """One message on standard error. It is wrapped for a reader, and left whole for a program."""
    from dtr.report.words import visible

    text = visible(message)
    if sys.stderr.isatty():
        width = min(shutil.get_terminal_size().columns, _WIDEST)
        text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
    sys.stderr.buffer.write(_encoded(text + "\n", sys.stderr))
    sys.stderr.buffer.flush()


def _encoded(text: str, stream: TextIO) -> bytes:
    """What the console's encoding lacks is spelt in ASCII: signs by sense, the rest by code."""
    lacking = {m: s for m, s in _STAND_INS.items() if not m.encode(stream.encoding, "ignore")}
    return text.translate(str.maketrans(lacking)).encode(stream.encoding, "backslashreplace")
