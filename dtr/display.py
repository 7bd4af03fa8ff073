"""How results show themselves. The report layer does the drawing, and is imported on first use."""

from importlib import import_module
from typing import Any


class Displayed:
    """Prints with `print` and `rich.print`, and displays in a notebook."""

    def __rich__(self) -> Any:
        return import_module("dtr.report").renderable(self)

    def __str__(self) -> str:
        return str(import_module("dtr.report").as_text(self))

    def _repr_html_(self) -> str:
        return str(import_module("dtr.report").as_html(self))
