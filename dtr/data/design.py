"""Checking a stage's declared design against its data: eligibility, options and probabilities."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.conditions import Among, Group
from dtr.data.features import Column, Features
from dtr.data.hierarchy import Hierarchy
from dtr.data.labels import as_label, find_label
from dtr.data.schema import Menu
from dtr.data.stage import Stage
from dtr.data.table import MAX_LEVELS, Table
from dtr.errors import DataError, LimitError, listing, suggest
from dtr.numerics.arrays import Bools, Floats, Ints, pick

MAX_OPTIONS = 100
# Wide enough for thirds typed as 0.33, and for nothing that is really wrong.
_SUM_TOLERANCE = 0.0101


def eligibility(stage: Stage, history: Features) -> Group:
    conditions = []
    for name, wanted in (stage.eligible or {}).items():
        j = history.names.index(name)
        if callable(wanted) or isinstance(wanted, Mapping):
            raise DataError(
                f"`eligible` gives {name!r} a value or a list of values. For any other condition, "
                "add a column that says who meets it."
            )
        values = _several(wanted)
        conditions.append(Among(j, tuple(_code(value, history.columns[j]) for value in values)))
    group = Group(tuple(conditions))
    if not group.holds(history).any():
        raise DataError(
            f"Nobody is eligible for {stage.treatment!r}: no row has {group.text(history.columns)}."
            " Check the values in `eligible`."
        )
    return group


def read_treatment(table: Table, stage: Stage, faced: Bools) -> tuple[Floats, Column]:
    """Who received what, with NaN for those who did not face the decision or were lost."""
    name = stage.treatment
    codes, labels = table.labels(name, faced)
    if len(labels) > MAX_OPTIONS:
        raise LimitError(
            f"Treatment {name!r} has {len(labels):,} different values; the limit is {MAX_OPTIONS}. "
            "If it is a dose, group it into a few levels."
        )
    if len(labels) < 2:
        raise DataError(
            f"Treatment {name!r} has {f'only the option {labels[0]!r}' if labels else 'no value'} "
            "among eligible patients, so there is nothing to compare. Check the column and "
            "`eligible`, or drop the stage."
        )
    declared = stage.options.leaves if isinstance(stage.options, Hierarchy) else stage.options or ()
    matched = []
    for code, label in enumerate(labels if declared else ()):
        if isinstance(stage.options, Hierarchy):
            stage.options.leaf(label)
        matched.append(find_label(label, declared))
        if matched[-1] is None or matched[-1] in matched[:-1]:
            problem = f"Treatment {name!r} holds {label!r}, which is not among its `options`,"
            table.refuse(codes == code, problem, suggest(label, declared))
    unseen = [label for j, label in enumerate(declared) if j not in matched]
    return codes, table.categories(name, labels + unseen, declared)


def menus(stage: Stage, treatment: Column, history: Features, received: Ints) -> tuple[Menu, ...]:
    """The options open in each `options_by` group: those declared, or else those seen there."""
    if not stage.options_by:
        return (Menu(Group(), tuple(range(len(treatment.labels)))),)
    positions = [history.names.index(name) for name in stage.options_by]

    def group(key: Iterable[float]) -> Group:
        return Group(tuple(Among(j, (v,)) for j, v in zip(positions, key, strict=True)))

    keys = pd.DataFrame(history.values[:, positions]).drop_duplicates().to_numpy().tolist()
    if len(keys) > MAX_LEVELS:
        raise LimitError(
            f"`options_by` splits stage {treatment.name!r} into {len(keys):,} groups; the limit is "
            f"{MAX_LEVELS}. Name columns with few values, such as a response indicator."
        )
    found = {}
    for key in keys:
        seen = np.unique(received[group(key).holds(history)])
        found[str(key)] = Menu(group(key), tuple(seen.tolist()))
    for values, options in (stage.open_options or {}).items():
        values = _group_values(values, len(positions))
        key = [_code(v, history.columns[j]) for v, j in zip(values, positions, strict=True)]
        codes = {int(_code(option, treatment)) for option in _several(options)}
        found[str(key)] = Menu(group(key), tuple(sorted(codes)))
    return tuple(found.values())


def known_probabilities(
    table: Table, stage: Stage, treatment: Column, faced: Bools, open: Bools, received: Ints
) -> Floats | None:
    """The declared probabilities of those who faced the decision, over their open options."""
    if stage.probabilities is None:
        return None
    if not isinstance(stage.probabilities, Mapping):
        return open / (open @ np.ones(open.shape[1]))[:, None]

    def refuse(members: Bools, problem: str, remedy: str) -> None:
        rows = faced.copy()
        rows[faced] = members
        table.refuse(rows, f"Stage {treatment.name!r}: {problem}", remedy)

    known, given = np.zeros(open.shape), set()
    for option, source in stage.probabilities.items():
        given.add(j := int(_code(option, treatment)))
        if not isinstance(source, str | Real):
            raise DataError(
                f"The probability of {option!r} is a number or a column, not {source!r}."
            )
        known[:, j] = table.numbers(source)[faced] if isinstance(source, str) else float(source)
    if missing := [treatment.labels[j] for j in np.unique(received) if j not in given]:
        raise DataError(
            f"Stage {treatment.name!r}: `probabilities` leaves out {listing(missing)}, which "
            "patients received. Give every option's probability; they must sum to 1."
        )
    known[~open & np.isnan(known)] = 0
    invalid = np.asarray(~((known >= 0) & (known <= 1)).all(axis=1))
    refuse(invalid, "a probability is blank or outside 0 to 1", "Write 50% as 0.5.")
    # Either way of writing them is right: over all options, or over each group's own.
    whole, among_open = known.sum(axis=1), (known * open).sum(axis=1)
    wrong = np.minimum(abs(whole - 1), abs(among_open - 1)) > _SUM_TOLERANCE
    refuse(
        wrong,
        f"the probabilities sum to {among_open[wrong.argmax()]:.4g}, not 1,",
        "Correct them or, if groups had different options, set `options_by`.",
    )
    refuse(
        pick(known, received) == 0,
        "the option received has probability 0",
        "Correct the treatment or its probability.",
    )
    normalised: Floats = known * open / among_open[:, None]
    return normalised


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _group_values(key: Any, count: int) -> Sequence[Any]:
    """A study file's keys are text, so there several values are joined by commas."""
    values = key.split(",") if isinstance(key, str) and count > 1 else key
    values = _several(values)
    if len(values) != count:
        raise DataError(
            f"The `open_options` key {key!r} needs a value for each `options_by` column."
        )
    return values


def _code(value: Any, column: Column) -> float:
    """How a value that the user typed is coded in a column."""
    if column.levels is not None:
        if (position := find_label(value, column.levels)) is None:
            raise DataError(
                f"Column {column.name!r} has no value {value!r}. {suggest(value, column.levels)}"
            )
        return float(position)
    try:
        return float(as_label(value))
    except ValueError:
        raise DataError(
            f"Column {column.name!r} holds numbers, so {value!r} cannot occur."
        ) from None
