"""Rules and treatment hierarchies as trees that grow from left to right."""

import re
from collections.abc import Iterable, Iterator

import attrs
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.textpath import text_to_path

from dtr.data.features import Column
from dtr.errors import LimitError, SettingError
from dtr.interfaces.method import LearntPolicy
from dtr.interfaces.rule import Outline
from dtr.report.describing.policies import outlines, shares
from dtr.report.plot.style import GREY, Plot, colour, label, option_name, require, styled, tint
from dtr.report.words import GLUE, counted, glued

# Sizes are in points.
_LINE, _PAD, _GAP, _STEP, _MARGIN = 10.8, 5.0, 7.0, 18.0, 8.0
_TALLEST = 10_000
_CLAUSE = re.compile(r"(.*?): (give .*?)(?: \(([\d,]+ patients?)\))?")


@attrs.frozen(eq=False)
class _Box:
    """`colour` marks a box that stands for one treatment."""

    lines: list[str]
    children: "list[_Box]" = attrs.Factory(list)
    colour: str | None = None

    @property
    def width(self) -> float:
        font = FontProperties()
        sizes = (text_to_path.get_text_width_height_descent(s, font, False) for s in self.lines)
        return max((size[0] for size in sizes), default=0) * 1.05 + 2 * _PAD

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + 2 * _PAD

    @property
    def span(self) -> float:
        """The height of this box's branch."""
        return max(self.height + _GAP, sum(child.span for child in self.children))

    def below(self, depth: int = 0) -> "Iterator[tuple[int, _Box]]":
        """This box and all under it, each with its column. Treatments count as one column, -1."""
        yield -1 if self.colour else depth, self
        for child in self.children:
            yield from child.below(depth + 1)


@styled
def rule(policy: LearntPolicy, stage: str | None = None) -> Figure:
    """One stage's rule or, by default, every stage's. It says all that the printed rule says."""
    require(policy, LearntPolicy, "dtr.learn")
    stages = range(len(policy.rules)) if stage is None else [policy.schema.position(stage)]
    trees = []
    for k in stages:
        whole = outlines(policy)[k]
        own, *restrictions = whole.children
        remarks = [line.text for line in restrictions]
        root = _grown(own, policy.schema.stages[k].treatment, remarks)
        if _clauses(own) and not _CLAUSE.fullmatch(own.text):
            remarks.insert(0, own.text)
            root = _Box([counted(sum(policy.counts[k]), "patient")], root.children)
        trees.append((whole.text, root, remarks))
    return _figure(trees)


@styled
def hierarchy(policy: LearntPolicy) -> Figure:
    """How many patients the policy sends to each node, at each stage that has a hierarchy."""
    require(policy, LearntPolicy, "dtr.learn")

    def grown(node: Outline, treatment: Column) -> _Box:
        name, _, count = node.text.rpartition(": ")
        lines, options = [*_lines(name), count], _options(treatment, "")
        if node.children or name not in options:
            return _Box(lines, [grown(child, treatment) for child in node.children])
        j = options[name]
        return _Box([*_lines(option_name(treatment, j)), lines[-1]], [], colour(treatment, j))

    trees: list[tuple[str, _Box, list[str]]] = [
        (f"Recommended at {stage.name}", grown(tree, stage.treatment), [])
        for k, stage in enumerate(policy.schema.stages)
        if (tree := shares(policy, k)) is not None
    ]
    if not trees:
        raise SettingError("No stage of this policy has a dtr.Hierarchy as its `options`.")
    return _figure(trees)


def branches(policy: LearntPolicy) -> bool:
    """Whether some rule is a tree or a list of conditions, and so gains from being drawn."""
    return any(_clauses(outline) > 1 for outline in outlines(policy))


def _clauses(outline: Outline) -> int:
    return bool(_CLAUSE.fullmatch(outline.text)) + sum(map(_clauses, outline.children))


def _options(treatment: Column, verb: str) -> dict[str, int]:
    return {f"{verb}{name}": j for j, name in enumerate(treatment.labels)}


def _lines(text: str, width: int = 32) -> list[str]:
    wrapped = label(
        glued(text).replace(f"{GLUE}<={GLUE}", f"{GLUE}≤{GLUE}"), width if len(text) < 100 else 80
    )
    return wrapped.replace(GLUE, " ").split("\n")


