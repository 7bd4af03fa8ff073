"""The treatments that patients received, as ribbons from each stage to the next."""

import attrs
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dtr.data.assembly import FATES
from dtr.data.study import Study
from dtr.learning.entry import require_study
from dtr.numerics.arrays import Floats, Ints
from dtr.report.plot.style import GREY, WIDTH, canvas, colour, label, option_name, styled

_BAR, _SPACE = 0.035, 0.05
_MOST_COUNTS = 12


@attrs.frozen(eq=False)
class _Step:
    """Where each patient stands at one point: a position in `names`."""

    title: str
    states: Ints
    names: list[str]
    colours: list[str]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.states, minlength=len(self.names))

    @property
    def tops(self) -> Floats:
        """Each state's upper edge, in patients, with the column centred on zero."""
        sizes = self.counts + (self.counts > 0) * _SPACE * len(self.states)
        return np.asarray(np.cumsum(sizes) - sizes - sizes.sum() / 2)


@styled
def paths(study: Study) -> Figure:
    """How many patients went from each treatment to each of the next, and who was lost."""
    require_study(study)
    steps = _steps(study)
    most = max(np.count_nonzero(step.counts) for step in steps)
    figure = canvas(
        max(3.0, 0.45 * most + 0.6), max(WIDTH * min(1, len(steps) / 3), 1.1 * len(steps))
    )
    axes, roomy = figure.add_subplot(), len(steps) <= 5
    for x, step in enumerate(steps):
        if x:
            _ribbons(axes, x, steps[x - 1], step, roomy)
        for j in np.flatnonzero(step.counts):
            count, top = step.counts[j], step.tops[j]
            side, gap = 1 if x else -1, " " if roomy and count < len(study) / 12 else "\n"
            axes.bar(x, count, 2 * _BAR, top, color=step.colours[j])
            axes.annotate(
                f"{label(step.names[j], 22)}{gap}(n = {count:,})",
                (x + side * _BAR, top + count / 2),
                (4 * side, 0),
                ha="left" if x else "right",
                textcoords="offset points",
                va="center",
            )
    axes.set_xticks(range(len(steps)), [label(step.title, 16) for step in steps], weight="bold")
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelleft=False)
    axes.spines[:].set_visible(False)
    axes.set_xlim(-2 * _BAR, len(steps) - 1 + 2 * _BAR)
    axes.use_sticky_edges = False
    axes.margins(y=0.03)
    axes.invert_yaxis()
    return figure


def _steps(study: Study) -> list[_Step]:
    steps = [_Step("", np.zeros(len(study), np.intp), ["all"], [GREY])]
    for data, fates in zip(study.decisions, study.fates, strict=True):
        treatment = data.treatment
        states = data.n_options + fates.astype(np.intp)
        states[data.rows] = np.argsort(treatment.order)[data.received]
        names = [option_name(treatment, j) for j in treatment.order] + list(FATES)
        colours = [colour(treatment, j) for j in treatment.order] + [GREY] * len(FATES)
        steps.append(_Step(data.name, states, names, colours))
    if (lost := np.isnan(study.final)).any():
        names = ["known", "lost or censored"]
        steps.append(_Step("outcome", lost.astype(np.intp), names, [GREY] * 2))
    return steps


def _ribbons(axes: Axes, x: int, before: _Step, after: _Step, counted: bool) -> None:
    along = np.linspace(0, 1, 40)
    xs, bend = x - 1 + _BAR + along * (1 - 2 * _BAR), along**2 * (3 - 2 * along)
    leaving, arriving = before.tops, after.tops
    pairs, counts = np.unique(before.states * len(after.names) + after.states, return_counts=True)
    for pair, count in zip(pairs, counts, strict=True):
        source, target = divmod(pair, len(after.names))
        upper = leaving[source] + bend * (arriving[target] - leaving[source])
        shade = after.colours[target] if x == 1 else before.colours[source]
        axes.fill_between(xs, upper, upper + count, color=shade, alpha=0.25, linewidth=0)
        if counted and x > 1 and len(counts) <= _MOST_COUNTS and count > len(before.states) / 25:
            middle = arriving[target] + count / 2
            axes.text(xs[-2], middle, f"{count:,}", ha="right", va="center", fontsize=7)
        leaving[source] += count
        arriving[target] += count
