"""Survival under each of several regimes."""

from collections.abc import Mapping
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dtr.errors import SettingError
from dtr.inference.curves import SurvivalCurve
from dtr.report.plot.style import COLOURS, INK, MARKERS, canvas, label, require, styled

MOST_BANDS = 3


@styled
def survival(curves: SurvivalCurve | Mapping[str, SurvivalCurve]) -> Figure:
    """One curve, or several by name, with pointwise 95% bands; past three, only the first's."""
    named = curves if isinstance(curves, Mapping) else {"": curves}
    if not named:
        raise SettingError("There is no curve to draw. Give the result of dtr.survival_curve.")
    colours = COLOURS if len(named) <= MOST_BANDS else (INK, *COLOURS)
    figure = canvas(3.4)
    lines: list[Line2D] = []
    axes = figure.add_subplot()
    for curve, colour, marker in zip(named.values(), cycle(colours), cycle(MARKERS)):
        require(curve, SurvivalCurve, "dtr.survival_curve")
        frame, times = curve.to_frame(), [0, *curve.times]
        value, low, high = ([1, *frame[column]] for column in ("value", "low", "high"))
        if len(named) <= MOST_BANDS or not lines:
            axes.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
        lines += axes.plot(times, value, color=colour, marker=marker, markersize=3, linewidth=1.3)
        axes.set_xlabel(label(curve.time_name))
    axes.set(xlim=(0, None), ylim=(max(axes.get_ylim()[0], 0), None), ylabel="Survival probability")
    axes.grid(axis="y", color="#eeeeee")
    axes.set_axisbelow(True)
    if isinstance(curves, Mapping):
        figure.legend(lines, [label(name, 30) for name in named], loc="outside right center")
    return figure
