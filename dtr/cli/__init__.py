"""The command line: arguments in, one library call, report out.

Nothing that is loaded here imports numpy or pandas, so that `dtr --help` starts at once.
"""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from dtr.cli import analyses, policies, preparing
from dtr.cli.options import flattened
from dtr.cli.streams import tell
from dtr.errors import DTRError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Rich tracebacks can show local variables, which hold patients' data.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    preparing.init,
    analyses.check,
    analyses.compare,
    analyses.regimes,
    analyses.evaluate,
    policies.learn,
    policies.recommend,
    analyses.coefficients,
    analyses.gains,
    analyses.report,
    analyses.simulate,
    preparing.plugins,
):
    app.command()(flattened(_command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"dtr {version('dtrkit')}")
        raise typer.Exit


@app.callback()
def _dtr(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn, evaluate and compare dynamic treatment regimes.

    Start with `dtr init DATA`, edit the study file that it writes, then run `dtr compare` on it.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 2 after a user's mistake, which gets no traceback."""
    try:
        app(arguments, prog_name="dtr")
    except (DTRError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(2)
