"""Visit-level data: one row a visit, turned into one row a patient."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from dtr.data.labels import Label, natural_key
from dtr.data.roles import MAX_STAGES
from dtr.data.stage import Stage, Survival, as_names
from dtr.data.table import Table
from dtr.errors import DataError, LimitError, SettingError, listing, suggest
from dtr.numerics.arrays import Ints
from dtr.plain import Plain, plain

_COUNTER = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]+")


@plain
class Visits(Plain):
    """The long layout. A column that varies is called `name_visit` once widened."""

    id: str
    visit: str
    labels: tuple[Label, ...]
    baseline: tuple[str, ...]
    varying: tuple[str, ...]

    def name(self, column: str, k: int) -> str:
        return f"{column}_{self.labels[k]}"

    def locate(self, frame: pd.DataFrame) -> tuple[Ints, Ints]:
        """Each row's patient, numbered in order of id, and its stage."""
        table = Table(frame, self.id)
        Table(frame).refuse(table.blank(self.id), f"The id {self.id!r} is blank", "Fill it in.")
        table.refuse(table.blank(self.visit), f"The visit {self.visit!r} is blank", "Fill it in.")
        codes, ids = table.labels(self.id)
        rank = np.argsort(sorted(range(len(ids)), key=lambda j: natural_key(ids[j])))
        patient = rank[codes.astype(np.intp)]
        stage = table.coded(table.categories(self.visit, list(self.labels)), what="visit").astype(
            np.intp
        )
        table.refuse(
            pd.Series(patient * len(self.labels) + stage).duplicated().to_numpy(),
            "A patient's visit is repeated",
            f"Keep one row for each {self.id!r} and {self.visit!r}.",
        )
        table.refuse(
            stage >= np.bincount(patient, minlength=1)[patient],
            "A visit follows one that was skipped",
            f"Give each patient a row for every visit from {self.labels[0]!r} to their last; its "
            "covariates may be blank.",
        )
        return patient, stage

    def pivot(self, frame: pd.DataFrame, patient: Ints, stage: Ints) -> pd.DataFrame:
        """One row a patient. `visit_k` is 1 for those who have a row for visit k."""
        table, ids = Table(frame, self.id), np.arange(patient.max(initial=-1) + 1)
        wide: dict[str, Any] = {}
        for name in (self.id, *self.baseline):
            if name in frame.columns:
                cells = table[name].where(~table.blank(name)).reset_index(drop=True)
                wide[name] = cells.groupby(patient).first()
                table.refuse(
                    (cells.groupby(patient).nunique() > 1).to_numpy()[patient],
                    f"Column {name!r} should hold one value a patient, but it changes",
                    "If it varies by visit, list it under `covariates`, or use it as a `reward`.",
                )
        for k in range(len(self.labels)):
            rows = frame.loc[stage == k].set_axis(patient[stage == k])
            wide[self.name(self.visit, k)] = pd.Series(np.isin(ids, rows.index).astype(int))
            for name in set(self.varying).intersection(frame.columns):
                wide[self.name(name, k)] = Table(rows)[name].reindex(ids)
        return pd.DataFrame(wide).sort_index(axis=1)


