"""A study without its patients: all that a policy needs in order to read new ones."""

from collections.abc import Iterable

import numpy as np

from dtr.data.conditions import Group
from dtr.data.features import Column, Features
from dtr.data.hierarchy import Hierarchy
from dtr.data.labels import Label
from dtr.data.long import Visits
from dtr.data.support import Exclusion
from dtr.data.table import Table
from dtr.errors import SettingError, listing, suggest
from dtr.numerics.arrays import Bools
from dtr.plain import Plain, plain


@plain
class Menu(Plain):
    """The options open to one `options_by` group."""

    group: Group
    options: tuple[int, ...]


@plain
class StageSchema(Plain):
    """One decision. Conditions and `tailoring` refer to positions in `columns`, the history."""

    treatment: Column
    columns: tuple[Column, ...]
    tailoring: tuple[int, ...]
    eligible: Group
    menus: tuple[Menu, ...]
    exclusions: tuple[Exclusion, ...] = ()
    hierarchy: Hierarchy | None = None
    reward: str | None = None

    @property
    def name(self) -> str:
        return self.treatment.name

    @property
    def rule_columns(self) -> tuple[Column, ...]:
        return tuple(self.columns[j] for j in self.tailoring)

    @property
    def uses(self) -> set[int]:
        """The columns that decide who is eligible and what is open."""
        groups = [
            self.eligible,
            *(m.group for m in self.menus),
            *(e.group for e in self.exclusions),
        ]
        return set().union(*(group.uses for group in groups))

    def open(self, features: Features) -> Bools:
        """What the design allows. A patient in no known group has nothing open."""
        open = np.zeros((len(self.treatment.labels), len(features)), dtype=bool)
        for menu in self.menus:
            open[list(menu.options)] |= menu.group.holds(features)
        return np.ascontiguousarray(open.T)

    def narrowed(self, open: Bools, features: Features, sharp_only: bool = False) -> Bools:
        """`open` without the excluded options, unless that would leave a patient none."""
        exclusions = [e for e in self.exclusions if e.sharp or not sharp_only]
        if not exclusions:
            return open
        left = open.copy()
        for exclusion in exclusions:
            left[:, exclusion.option] &= ~exclusion.group.holds(features)
        return np.where(left.any(axis=1, keepdims=True), left, open)

    def restrictions(self) -> list[str]:
        """In words, what stands between a rule and a recommendation."""
        labels = self.treatment.labels
        lines = [
            f"where {menu.group.text(self.columns)}, the options are "
            + ", ".join(str(labels[j]) for j in self.treatment.order if j in menu.options)
            for menu in self.menus
            if menu.group.conditions
        ]
        for e in self.exclusions:
            where = f" where {e.group.text(self.columns)}" if e.group.conditions else ""
            seen = f"{e.receivers:,} of {e.patients:,} such patients received it"
            lines.append(f"never {labels[e.option]}{where}: {seen}")
        return lines


@plain
class Schema(Plain):
    """The stages, the outcome's name and direction, and the layout of visit-level data.

    missing: the codes that a study file declared to mean blank, by column.
    """

    stages: tuple[StageSchema, ...]
    outcome: str
    better: str
    id: str | None = None
    visits: Visits | None = None
    missing: tuple[tuple[str, tuple[Label, ...]], ...] = ()

    @property
    def names(self) -> list[str]:
        return [stage.name for stage in self.stages]

    @property
    def question(self) -> tuple[object, ...]:
        """The goal, and what each rule may read: a policy can be relearnt where these agree."""
        inputs = {stage.name: {c.name for c in stage.rule_columns} for stage in self.stages}
        return self.outcome, self.better, inputs

    def position(self, stage: str | None) -> int:
        if stage is None and len(self.stages) > 1:
            raise SettingError(f"Say which decision you mean: `stage` is {listing(self.names)}.")
        if stage is not None and stage not in self.names:
            raise SettingError(f"There is no stage {stage!r}. {suggest(stage, self.names)}")
        return 0 if stage is None else self.names.index(stage)

    def eligible(self, table: Table, k: int) -> Bools:
        group = self.stages[k].eligible
        return group.holds(self.history(table, k, group.uses))

    def history(
        self, table: Table, k: int, needed: Iterable[int], rows: Bools | None = None
    ) -> Features:
        """The needed columns of stage k's history for some rows, coded as in training."""
        columns = self.stages[k].columns
        rows = np.ones(len(table), dtype=bool) if rows is None else rows
        values = np.full((len(columns), len(table)), np.nan)
        rewards = [stage.reward for stage in self.stages]
        missing = dict(self.missing)
        for j in needed if rows.any() else ():
            column = columns[j]
            table = table.blanked(column.name, missing.get(column.name, ()))
            if column.name in self.names:
                faced = self.eligible(table, self.names.index(column.name))
                values[j] = table.coded(column, rows & faced)
            else:
                values[j] = table.coded(column, rows)
            if column.name in rewards:
                faced = self.eligible(table, rewards.index(column.name))
                values[j, ~faced & np.isnan(values[j])] = 0
        return Features(values.T, columns)
