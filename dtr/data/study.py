"""A study: the data, checked and encoded once."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import attrs
import numpy as np
import pandas as pd

from dtr.data.assembly import Assembly
from dtr.data.fingerprints import Fingerprints, hash_rows
from dtr.data.long import widen
from dtr.data.roles import new_columns
from dtr.data.schema import Schema, StageSchema
from dtr.data.stage import Stage, Survival, as_names
from dtr.data.stage_data import Checkpoint, StageData
from dtr.data.support import rarity
from dtr.data.table import Table, as_frame
from dtr.errors import DataError, LimitError, OverlapError, SettingError
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.numerics.folds import deal

MAX_CELLS = 500_000_000
MAX_COVARIATES = 2_000


class Study:
    """Patients, one row each, who were treated at one or more stages.

    A patient's value is the sum of the stages' rewards and `outcome`; `better` says whether
    "higher" or "lower" is. `categorical` names columns whose numbers are codes for categories.

    For methods, the arrays are turned so that larger is always better:

    decisions: each stage's `StageData`.
    rewards, final: stages × patients, and patients; NaN from the point a patient was lost.
    checkpoints: the points of loss before each decision and, last, before the outcome.
    times: under a survival outcome, when each decision was faced; NaN if it was not.
    weights: sampling weights, with mean 1. clusters: each patient's cluster number, or None.
    """

    def __init__(
        self,
        frame: Any,
        stages: Sequence[Stage],
        outcome: str | Survival | None = None,
        *,
        better: Literal["higher", "lower"] | None = None,
        id: str | None = None,
        sampling_weights: str | None = None,
        cluster: str | None = None,
        categorical: str | Iterable[str] = (),
    ) -> None:
        if better not in ("higher", "lower"):
            raise SettingError(
                f'Say which outcome is `better`: "higher" or "lower", not {better!r}.'
            )
        self.stages = (stages,) if isinstance(stages, Stage) else tuple(stages)
        self.outcome, self.better, self.id = outcome, better, id
        self.sampling_weights, self.cluster = sampling_weights, cluster
        self.categorical = as_names(categorical)
        added = new_columns(self.stages, outcome, id)
        table = Table(as_frame(frame).copy(deep=int(pd.__version__[0]) < 3), id)
        _check_table(table, sum(map(len, added)), self.categorical)
        self.weights = _weights(table, sampling_weights)
        self.clusters = _clusters(table, cluster)

        built = Assembly(table, self.stages, added, outcome, self.categorical, self.weights)
        self.decisions: tuple[StageData, ...] = tuple(built.decisions)
        self.checkpoints = tuple(tuple(points) for points in built.checkpoints)
        self.rewards, self.final = self.sign * built.rewards, self.sign * built.final
        self.final[~built.present] = np.nan
        self.fates, self.times, self.notes = built.fates, built.times, tuple(built.notes)
        rewards = [stage.reward for stage in self.stages if stage.reward]
        named = rewards if len(rewards) <= 3 else [rewards[0], "…", rewards[-1]]
        title = " + ".join([*named, *([str(outcome)] if outcome else [])])
        self.schema = Schema(tuple(built.schemas), title, better, id)
        if lost := int(np.isnan(self.final).sum()):
            self.notes += (
                f"{lost:,} of {len(self):,} patients were lost or censored. Others are weighted to "
                "stand for them, which assumes that loss depends only on what was recorded "
                "before it.",
            )
        if lost == len(self):
            raise DataError(f"No patient has a recorded {title}. Check the column.")

        history = tuple(column.name for column in built.columns if column.name not in rewards)
        ends = [outcome.time] if isinstance(outcome, Survival) else [outcome] if outcome else []
        results = (*rewards, *ends)
        self.fingerprints = Fingerprints(history, results, id, hash_rows(table, history, results))
        faults = map(_overlap_fault, self.decisions, built.schemas)
        self._overlap_faults = [*filter(None, faults), *built.faults]
        self._source = table.frame
        self._rows: Ints | None = None

    @classmethod
    def from_long(cls, frame: Any, **description: Any) -> Self:
        """A study from one row a visit. `dtr.data.long.widen` lists the keys."""
        wide, visits, arguments = widen(as_frame(frame), **description)
        study = cls(wide, **arguments)
        study.schema = attrs.evolve(study.schema, visits=visits)
        return study

    def replace(self, **changes: Any) -> Self:
        """The same study with some constructor arguments changed, checked afresh."""
        keys = ("frame", "stages", "outcome", "better", "id", "sampling_weights", "cluster")
        arguments = {key: getattr(self, key) for key in (*keys, "categorical")}
        study = type(self)(**arguments | changes)
        study.schema = attrs.evolve(
            study.schema, visits=self.schema.visits, missing=self.schema.missing
        )
        return study

    def __len__(self) -> int:
        return len(self.final)

    def __repr__(self) -> str:
        stages = ", ".join(self.schema.names)
        return f"Study({len(self):,} patients; {stages}; {self.better} {self.schema.outcome})"

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self._source if self._rows is None else self._source.iloc[self._rows]

    @property
    def sign(self) -> int:
        """What turns the arrays back to the outcome's own scale."""
        return 1 if self.better == "higher" else -1

    @property
    def quantity(self) -> str:
        """What a policy's value is, in words."""
        return ("" if isinstance(self.outcome, Survival) else "mean ") + self.schema.outcome

    @property
    def has_dropout(self) -> bool:
        return any(self.checkpoints)

    @property
    def total(self) -> Floats:
        """Each patient's value, larger being better. Under dropout, use `completers` first."""
        if self.has_dropout:
            raise DataError(
                "Some patients were lost, so their values are unknown. A method that needs every "
                "value should fit to dtr.extend.completers(study)."
            )
        total: Floats = self.rewards.sum(axis=0) + self.final
        return total

    def folds(self, count: int, seed: int) -> Ints:
        """Each patient's fold, balanced over treatment paths and dropout, with clusters whole."""
        paths = np.zeros(len(self), dtype=np.intp)
        for data in self.decisions:
            if paths.max() < 2**40:
                paths *= data.n_options + 1
                paths[data.rows] += data.received + 1
        return deal(2 * paths + np.isnan(self.final), count, seed, self.clusters)

    def take(self, rows: Ints | Bools, weights: Floats | None = None) -> Self:
        """Some patients, possibly repeated or with new weights. They keep this study's schema."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        part = copy.copy(self)
        vars(part).pop("frame", None)
        weights = self.weights[rows] if weights is None else weights
        part.weights = weights / weights.mean()

        def members(data: StageData) -> Ints:
            member = np.full(len(self), -1)
            member[data.rows] = np.arange(len(data))
            return member[rows]

        def moved(data: StageData, member: Ints) -> StageData:
            inside = np.flatnonzero(member >= 0)
            return attrs.evolve(
                data.take(member[inside]), rows=inside, weights=part.weights[inside]
            )

        def remaining(points: Iterable[Checkpoint]) -> Iterable[Checkpoint]:
            for point in points:
                member = members(point.data)
                if not point.stayed[inside := member[member >= 0]].all():
                    duration = None if point.duration is None else point.duration[inside]
                    yield Checkpoint(moved(point.data, member), duration)

        part.decisions = tuple(moved(data, members(data)) for data in self.decisions)
        part.checkpoints = tuple(tuple(remaining(points)) for points in self.checkpoints)
        part.rewards, part.final = self.rewards[:, rows], self.final[rows]
        part.fates, part.times = self.fates[:, rows], self.times[:, rows]
        part.clusters = None if self.clusters is None else self.clusters[rows]
        hashes = self.fingerprints.hashes[:, rows]
        part.fingerprints = attrs.evolve(self.fingerprints, hashes=hashes)
        part._rows = np.asarray(rows, np.intp) if self._rows is None else self._rows[rows]
        return part

    def require_overlap(self) -> None:
        """Refuse a study whose options, or follow-up, went to different kinds of patient."""
        if self._overlap_faults:
            raise OverlapError(self._overlap_faults[0])


def _overlap_fault(data: StageData, schema: StageSchema) -> str:
    if not schema.exclusions and len(schema.menus) == 1 and data.supported.all():
        return ""
    choice = data.supported.sum(axis=1) > 1
    runner_up = np.sort(np.bincount(data.received[choice], minlength=2))[-2]
    few = choice.sum() < min(0.05 * len(data), 200)
    if not few and runner_up > min(rarity(data.n_options) * choice.sum(), 20):
        return ""
    return (
        f"At stage {data.name!r} the options do not overlap: hardly any patients could have "
        f"received more than one ({'; '.join(schema.restrictions())}). No data can compare them. "
        "Check for a covariate that records or dictates the treatment."
    )


def _check_table(table: Table, covariates: int, categorical: Iterable[str]) -> None:
    if not len(table):
        raise DataError("The table is empty: it has no rows. Check the file, or the filter.")
    if covariates > MAX_COVARIATES or len(table) * covariates > MAX_CELLS:
        raise LimitError(
            f"{len(table):,} rows of {covariates:,} covariates is past the limits of "
            f"{MAX_COVARIATES:,} covariates and {MAX_CELLS:,} cells. Screen the covariates, or "
            "sample the rows."
        )
    for name in categorical:
        table[name]
    if table.id is not None:
        Table(table.frame).refuse(
            table.blank(table.id), f"The id {table.id!r} is blank", "Fill it in."
        )
        table.refuse(
            table[table.id].duplicated().to_numpy(),
            f"The id {table.id!r} is a duplicate",
            "A study has one row a patient; for one row a visit, use Study.from_long.",
        )


def _weights(table: Table, name: str | None) -> Floats:
    if name is None:
        return np.ones(len(table))
    weights = table.numbers(name)
    table.refuse(
        ~(weights > 0),
        f"The sampling weight {name!r} is blank, zero or negative",
        "Give a positive weight, or remove the rows.",
    )
    return weights / float(weights.mean())


def _clusters(table: Table, name: str | None) -> Ints | None:
    if name is None:
        return None
    codes, labels = table.labels(name)
    table.refuse(np.isnan(codes), f"The cluster {name!r} is blank", "Fill it in.")
    if len(labels) < 3:
        raise DataError(
            f"Column {name!r} has {len(labels)} cluster(s); intervals need at least 3. List it as "
            "a covariate instead."
        )
    return codes.astype(np.intp)
