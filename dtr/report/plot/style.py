"""The look that all figures share."""

import io
import textwrap
from collections.abc import Callable, Sequence
from contextlib import ContextDecorator
from typing import Any, TypeVar, cast

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dtr.data.features import Column
from dtr.errors import SettingError
from dtr.report.words import visible

WIDTH = 7.2
INK, GREY = "#222222", "#777777"
# Okabe and Ito's colours, then Tol's muted ones: both suit colour-blind readers.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#117733"),
)
MARKERS = "o^sDvP"

_Drawing = TypeVar("_Drawing", bound=Callable[..., Figure])
_SETTINGS: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": True,
    "text.usetex": False,
}


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=200)
        return file.getvalue(), {"width": round(100 * self.get_figwidth())}


def styled(plot: _Drawing) -> _Drawing:
    """Decorates a plot function; the user's own settings come back when it returns."""
    return cast(ContextDecorator, mpl.rc_context(_SETTINGS))(plot)


def canvas(height: float, width: float = WIDTH) -> Plot:
    return Plot(figsize=(width, height), dpi=150, layout="constrained", facecolor="white")


def panels(count: int, height: float) -> tuple[Plot, list[Axes]]:
    across = 2 if count == 4 else min(count, 3)
    down = -(-count // across)
    figure = canvas(height * down, WIDTH if across > 1 else 0.7 * WIDTH)
    cells = figure.subfigures(down, across, squeeze=False)
    return figure, [cell.add_subplot() for cell in cells.ravel()[:count]]


def label(text: object, width: int = 1000) -> str:
    """A user's text, wrapped, and with dollar signs that do not start mathematics."""
    return textwrap.fill(visible(text), width, break_on_hyphens=False).replace("$", r"\$")


def option_name(treatment: Column, option: int) -> str:
    """A bare number would be taken for a count or a dose."""
    name = treatment.labels[option]
    return name if isinstance(name, str) else f"{treatment.name} = {name}"


def colour(treatment: Column, option: int) -> str:
    """An option has the same colour in every figure."""
    return COLOURS[treatment.order.index(option) % len(COLOURS)]


def tint(colour: str, strength: float = 0.2) -> str:
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def key(axes: Axes, marks: Sequence[Any], names: Sequence[str], title: str = "") -> None:
    """A legend under one of the `panels`, where it covers no data."""
    panel = axes.figure
    letters = 11 * panel.bbox.width / panel.dpi
    panel.legend(
        marks,
        [label(name, int(letters)) for name in names],
        title=label(title, int(1.3 * letters)) or None,
        loc="outside lower center",
        ncols=max(1, int(letters) // (max(map(len, names)) + 4)),
        handletextpad=0.3,
        columnspacing=1.2,
    )


def swatch(colour: str, marker: str = "s") -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="")


def require(thing: object, kind: Any, maker: str) -> None:
    if not isinstance(thing, kind):
        raise SettingError(f"This plot takes the result of {maker}, not a {type(thing).__name__}.")
