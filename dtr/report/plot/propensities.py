"""Overlap: the chance of each option, among those who received it and those who did not."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dtr.data.study import Study
from dtr.errors import SettingError
from dtr.inference import diagnostics
from dtr.inference.diagnostics import Check
from dtr.learning.entry import require_study
from dtr.report.plot.style import (
    GREY,
    INK,
    colour,
    key,
    label,
    option_name,
    panels,
    require,
    styled,
    swatch,
)

BIN = 0.025


@styled
def overlap(study: Study, checked: Check | None = None) -> Figure:
    """Mirrored histograms of the probabilities in `checked`, by default `dtr.check(study)`.

    A stage with two options needs one panel; otherwise each option has its own.
    """
    require_study(study)
    checked = diagnostics.check(study) if checked is None else checked
    require(checked, Check, "dtr.check")
    if [p.shape for p in checked.propensities] != [data.open.shape for data in study.decisions]:
        raise SettingError("These checks are of another study. Give dtr.check(study).")
    shown = [
        (data, chances[:, j], j)
        for data, chances in zip(study.decisions, checked.propensities, strict=True)
        for j in data.treatment.order[data.n_options == 2 :]
    ]
    figure, grid = panels(len(shown), 2.9)
    edges = np.arange(-BIN / 2, 1 + BIN, BIN)
    for axes, (data, chances, j) in zip(grid, shown, strict=True):
        treatment, got = data.treatment, data.received == j
        other = treatment.order[0] if data.n_options == 2 else None
        names = [option_name(treatment, i) if i is not None else "another" for i in (j, other)]
        colours = [colour(treatment, j), GREY if other is None else colour(treatment, other)]
        for side, rows, shade in zip((1, -1), (got, ~got & data.open[:, j]), colours, strict=True):
            axes.stairs(side * np.histogram(chances[rows], edges)[0], edges, fill=True, color=shade)
        axes.axhline(0, color=INK, linewidth=0.7)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_formatter(lambda count, _: f"{abs(count):,.0f}")
        source = "Estimated" if data.known is None else "Declared"
        axes.set(xlim=(edges[0], edges[-1]), ylabel="Patients", title=label(data.name, 30))
        axes.set_xlabel(label(f"{source} probability of {names[0]}"))
        key(axes, list(map(swatch, colours)), [f"received {name}" for name in names])
    return figure
