"""The commands that come before an analysis."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dtr.cli.options import Output, Reading
from dtr.cli.settings import pairs
from dtr.cli.streams import protect, show, tell


def init(
    data: Annotated[Path, Argument(metavar="DATA", help="A table with a row for each patient.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="Default: study.toml beside the data."),
    ] = None,
    read: Reading = None,
) -> None:
    """Write a commented study file for a table, to edit.

    An existing file is never replaced.
    """
    from dtr.files.template import write_template

    path = write_template(data, out, **dict(pairs(read, "--read")))
    tell(f"Wrote {path}. Edit it, then run: dtr check {path}")


def plugins(
    output: Output,
    name: Annotated[str | None, Argument(help="A part to explain, such as c-learning.")] = None,
    settings: Annotated[bool, Option("--settings", help="List every part's settings.")] = False,
) -> None:
    """List the installed parts, or one's help and settings.

    A plugin that could not be loaded is listed with the reason.
    """
    from dtr.report.describing import parts

    protect(output.out)
    if name is not None:
        show(parts.explained(name), output)
    else:
        show(parts.reference() if settings else parts.overview(), output)
