"""What types cannot say about a loaded policy: that its positions are in range and its trees end.

The checksum catches accidents. These checks are for a file that was edited and signed again.
"""

from functools import singledispatch

import numpy as np

from dtr.data.features import Column, Features
from dtr.data.fingerprints import Fingerprints
from dtr.data.hierarchy import Hierarchy
from dtr.data.long import Visits
from dtr.data.schema import Schema, StageSchema
from dtr.errors import DTRError
from dtr.formulas.expressions import Expression
from dtr.interfaces.method import LearntPolicy
from dtr.interfaces.rule import Rule
from dtr.numerics.forest import Forest

_TRIAL_ROWS = 64
_HIGHEST_DEGREE = 100


@singledispatch
def check(value: object) -> None:
    """Raise a built-in error unless the object is consistent. Its fields have passed already."""


@check.register
def _column(column: Column) -> None:
    _require(sorted(column.order) == list(range(len(column.labels))), "a column's order")


@check.register
def _hierarchy(tree: Hierarchy) -> None:
    above = all(0 <= parent < max(node, 1) for node, parent in enumerate(tree.parents))
    _require(above and len(tree.parents) == len(tree.names) > 0, "a hierarchy")


@check.register
def _forest(forest: Forest) -> None:
    nodes, inner = np.arange(len(forest.values)), forest.left >= 0
    arrays = (forest.column, forest.threshold, forest.left, forest.right)
    _require(all(array.shape == nodes.shape for array in arrays), "a forest's size")
    # Children come after their parent, so every descent ends.
    for children in (forest.left, forest.right):
        _require(((children > nodes) & (children < len(nodes)))[inner].all(), "a forest's branches")
    _require(len(forest.roots) > 0 and np.isin(forest.roots, nodes).all(), "a forest's roots")
    _require((forest.column[inner] >= 0).all(), "a forest's columns")


@check.register
def _expression(expression: Expression) -> None:
    if expression.kind == "spline":
        _require(0 <= expression.numbers[1] <= _HIGHEST_DEGREE, "a spline's degree")
        _require(len(expression.numbers) < 5_000, "a spline's knots")


@check.register
def _fingerprints(prints: Fingerprints) -> None:
    shaped = prints.hashes.ndim == 2 and len(prints.hashes) == 3 and prints.hashes.size > 0
    _require(shaped and 0 < prints.bits <= 64, "the fingerprints")


@check.register
def _visits(visits: Visits) -> None:
    _require(len(visits.labels) > 0, "the list of visits")


@check.register
def _stage(stage: StageSchema) -> None:
    options = [j for menu in stage.menus for j in menu.options]
    options += [exclusion.option for exclusion in stage.exclusions]
    _require(stage.menus and _within(options, len(stage.treatment.labels)), "a stage's options")
    _require(_within([*stage.tailoring, *stage.uses], len(stage.columns)), "a stage's columns")
    if stage.hierarchy is not None:
        stage.hierarchy.membership(stage.treatment.labels)


@check.register
def _schema(schema: Schema) -> None:
    _require(schema.stages and schema.better in ("higher", "lower"), "the study's description")
    _require(not schema.visits or len(schema.visits.labels) == len(schema.stages), "the visits")
    for k, stage in enumerate(schema.stages):
        later = {name for s in schema.stages[k:] for name in (s.name, s.reward)}
        _require(later.isdisjoint(c.name for c in stage.columns), "the order of the stages")


@check.register
def _policy(policy: LearntPolicy) -> None:
    for stage, rule, counts in zip(policy.schema.stages, policy.rules, policy.counts, strict=True):
        _require(rule.n_options == len(counts) == len(stage.treatment.labels), "a rule's options")
        _require(_within(list(rule.uses), len(stage.tailoring)), "a rule's columns")
        policy.outline(stage.name)
        _try_out(stage, rule)


def _try_out(stage: StageSchema, rule: Rule) -> None:
    """Any plugin's rule is checked by using it, on made-up patients with each option open."""
    rng, count = np.random.default_rng(0), rule.n_options
    for blank in (True, False):
        values = np.full((_TRIAL_ROWS, len(stage.columns)), np.nan)
        for j, column in enumerate(() if blank else stage.columns):
            sizes = rng.normal(size=_TRIAL_ROWS) * 10.0 ** rng.integers(-1, 4, _TRIAL_ROWS)
            values[:, j] = (
                rng.integers(len(column.labels), size=_TRIAL_ROWS) if column.labels else sizes
            )
        history = Features(values, stage.columns)
        alone = np.eye(count, dtype=bool)[np.arange(_TRIAL_ROWS) % count]
        with np.errstate(all="ignore"):
            stage.eligible.holds(history)
            stage.narrowed(stage.open(history), history)
            for open in (np.ones_like(alone), alone):
                try:
                    chosen = rule.choose(history.select(stage.tailoring), open)
                except DTRError:
                    # A rule may rightly refuse a made-up patient, say for a negative logarithm.
                    continue
                _require(chosen.shape == (_TRIAL_ROWS,), "a rule's decisions")
                _require(open[np.arange(_TRIAL_ROWS), chosen].all(), "a rule's decisions")


def _within(positions: list[int], count: int) -> bool:
    return all(0 <= j < count for j in positions)


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot be right")
