"""Values and their intervals as a forest plot."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dtr.inference.comparison import Comparison
from dtr.inference.embedded import EmbeddedRegimes
from dtr.report.describing.comparisons import BASELINES
from dtr.report.numbers import decimals, number
from dtr.report.plot.style import COLOURS, GREY, canvas, label, require, styled
from dtr.report.words import favours, mean_of

_NAME_WIDTH = 26


@styled
def comparison(result: Comparison | EmbeddedRegimes) -> Figure:
    """Each policy's value and, for a comparison, its paired differences from the two baselines.

    Grey marks a baseline, or an embedded regime that is not among those that may be best. A hollow
    mark is an unreliable estimate.
    """
    require(result, Comparison | EmbeddedRegimes, "dtr.compare or dtr.embedded_regimes")
    frame = result.to_frame()
    if isinstance(result, Comparison):
        muted = frame.index.isin(BASELINES.values())
        gaps = {key: name for key, name in BASELINES.items() if frame[key].notna().any()}
    else:
        muted, gaps = ~frame["in_best_set"].to_numpy(), {}
    hollow = [n in result.estimates and not result.estimates[n].reliable for n in frame.index]
    names = [label(name, _NAME_WIDTH if gaps else 2 * _NAME_WIDTH) for name in frame.index]
    lines = max(2, *(name.count("\n") + 1 for name in names))
    figure = canvas(1.0 + len(frame) * (0.07 + 0.14 * lines))
    grid = figure.add_gridspec(1, 1 + len(gaps), wspace=0.08)
    [values, *others] = grid.subplots(sharey=True, squeeze=False)[0]

    _intervals(values, frame[["value", "se", "low", "high"]], muted, hollow)
    values.set_title("Value" if gaps else "")
    outcome = label(mean_of(result.outcome), 34 if gaps else 70)
    values.set_xlabel(f"{outcome}\n{result.better} is better; 95% intervals")
    values.set_yticks(range(len(frame)), names)
    values.set_ylim(len(frame) - 0.5, -0.8)
    for row in np.flatnonzero(frame["value"].isna()):
        across = values.get_yaxis_transform()
        values.text(0.5, row, "failed", transform=across, ha="center", va="center", color=GREY)
    for axes, (key, baseline) in zip(others, gaps.items(), strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle="--", zorder=0)
        ends = [key, f"{key}_se", f"{key}_joint_low", f"{key}_joint_high"]
        _intervals(axes, frame[ends], muted, hollow)
        axes.set_title(f"Minus {baseline}")
        side = favours(result.better).lower()
        axes.set_xlabel(f"{side} favours the policy\nsimultaneous 95% intervals")
    for axes in (values, *others):
        axes.xaxis.set_major_locator(
            MaxNLocator(4 if others else 9, steps=[1, 2, 5, 10], min_n_ticks=3)
        )
    if any(hollow):
        figure.supxlabel("A hollow mark is an unreliable estimate.", fontsize=8, color=GREY)
    return figure


def _intervals(axes: Axes, frame: pd.DataFrame, muted: np.ndarray, hollow: Sequence[bool]) -> None:
    """The frame's columns are the estimate, its standard error, and the interval's ends."""
    places = decimals(frame.iloc[:, 0], frame.iloc[:, 1])
    for row, (value, _, low, high) in enumerate(frame.to_numpy(dtype=float)):
        if np.isnan(value):
            continue
        colour = GREY if muted[row] else COLOURS[0]
        axes.plot([low, high], [row, row], color=colour, linewidth=1.5, solid_capstyle="butt")
        face = "white" if hollow[row] else colour
        axes.plot(value, row, "o", color=colour, markerfacecolor=face, markersize=5)
        axes.annotate(
            number(value, places).replace("-", "−"),
            (value, row),
            (0, 5),
            textcoords="offset points",
            ha="center",
            fontsize=7.5,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
            zorder=1,
        )
    axes.margins(x=0.08)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="#eeeeee")
    axes.set_axisbelow(True)
