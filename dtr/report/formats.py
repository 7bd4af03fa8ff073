"""Any result in any format."""

from collections.abc import Callable

from rich.console import RenderableType

from dtr.errors import SettingError, suggest
from dtr.report.blocks import Document
from dtr.report.describing import describe
from dtr.report.drawing import console, data, html, latex, markdown

_DRAWERS: dict[str, Callable[[Document], str]] = {
    "text": console.text,
    "csv": data.csv,
    "json": data.as_json,
    "markdown": markdown.draw,
    "latex": latex.draw,
    "html": html.draw,
}


def export(result: object, format: str = "text", table: str | None = None) -> str:
    """A result as "text", "markdown", "latex", "html", "json" or "csv".

    `table` names one of its tables, to be given alone. CSV holds one table: by default the first.
    """
    if format not in _DRAWERS:
        raise SettingError(f"There is no format {format!r}. {suggest(format, _DRAWERS)}")
    document = describe(result)
    return _DRAWERS[format](document if table is None else document.only(table))


def renderable(result: object) -> RenderableType:
    return console.draw(describe(result))


def as_text(result: object) -> str:
    return export(result).removesuffix("\n")


def as_html(result: object) -> str:
    return export(result, "html")