def widen(
    frame: pd.DataFrame,
    *,
    id: str = "",
    visit: str = "",
    treatment: str | Iterable[str] = (),
    better: Literal["higher", "lower"] | None = None,
    outcome: str | Survival | None = None,
    baseline: str | Iterable[str] = (),
    covariates: str | Iterable[str] = (),
    reward: str | None = None,
    time: str | None = None,
    window: int | None = 2,
    options: Any = None,
    eligible: Mapping[str, Any] | None = None,
    options_by: str | Iterable[str] = (),
    open_options: Mapping[Any, Iterable[Any]] | None = None,
    probabilities: Any = None,
    tailoring: str | Iterable[str] | None = None,
    sampling_weights: str | None = None,
    cluster: str | None = None,
    categorical: str | Iterable[str] = (),
    **unknown: Any,
) -> tuple[pd.DataFrame, Visits, dict[str, Any]]:
    """The wide table, its layout, and the arguments that describe it to `Study`.

    treatment: one column, or one for each visit.
    baseline: covariates with one value a patient. covariates: those measured at each visit.
    outcome: one value a patient, on any of their rows. A `Survival` is read from their last row.
    window: how many earlier visits a history keeps; None keeps all.
    eligible: who, among those with a row for a visit after the first, faces its decision.
    tailoring: there, the treatment and the reward stand for the previous visit's.
    The other keys are `Stage`'s and `Study`'s, and apply to every visit.
    """
    for key in unknown:
        raise SettingError(f"Visit-level data has no key {key!r}. {suggest(key, KEYS)}")
    treatments, fixed, changing = as_names(treatment), as_names(baseline), as_names(covariates)
    for key, given in (("id", id), ("visit", visit), ("treatment", treatments)):
        if not given:
            raise SettingError(f"Visit-level data needs `{key}`, the name of that column.")
    table = Table(frame)
    if not len(frame):
        raise DataError("The table is empty: it has no rows. Check the file, or the filter.")
    if window is not None and not (isinstance(window, int) and window >= 0):
        raise SettingError(f"`window` is a number of earlier visits, or None, not {window!r}.")
    seen = table.labels(visit)[1]
    if len(seen) > MAX_STAGES:
        raise LimitError(
            f"Column {visit!r} has {len(seen):,} values; the limit is {MAX_STAGES} visits."
            " Number each patient's visits 1, 2, 3 and so on, and give dates or times as `time`."
        )
    labels = _visit_order(table, visit, seen)
    if len(treatments) not in (1, len(labels)):
        raise SettingError(
            f"`treatment` is one column, or one for each of the {len(labels)} visits."
        )
    sources = probabilities.values() if isinstance(probabilities, Mapping) else ()
    others = [reward, time, *(eligible or ()), *as_names(options_by), *sources]
    varying = (
        *treatments,
        *changing,
        *(n for n in others if isinstance(n, str) and n not in fixed),
    )
    once = [outcome if isinstance(outcome, str) else None, sampling_weights, cluster]
    ends = (outcome.time, outcome.event) if isinstance(outcome, Survival) else ()
    for name in (*fixed, *varying, *filter(None, once), *ends):
        table[name]
    visits = Visits(id, visit, labels, (*fixed, *filter(None, once)), tuple(dict.fromkeys(varying)))
    _check_names(visits, {*ends, *filter(None, once[:1])})
    patient, stage = visits.locate(frame)
    wide = visits.pivot(frame, patient, stage)
    last = np.bincount(patient)[patient] == stage + 1
    for name in ends:
        wide[name] = table[name][last].set_axis(patient[last])

    def named(columns: Iterable[str], *stages: int) -> list[str]:
        return [visits.name(c, k) if c in varying else c for k in stages for c in columns]

    stages: list[Stage] = []
    latest: dict[str, str] = {}
    for k in range(len(labels)):
        earlier = stages[0 if window is None else max(0, k - window) :]
        kept = [n for s in earlier for n in (*s.covariates, s.treatment, s.reward) if n is not None]
        wanted = as_names(tailoring or ())
        past = [latest[column] for column in wanted if column in latest]
        present = named((column for column in wanted if column not in (*treatments, reward)), k)
        required = {named([column], k)[0]: value for column, value in (eligible or {}).items()}
        stages.append(
            Stage(
                visits.name(treatments[k % len(treatments)], k),
                covariates=[*(fixed if k == 0 else ()), *named(changing, k)],
                options=options,
                eligible={visits.name(visit, k): 1} | required if k else None,
                options_by=named(as_names(options_by), k),
                open_options=open_options,
                probabilities=_probabilities_at(probabilities, visits, k),
                reward=reward and visits.name(reward, k),
                tailoring=None if tailoring is None else [*past, *present],
                time=visits.name(time, k) if time and k else None,
                history=[*fixed, *kept, *past],
            )
        )
        latest |= {c: visits.name(c, k) for c in (treatments[k % len(treatments)], reward) if c}
        if k and isinstance(outcome, str):
            # With no outcome and no row, the patient was lost; with an outcome, they had finished.
            attended = visits.name(visit, k)
            wide[attended] = wide[attended].where((wide[attended] == 1) | wide[outcome].notna())
    kinds = [n for c in as_names(categorical) for n in named([c], *range(len(labels)))]
    study = {"stages": stages, "outcome": outcome, "better": better, "id": id, "cluster": cluster}
    return wide, visits, study | {"sampling_weights": sampling_weights, "categorical": kinds}


KEYS = [key for key, p in inspect.signature(widen).parameters.items() if p.kind is p.KEYWORD_ONLY]


def _check_names(visits: Visits, results: set[str]) -> None:
    for name in results.intersection(visits.varying):
        raise DataError(
            f"Column {name!r} is the outcome, so no decision may read it. Remove it from "
            "`covariates` and the other keys that apply at each visit."
        )
    taken = {visits.id, *visits.baseline, *results}
    for k in range(len(visits.labels)):
        for name in dict.fromkeys(visits.name(c, k) for c in (visits.visit, *visits.varying)):
            if name in taken:
                raise DataError(
                    f"With one row a patient, {name!r} would stand for two columns. Rename one."
                )
            taken.add(name)


def _visit_order(table: Table, visit: str, seen: list[Label]) -> tuple[Label, ...]:
    """Visits in time order. Names such as "baseline" and "week 4" have no order of their own."""
    column = table.categories(visit, seen)
    if getattr(table[visit].dtype, "ordered", False):
        return tuple(column.labels[j] for j in column.order)
    # Names sort safely if they are alike but for one whole number or ISO date.
    stems = {_COUNTER.sub("#", label, 1) if isinstance(label, str) else "#" for label in seen}
    if len(stems) > 1:
        raise DataError(
            f"The order of the visits in {visit!r} is unclear: {listing(seen, 5)}. Number them "
            "1, 2, 3."
        )
    return tuple(sorted(seen, key=natural_key))


def _probabilities_at(probabilities: Any, visits: Visits, k: int) -> Any:
    if not isinstance(probabilities, Mapping):
        return probabilities
    return {o: visits.name(p, k) if p in visits.varying else p for o, p in probabilities.items()}
