"""Documents as HTML, through templates that escape everything that they are given."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from dtr.report.blocks import Document
from dtr.report.words import GLUE, glued, visible


def draw(document: Document) -> str:
    """A fragment with its own styles, for a notebook."""
    return render("fragment.html", blocks=document.everything())


def render(template: str, **content: Any) -> str:
    return _templates().get_template(template).render(content)


def _glued(text: str) -> str:
    """Browsers break a line after a hyphen, even before a no-break space; a minus holds."""
    return glued(text).replace(f" -{GLUE}", f" −{GLUE}").replace(GLUE, "\N{NO-BREAK SPACE}")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dtr.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["glued"] = _glued
    return environment
