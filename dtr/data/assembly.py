"""Walking through a table in time order, once, to turn it into a study's arrays."""

from collections.abc import Collection, Sequence

import attrs
import numpy as np

from dtr.data import design
from dtr.data.attrition import unfollowed
from dtr.data.features import Column, Features
from dtr.data.follow_up import Timeline, dropout_checkpoints
from dtr.data.hierarchy import Hierarchy
from dtr.data.schema import StageSchema
from dtr.data.sentinels import sentinel_notes
from dtr.data.stage import Stage, Survival
from dtr.data.stage_data import Checkpoint, StageData
from dtr.data.support import find_exclusions
from dtr.data.table import Table
from dtr.numerics.arrays import Bools, Floats

FATES = ("treated", "not eligible", "lost", "died", "past the horizon")


class Assembly:
    """The arrays so far. Patients leave `present` when they are lost."""

    def __init__(
        self,
        table: Table,
        stages: Sequence[Stage],
        added: Sequence[Sequence[str]],
        outcome: str | Survival | None,
        categorical: Collection[str],
        weights: Floats,
    ) -> None:
        self.table, self.stages, self.weights = table, stages, weights
        n = len(table)
        width = sum(map(len, added)) + sum(1 + (stage.reward is not None) for stage in stages)
        self.values = np.empty((width, n))
        self.columns: list[Column] = []
        self.present = np.ones(n, dtype=bool)
        self.schemas: list[StageSchema] = []
        self.decisions: list[StageData] = []
        self.checkpoints: list[list[Checkpoint]] = [[] for _ in range(len(stages) + 1)]
        self.rewards = np.zeros((len(stages), n))
        self.fates = np.zeros((len(stages), n), dtype=np.int8)
        self.notes: list[str] = []
        self.faults: list[str] = []
        self.timeline = Timeline(table, outcome) if isinstance(outcome, Survival) else None
        self.spells: list[tuple[Features, Floats]] = []
        self.clock = np.zeros(n)
        self.times = np.zeros((len(stages) if self.timeline else 0, n))
        if self.timeline is not None:
            self.final = self.timeline.values()
        else:
            self.final = table.numbers(outcome) if isinstance(outcome, str) else np.zeros(n)
        if isinstance(outcome, str):
            self.notes += sentinel_notes(outcome, self.final)
        self.has_outcome = outcome is not None
        # Columns from here on were recorded after the latest treatment.
        self.fresh = 0

        for k, (stage, names) in enumerate(zip(stages, added, strict=True)):
            for name in names:
                self._append(*table.covariate(name, name in categorical))
            self._decide(k, stage)
        if self.timeline is None:
            self._lose(len(stages), self.present, self.present & np.isnan(self.final))
        else:
            self._censor(self.timeline)

    def _append(self, values: Floats, column: Column) -> None:
        self.values[len(self.columns)] = values
        self.columns.append(column)
        if column.levels is None:
            self.notes += sentinel_notes(column.name, values)

    def _history(self, stage: Stage, extra: int = 0) -> Features:
        """What is known now; with a `history` window, that and the `extra` newest columns."""
        everything = Features(self.values[: len(self.columns)].T, tuple(self.columns))
        if stage.history is None:
            return everything
        kept = {*stage.history, *stage.covariates, *(stage.eligible or ()), *stage.options_by}
        kept |= {stage.time, *everything.names[len(self.columns) - extra :]}
        return everything.select([j for j, name in enumerate(everything.names) if name in kept])

    def _lose(self, k: int, at_risk: Bools, lost: Bools, stage: Stage | None = None) -> None:
        """Record a loss before decision k, given the history of `stage`, or of the one before."""
        if lost.any():
            new = len(self.columns) - self.fresh
            history = self._history(stage) if stage else self._history(self.stages[k - 1], new + 1)
            first_new = len(history.columns) - new
            for point in dropout_checkpoints(history, first_new, at_risk, lost, self.weights):
                self.checkpoints[k].append(point)
                self._check_attrition(point, at_risk)
            self.present = self.present & ~lost

    def _check_attrition(self, point: Checkpoint, alive: Bools) -> None:
        treatments = [stage.treatment for stage in self.stages]
        for text, fatal in unfollowed(point, alive[point.data.rows], treatments, len(self.table)):
            (self.faults if fatal else self.notes).append(text)

    def _finished(self, k: int) -> Bools:
        """Whether the patient's result was recorded after decision k."""
        if self.has_outcome:
            return ~np.isnan(self.final)
        later = [stage.reward for stage in self.stages[k:] if stage.reward]
        recorded = np.array([~self.table.blank(name) for name in later], dtype=bool)
        return np.asarray(recorded.reshape(len(later), len(self.table)).any(axis=0))

    def _decide(self, k: int, stage: Stage) -> None:
        table, name, history = self.table, stage.treatment, self._history(stage)
        group = design.eligibility(stage, history)
        eligible, untreated = group.holds(history), table.blank(name)
        unknown = np.isnan(history.values[:, sorted(group.uses)]).any(axis=1)
        table.refuse(
            unknown & ~untreated & self.present,
            f"{name!r} is recorded but a column of `eligible` is blank",
            "Fill it in, or blank the treatment if the patient did not face the decision.",
        )
        if ignored := int((self.present & ~eligible & ~untreated).sum()):
            self.notes.append(f"{name} is ignored for {ignored:,} patients who were not eligible.")
        self.fates[k] = FATES.index("not eligible")
        if self.timeline is not None:
            time = self.timeline.decision_times(stage, k == 0, eligible & self.present, self.clock)
            self._record_ends(k, self.timeline, np.isnan(time) & (eligible | unknown))
            eligible, self.clock = ~np.isnan(time), np.fmax(self.clock, time)
            self.times[k] = time
        finished = self._finished(k)
        table.refuse(
            eligible & untreated & finished & self.present,
            f"Treatment {name!r} is blank, though the outcome is recorded,",
            "If these patients did not face this decision, say who did with `eligible`, as "
            '{"responded": 0}.',
        )
        if self.timeline is None and (self.has_outcome or any(s.reward for s in self.stages[k:])):
            self._lose(k, self.present, self.present & unknown & ~finished, stage)
        self._lose(k, self.present & eligible, self.present & eligible & untreated, stage)
        faced = self.present & eligible
        self.fates[k, ~self.present] = FATES.index("lost")
        self.fates[k, faced] = FATES.index("treated")

        codes, treatment = design.read_treatment(table, stage, faced)
        tailoring = history.names if stage.tailoring is None else stage.tailoring
        schema = StageSchema(
            treatment,
            history.columns,
            tuple(j for j, column in enumerate(history.names) if column in tailoring),
            group,
            menus=(),
            hierarchy=stage.options if isinstance(stage.options, Hierarchy) else None,
            reward=stage.reward,
        )
        self._add_decision(stage, schema, history, faced, codes)
        self._append(codes, treatment)
        self.fresh = len(self.columns)
        if self.timeline is not None:
            start = np.where(faced | (self.present & (k == 0)), self.clock, np.nan)
            self.spells.append((self._history(stage, 1), start))
        if stage.reward is not None:
            reward = table.numbers(stage.reward)
            self._lose(k + 1, faced, faced & np.isnan(reward))
            self.rewards[k] = np.where(self.present, np.nan_to_num(reward), np.nan)
            self._append(self.rewards[k], Column(stage.reward))

    def _add_decision(
        self, stage: Stage, schema: StageSchema, history: Features, faced: Bools, codes: Floats
    ) -> None:
        rows = np.flatnonzero(faced)
        features, received = (
            history if faced.all() else history.take(rows),
            codes[rows].astype(np.intp),
        )
        schema = attrs.evolve(
            schema, menus=design.menus(stage, schema.treatment, features, received)
        )
        open, members = schema.open(features), np.arange(len(rows))
        closed = faced.copy()
        closed[rows] = ~open[members, received]
        problem = f"{schema.name!r} holds an option that `open_options` closes"
        self.table.refuse(closed, problem, "Correct one or the other.")
        known = design.known_probabilities(
            self.table, stage, schema.treatment, faced, open, received
        )
        allowed = open if known is None else known > 0
        exclusions = find_exclusions(features, received, allowed, known)
        schema = attrs.evolve(schema, exclusions=exclusions)
        supported = schema.narrowed(allowed, features)
        if any(exclusion.sharp for exclusion in exclusions):
            # The data show a rule of the design that was not declared; probabilities follow it.
            allowed = schema.narrowed(allowed, features, sharp_only=True)
            allowed[members, received] = True
            if known is not None:
                known = known * allowed / (known * allowed).sum(axis=1, keepdims=True)
        if known is None:
            self.notes.append(
                f"The probabilities of {schema.name} are estimated, so results assume no "
                "unmeasured confounding."
            )
        self.notes += [
            f"At {schema.name}, {line}."
            for line in schema.restrictions()
            if line.startswith("never")
        ]
        self.schemas.append(schema)
        self.decisions.append(
            StageData(
                schema.treatment,
                rows,
                features,
                received,
                allowed,
                supported,
                self.weights[rows],
                known,
                schema.tailoring,
                schema.hierarchy,
            )
        )

    def _record_ends(self, k: int, timeline: Timeline, absent: Bools) -> None:
        self.fates[k, absent] = FATES.index("past the horizon")
        self.fates[k, absent & timeline.died] = FATES.index("died")
        self.fates[k, absent & timeline.censored] = FATES.index("lost")

    def _censor(self, timeline: Timeline) -> None:
        """Each spell runs from a decision to the patient's next one, or to the end."""
        following = np.full(len(self.table), np.nan)
        for k, (history, start) in reversed(list(enumerate(self.spells))):
            for point in timeline.censoring(history, start, following, self.weights):
                self.checkpoints[k + 1].insert(0, point)
                self._check_attrition(point, ~(timeline.died & np.isnan(following)))
            following = np.fmin(following, self.times[k])
