"""Who was followed how far: what each blank treatment, reward and outcome means."""

from collections.abc import Iterator

import numpy as np

from dtr.data.features import Column, Features
from dtr.data.stage import Stage, Survival
from dtr.data.stage_data import Checkpoint, StageData
from dtr.data.table import Table
from dtr.errors import DataError, SettingError
from dtr.numerics.arrays import Bools, Floats

STAYED = Column.of("stayed", (False, True))


def dropout_checkpoints(
    history: Features, first_new: int, at_risk: Bools, lost: Bools, weights: Floats
) -> Iterator[Checkpoint]:
    """Checkpoints that account for `lost`, each given only what was recorded before the loss.

    A cell that is blank because the patient had already gone would predict dropout perfectly and
    leave the others unweighted. So patients with such blanks leave first, at a checkpoint that
    does not see those columns. Columns from `first_new` on are new since the last decision.
    """
    if not lost.any():
        return
    blank, new = np.isnan(history.values), np.arange(len(history.columns)) >= first_new
    usual = blank[at_risk & ~lost].mean(axis=0) if (at_risk & ~lost).any() else np.zeros(len(new))

    def telling(patients: Bools) -> Bools:
        excess = blank[patients].mean(axis=0) - usual
        chance = 3 * np.sqrt(usual * (1 - usual) / patients.sum())
        found: Bools = (excess > chance) & (new | (usual == 0))
        return found

    while lost.any():
        leaving, hidden = lost, telling(lost)
        if hidden.any():
            earliest = np.where(hidden, blank[lost].sum(axis=0), np.inf).argmin()
            leaving = lost & blank[:, earliest]
            hidden = telling(leaving)
        rows = np.flatnonzero(at_risk)
        seen = history.take(rows)
        # Hidden columns stay in place, all blank, so that formulas still find them.
        seen = Features(np.where(hidden, np.nan, seen.values), seen.columns)
        yield Checkpoint(
            StageData.of(STAYED, rows, seen, (~leaving[rows]).astype(np.intp), weights[rows])
        )
        at_risk, lost = at_risk & ~leaving, lost & ~leaving


class Timeline:
    """A survival outcome: when each patient's follow-up ended, and why."""

    def __init__(self, table: Table, outcome: Survival) -> None:
        self.table, self.outcome = table, outcome
        self.end, event = table.numbers(outcome.time), table.numbers(outcome.event)
        table.refuse(
            ~(self.end >= 0),
            f"The time {outcome.time!r} is blank or negative",
            "For a patient who was lost, give the last time they were seen, as censored.",
        )
        table.refuse(
            (event != 0) & (event != 1),
            f"The event {outcome.event!r} is not 0 or 1",
            "Code an event as 1 and a censored time as 0.",
        )
        self.event: Bools = event == 1
        if outcome.horizon > self.end.max() and not self.event[self.end == self.end.max()].all():
            raise DataError(
                f"The horizon {outcome.horizon:g} lies beyond the longest follow-up, "
                f"{self.end.max():g}. Choose a horizon that many patients were followed to."
            )
        self.censored: Bools = ~self.event & (self.end < outcome.horizon)

    @property
    def died(self) -> Bools:
        """Who had the event by the horizon."""
        return self.event & (self.end <= self.outcome.horizon)

    def values(self) -> Floats:
        horizon = self.outcome.horizon
        if self.outcome.measure == "rmst":
            return np.where(self.censored, np.nan, np.minimum(self.end, horizon))
        return np.where(self.censored, np.nan, ~self.died)

    def decision_times(self, stage: Stage, first: bool, eligible: Bools, after: Floats) -> Floats:
        """When each patient faced the decision; NaN for those who did not before the horizon."""
        if first:
            return np.where(eligible, 0.0, np.nan)
        if stage.time is None:
            raise SettingError(
                f"Under a survival outcome, stage {stage.treatment!r} needs `time`: the column "
                "that says when its decision was taken."
            )
        given = self.table.numbers(stage.time) if isinstance(stage.time, str) else stage.time
        time = np.where(eligible, given, np.nan)
        treated = eligible & ~self.table.blank(stage.treatment)
        self.table.refuse(
            treated & ~((time <= self.end) & (time >= after)),
            f"The time of {stage.treatment!r} is blank, before the previous decision or after "
            "follow-up ended",
            f"Measure it from the same origin as {self.outcome.time!r}.",
        )
        alive = (time < self.end) | ((time == self.end) & (treated | ~self.event))
        return np.where(alive & (time < self.outcome.horizon), time, np.nan)

    def censoring(
        self, history: Features, start: Floats, following: Floats, weights: Floats
    ) -> Iterator[Checkpoint]:
        """The checkpoint for the time from `start` to the `following` decision, if any is lost."""
        rows = np.flatnonzero(~np.isnan(start))
        lost = (self.censored & np.isnan(following))[rows]
        if lost.any():
            stop = np.fmin(following, np.minimum(self.end, self.outcome.horizon))
            stayed = (~lost).astype(np.intp)
            data = StageData.of(STAYED, rows, history.take(rows), stayed, weights[rows])
            yield Checkpoint(data, (stop - start)[rows])
