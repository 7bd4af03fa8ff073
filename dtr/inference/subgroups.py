"""A policy's value within groups defined at baseline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import DataError, suggest
from dtr.inference.estimate import Estimate, simultaneous
from dtr.inference.evaluation import Plan
from dtr.interfaces.method import Method
from dtr.interfaces.policy import Policy
from dtr.numerics.arrays import Bools, shortest_between
from dtr.plain import plain

_FEWEST = 10


@plain
class Subgroups(Displayed):
    """Each group's value, and its gain over the care that the group really got."""

    by: str
    patients: Mapping[str, int]
    estimates: Mapping[str, Estimate]
    gains: Mapping[str, Estimate]
    estimand: str
    notes: tuple[str, ...]

    def __getitem__(self, group: str) -> Estimate:
        return self.estimates[group]

    def to_frame(self) -> pd.DataFrame:
        """The intervals of the gains hold for all groups at once."""
        joint, rows = simultaneous(self.gains), {}
        for group, patients in self.patients.items():
            rows[group] = {"patients": float(patients)}
            if group in self.estimates:
                rows[group] |= self.estimates[group].row() | {
                    "vs_observed": self.gains[group].value
                }
                rows[group] |= zip(
                    ("vs_observed_joint_low", "vs_observed_joint_high"), joint[group], strict=True
                )
        return (
            pd.DataFrame.from_dict(rows, orient="index")
            .astype({"patients": int})
            .rename_axis(self.by)
        )


def subgroups(
    study: Study,
    policy: Policy | Method | str,
    by: str,
    *,
    seed: int = 0,
    workers: int | None = None,
    **settings: Any,
) -> Subgroups:
    """Doubly robust values by a baseline covariate's levels, or its thirds; see `evaluate`."""
    plan, rest = Plan.of(study, "dr", seed, workers, settings)
    groups = _groups(study, by)
    scored, estimand = plan.score(plan.subject(policy, rest))
    observed, estimates, gains, notes = plan.observed(plan.nuisance()), {}, {}, list(study.notes)
    for name, members in groups.items():
        units = (
            members.sum() if study.clusters is None else 4 * len(np.unique(study.clusters[members]))
        )
        if min(units, members.sum()) < _FEWEST:
            notes.append(f"{by} {name}: too few patients or clusters for an estimate.")
            continue
        estimates[name] = plan.summarise(scored[0], f"{estimand}, where {by} is {name}", members)
        gains[name] = estimates[name] - plan.summarise(observed, "observed care", members)
        notes += [
            f"{by} {name}: {note}" for note in estimates[name].notes if note not in study.notes
        ]
    patients = {name: int(members.sum()) for name, members in groups.items()}
    return Subgroups(by, patients, estimates, gains, estimand, tuple(notes))


def _groups(study: Study, by: str) -> dict[str, Bools]:
    first = study.decisions[0]
    if by not in first.features.names:
        raise DataError(
            f"{by!r} is not a covariate of the first stage. Groups must be fixed before any "
            f"treatment, or the policy changes who is in them. {suggest(by, first.features.names)}"
        )
    j = first.features.names.index(by)
    column, cells = first.features.columns[j], np.full(len(study), np.nan)
    cells[first.rows] = first.features.values[:, j]
    recorded = cells[~np.isnan(cells)]
    distinct = np.unique(recorded)
    if column.levels is not None or len(distinct) <= 6:
        groups = {column.show(value): cells == value for value in column.order or distinct.tolist()}
    else:
        thirds = np.searchsorted(distinct, np.quantile(recorded, [1 / 3, 2 / 3], method="lower"))
        cuts = [
            shortest_between(*distinct[i : i + 2])
            for i in np.unique(thirds.clip(0, len(distinct) - 2))
        ]
        groups = {f"≤ {cuts[0]:.15g}": cells <= cuts[0]}
        groups[f"{cuts[0]:.15g} to {cuts[-1]:.15g}"] = (cells > cuts[0]) & (cells <= cuts[-1])
        groups[f"> {cuts[-1]:.15g}"] = cells > cuts[-1]
    groups["(blank)"] = np.isnan(cells)
    return {name: members for name, members in groups.items() if members.any()}