def _grown(outline: Outline, treatment: Column, remarks: list[str]) -> _Box:
    """A clause becomes a condition and its treatment; asides beside clauses join the `remarks`."""
    if not outline.children and (clause := _CLAUSE.fullmatch(outline.text)):
        condition, action, patients = clause.groups()
        shade = None
        first, *fallback = re.split(r"(?= \(if it is not open: |, or if that is not open )", action)
        if (j := _options(treatment, "give ").get(first)) is not None:
            action = f"give {option_name(treatment, j)}{''.join(fallback)}"
            shade = colour(treatment, j)
        leaf = _Box([*_lines(action), *filter(None, [patients])], [], shade)
        return leaf if condition == "everyone" else _Box(_lines(condition), [leaf])
    if (j := _options(treatment, "give everyone ").get(outline.text)) is not None:
        return _Box(_lines(f"give everyone {option_name(treatment, j)}"), [], colour(treatment, j))
    children = list(outline.children)
    if _clauses(outline):
        asides = [child for child in children if not (child.children or _clauses(child))]
        remarks += [aside.text for aside in asides if aside.text not in remarks]
        children = [child for child in children if child not in asides]
    below = [_grown(child, treatment, remarks) for child in children]
    return _Box(_lines(outline.text.removesuffix(":")), below)


def _figure(trees: Iterable[tuple[str, _Box, list[str]]]) -> Figure:
    """Trees one above the other, each with its heading and remarks, on a page that just fits."""
    figure = Plot(dpi=150, facecolor="white")
    axes = figure.add_axes((0, 0, 1, 1))
    top, right = _MARGIN, 0.0
    for title, root, remarks in trees:
        if top + root.span > _TALLEST:
            raise LimitError("These rules are too long to draw. Print them, or draw one `stage`.")
        heading = _Box(_lines(title, 70))
        footer = _Box([line for remark in remarks for line in _lines(remark, 80)])
        axes.text(_MARGIN, top, "\n".join(heading.lines), weight="bold", va="top")
        top += heading.height - _PAD
        edges = _draw(axes, root, _MARGIN, top, _widths(root))
        right = max(right, 1.2 * heading.width, footer.width, *edges)
        top += root.span + _PAD / 2
        axes.text(_MARGIN, top, "\n".join(footer.lines), color=GREY, va="top", linespacing=1.25)
        top += footer.height + _PAD * bool(remarks)
    figure.set_size_inches((right + _MARGIN) / 72, top / 72)
    axes.set(xlim=(0, right + _MARGIN), ylim=(top, 0))
    axes.set_axis_off()
    return figure


def _widths(root: _Box) -> dict[_Box, float]:
    """The forks of a column are equally wide, and so are the treatments."""
    aligned = [(column, box) for column, box in root.below() if box.children or box.colour]
    widest: dict[int, float] = {}
    for column, box in aligned:
        widest[column] = max(widest.get(column, 0), box.width)
    return {box: widest[column] for column, box in aligned}


def _draw(
    axes: Axes, box: _Box, left: float, top: float, widths: dict[_Box, float]
) -> Iterator[float]:
    """Draw a branch, and give its boxes' right edges."""
    middle, width = top + box.span / 2, widths.get(box) or box.width
    frame = FancyBboxPatch(
        (left, middle - box.height / 2),
        width,
        box.height,
        "round,pad=0,rounding_size=3",
        facecolor=tint(box.colour) if box.colour else "white",
        edgecolor=box.colour or GREY,
        linewidth=0.8,
    )
    axes.add_patch(frame)
    axes.text(left + _PAD, middle, "\n".join(box.lines), va="center", linespacing=1.25)
    yield (right := left + width)
    top = middle - sum(child.span for child in box.children) / 2
    for child in box.children:
        bend, level = right + _STEP / 2, top + child.span / 2
        xs, ys = [right, bend, bend, right + _STEP], [middle, middle, level, level]
        axes.plot(xs, ys, color=GREY, linewidth=0.8, zorder=0)
        yield from _draw(axes, child, right + _STEP, top, widths)
        top += child.span
