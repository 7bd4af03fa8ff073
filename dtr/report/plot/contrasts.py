"""The weighted classification data that each stage's rule was fitted to."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from dtr.data.features import Column, Features
from dtr.data.stage import as_names
from dtr.errors import SettingError, suggest
from dtr.interfaces.method import LearntPolicy
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Rule
from dtr.numerics.arrays import Floats, best_open
from dtr.report.plot import style
from dtr.report.plot.style import MARKERS, colour, label, option_name, styled

_MOST_POINTS, _GRID = 2_500, 300


@styled
def classification(
    policy: LearntPolicy, stage: str | None = None, columns: str | Sequence[str] = ()
) -> Figure:
    """A mark for each patient: its colour is their best-scoring option, and its area their weight.

    The weight is that option's lead over the next (Zhang and Zhang 2018, Figures s1 and s2). The
    axes are `columns`, by default the one or two that matter most to the rule; with one, the other
    axis is the contrast. If the rule uses no other column, its decisions shade the background.
    """
    style.require(policy, LearntPolicy, "dtr.learn")
    if not policy.problems:
        raise SettingError(
            f"This {policy.method.name} policy holds no classification data: its method has none, "
            "or it was loaded from a file. Learn one with a method such as c-learning."
        )
    stages = range(len(policy.rules)) if stage is None else [policy.schema.position(stage)]
    figure, grid = style.panels(len(stages), 3.7)
    for axes, k in zip(grid, stages, strict=True):
        problem, rule = policy.problems[k], policy.rules[k]
        rows = np.flatnonzero((problem.open.sum(axis=1) > 1) & (problem.weights > 0))
        sample = problem.take(np.random.default_rng(0).permutation(rows)[:_MOST_POINTS])
        shown = _named(problem, as_names(columns)) or _influential(sample, rule)
        sample = sample.take(
            np.flatnonzero(~np.isnan(sample.features.values[:, shown]).any(axis=1))
        )
        count = f"{len(sample):,} of " * (len(sample) < len(problem)) + f"{len(problem):,} patients"
        axes.set_title(label(f"{policy.schema.names[k]} ({count})", 22 if len(grid) > 2 else 36))
        if len(sample):
            _panel(axes, sample, rule, shown)
    return figure


def _named(problem: DecisionProblem, columns: Sequence[str]) -> list[int]:
    names = problem.features.names
    if len(columns) > 2:
        raise SettingError("`columns` names one or two columns, for the axes.")
    for name in columns:
        if name not in names:
            where = f"The rule for {problem.treatment.name!r} sees no column {name!r}."
            raise SettingError(f"{where} {suggest(name, names)}")
    return [names.index(name) for name in columns]


def _influential(problem: DecisionProblem, rule: Rule) -> list[int]:
    """The two columns whose shuffling changes most decisions, or a number if the rule uses none."""
    features = problem.features
    if not rule.uses:
        variety = [len(np.unique(cells[~np.isnan(cells)])) for cells in features.values.T]
        return [int(np.argmax(np.minimum(variety, 20)))] if variety else []
    chosen = rule.choose(features, problem.open)

    def unchanged(j: int) -> int:
        values = features.values.copy()
        values[:, j] = values[::-1, j]
        return int((rule.choose(Features(values, features.columns), problem.open) == chosen).sum())

    return sorted(rule.uses, key=unchanged)[:2]


def _panel(axes: Axes, problem: DecisionProblem, rule: Rule, shown: list[int]) -> None:
    treatment, features = problem.treatment, problem.features
    best = best_open(problem.scores, problem.open)
    ranked = np.sort(np.where(problem.open, problem.scores, -np.inf), axis=1)
    lead = ranked[:, -1] - ranked[:, -2]
    places = [
        _place(axis, features.columns[j], features.values[:, j])
        for axis, j in zip((axes.xaxis, axes.yaxis), shown, strict=False)
    ] or [_place(axes.xaxis, Column.of("", ["everyone"]), np.zeros(len(problem)))]
    if len(places) == 1 and problem.n_options == 2:
        second = treatment.order[1]
        places.append(np.where(best == second, lead, -lead))
        axes.set_ylabel(label(f"Contrast in favour of {option_name(treatment, second)}", 40))
    elif len(places) == 1:
        places.append(lead)
        axes.set_ylabel("Lead of the best-scoring option")
    weight = lead * problem.weights
    # A few huge weights must not shrink all the others to nothing.
    area = 1.5 + 45 * min(1, 400 / len(weight)) ** 0.7 * weight / (np.quantile(weight, 0.98) or 1)
    marks = []
    for place, j in enumerate(treatment.order):
        shade, marker, own = colour(treatment, j), MARKERS[place % len(MARKERS)], best == j
        x, y = places[0][own], places[1][own]
        axes.scatter(x, y, area[own].clip(max=300), shade, marker=marker, alpha=0.6, linewidths=0)
        marks.append(style.swatch(shade, marker))
    if shaded := set(rule.uses) <= set(shown):
        _shade(axes, problem, rule, shown)
    title = "Marks: best score" + "; shade: rule" * shaded
    style.key(axes, marks, [option_name(treatment, j) for j in treatment.order], title)


def _place(axis: Axis, column: Column, cells: Floats) -> Floats:
    """Positions along an axis. Categories, and numbers with few values, are spread out a little."""
    axis.set_label_text(label(column.name))
    across = isinstance(axis, XAxis)
    noise: Floats = np.random.default_rng(int(across)).uniform(-0.3, 0.3, len(cells))
    if column.levels is not None:
        names = [label(column.labels[j], 12) for j in column.order]
        axis.set_ticks(range(len(names)), names)
        if across and sum(map(len, names)) > 32:
            axis.set_tick_params(rotation=45)
        return np.argsort(column.order)[cells.astype(np.intp)] + noise
    if 1 < len(distinct := np.unique(cells)) <= 6:
        axis.set_ticks(distinct)
        return cells + noise * float(np.diff(distinct).min())
    return cells


def _shade(axes: Axes, problem: DecisionProblem, rule: Rule, shown: list[int]) -> None:
    """The rule's decision, with every option open, at each point of the panel."""
    limits, features = (axes.get_xlim(), axes.get_ylim()), problem.features
    grid = np.meshgrid(*(np.linspace(*ends, _GRID) for ends in limits))
    values = np.full((len(features.columns), _GRID**2), np.nan)
    for j, along in zip(shown, grid, strict=False):
        column, distinct = features.columns[j], np.unique(features.values[:, j])
        values[j] = along.ravel()
        if column.levels is not None:
            values[j] = np.take(column.order, values[j].round().astype(np.intp), mode="clip")
        elif len(distinct) <= 6:
            values[j] = distinct[np.abs(values[j][:, None] - distinct).argmin(axis=1)]
    chosen = rule.decide(Features(values.T, features.columns)).reshape(_GRID, _GRID)
    options = range(problem.n_options)
    tints = ListedColormap([style.tint(colour(problem.treatment, j), 0.16) for j in options])
    extent = (*limits[0], *limits[1])
    axes.imshow(tints(chosen), extent=extent, origin="lower", aspect="auto", zorder=0)
