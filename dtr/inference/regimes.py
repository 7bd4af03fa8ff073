"""The fixed regimes that a design embeds, and the choice of the best of them."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
import pandas as pd

from dtr.data.encoding import Encoder
from dtr.data.features import Features
from dtr.data.schema import Schema, StageSchema
from dtr.data.study import Study
from dtr.data.table import Table, as_frame
from dtr.errors import LimitError, OverlapError
from dtr.interfaces.policy import Policy
from dtr.nuisance.cross_fitting import Nuisance
from dtr.numerics.arrays import Bools, Floats, Ints, best_open
from dtr.numerics.linear import least_squares
from dtr.scoring.following import feasible, inverse_weights

MAX_REGIMES = 256


def _cells(schema: StageSchema, features: Features) -> tuple[Ints, Bools]:
    """Each patient's branch of the design, declared or found, and the options open in it."""
    cells = np.zeros(len(features), dtype=np.intp)
    for m, menu in enumerate(schema.menus):
        cells[menu.group.holds(features)] = m
    sharp = [exclusion for exclusion in schema.exclusions if exclusion.sharp]
    for bit, exclusion in enumerate(sharp[:50]):
        cells += len(schema.menus) * 2**bit * exclusion.group.holds(features)
    return cells, schema.narrowed(schema.open(features), features, sharp_only=True)


@attrs.frozen(eq=False)
class Regime(Policy):
    """An option for each branch of the design, whatever else is known of the patient."""

    schema: Schema
    choices: tuple[dict[int, int], ...]

    def __str__(self) -> str:
        parts = []
        for schema, choice in zip(self.schema.stages, self.choices, strict=True):
            cases, varies = [], len(set(choice.values())) > 1
            for cell, option in choice.items():
                where = schema.menus[cell % len(schema.menus)].group.text(schema.columns)
                label = schema.treatment.labels[option]
                cases.append(f"{label} if {where}" if where and varies else str(label))
            parts += [f"{schema.name}: {', else '.join(dict.fromkeys(cases))}"] if cases else []
        return "; ".join(parts)

    def __repr__(self) -> str:
        return f"Regime({self})"

    def decide(self, study: Study, k: int) -> Ints:
        if study.schema is not self.schema:
            return super().decide(study, k)
        return self._choose(k, study.decisions[k].features)

    def recommend(self, patients: Any, stage: str | None = None) -> "pd.Series[Any]":
        table, k = Table(as_frame(patients)), self.schema.position(stage)
        schema, eligible = self.schema.stages[k], self.schema.eligible(table, k)
        chosen = self._choose(k, self.schema.history(table, k, schema.uses, eligible))
        labels = np.array([*schema.treatment.labels, None], dtype=object)
        return pd.Series(
            labels[np.where(eligible, chosen, -1)], table.frame.index, name=schema.name
        )

    def _choose(self, k: int, features: Features) -> Ints:
        """A branch that the regime cannot reach borrows an option that it gives elsewhere."""
        cells, open = _cells(self.schema.stages[k], features)
        named = np.isin(np.arange(open.shape[1]), list(self.choices[k].values()))
        chosen = best_open(named.astype(np.float64), open)
        for cell, option in self.choices[k].items():
            chosen[cells == cell] = option
        return chosen


def embedded(study: Study, steady: bool = False) -> list[Regime]:
    """Every regime that the design allows or, if `steady`, those that keep to one option."""
    stages = zip(study.schema.stages, study.decisions, strict=True)
    branches = [_cells(schema, data.features) for schema, data in stages]

    def extend(k: int, following: Bools, so_far: tuple[dict[int, int], ...]) -> Iterator[Regime]:
        if k == len(branches):
            yield Regime(study.schema, so_far)
            return
        data, (cells, open) = study.decisions[k], branches[k]
        members = np.flatnonzero(following[data.rows] | steady)
        reached, first = np.unique(cells[members], return_index=True)
        menus = [[j for j in data.treatment.order if row[j]] for row in open[members[first]]]
        if steady and so_far:
            kept = study.decisions[0].treatment.labels[next(iter(so_far[0].values()))]
            menus = [
                [j for j in menu if data.treatment.labels[j] == kept] or menu[:1] for menu in menus
            ]
        for options in itertools.product(*menus):
            still = following.copy()
            wanted = np.array(options, dtype=np.intp)[np.searchsorted(reached, cells[members])]
            still[data.rows[members]] = wanted == data.received[members]
            yield from extend(
                k + 1, still, (*so_far, dict(zip(reached.tolist(), options, strict=True)))
            )

    regimes = list(
        itertools.islice(extend(0, np.ones(len(study), dtype=bool), ()), MAX_REGIMES + 1)
    )
    if len(regimes) > MAX_REGIMES:
        raise LimitError(
            f"The design embeds over {MAX_REGIMES} fixed regimes, too few of whose patients would "
            "follow any one. Compare the ones you care about as dtr.FixedPolicy objects."
        )
    return regimes


@attrs.frozen(eq=False)
class BestFixed:
    """Picks the regime whose followers did best, after adjusting for baseline covariates.

    Picking is learning too, so this is validated like any method.
    """

    name: ClassVar[str] = "the choice of the best fixed regime"

    regimes: Sequence[Regime]
    followers: Sequence[tuple[Ints, Floats]]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, nuisance: Nuisance) -> "BestFixed":
        study, notes = nuisance.study, []
        try:
            candidates = embedded(study)
        except LimitError:
            candidates = embedded(study, steady=True)
            notes.append(
                "The fixed regimes are too many, so only those that keep to one option compete."
            )
        regimes, followers = [], []
        for regime in candidates:
            decisions = [regime.decide(study, k) for k in range(len(study.decisions))]
            try:
                weights = study.weights * inverse_weights(nuisance, feasible(study, decisions))[-1]
            except OverlapError:
                continue
            regimes.append(regime)
            followers.append((np.flatnonzero(weights), weights[weights > 0]))
        if not regimes:
            raise OverlapError(
                "Every fixed regime gives some patients an option that such patients "
                "practically never received."
            )
        if left_out := len(candidates) - len(regimes):
            notes.append(
                f"{left_out} of {len(candidates)} fixed regimes lack overlap and do not compete."
            )
        return cls(regimes, followers, tuple(notes))

    def __call__(self, study: Study, train: Bools) -> Regime:
        total, first = study.rewards.sum(axis=0) + study.final, study.decisions[0]
        usable = train & ~np.isnan(total)
        residual = np.where(usable, total - total[usable].mean(), 0)
        encoder, fitted = Encoder.fit(first.features), usable[first.rows]
        if 0 < 4 * len(encoder.terms) < fitted.sum():
            matrix = encoder.matrix(first.features)
            level, slopes = least_squares(matrix, residual[first.rows], first.weights * fitted)
            residual[first.rows] -= level + matrix @ slopes
        # A few imagined average patients keep a regime with hardly any followers from winning.
        means = [
            (weights * usable[rows])
            @ residual[rows]
            / (weights @ usable[rows] + 3 * weights.mean())
            if len(rows)
            else -np.inf
            for rows, weights in self.followers
        ]
        return self.regimes[int(np.argmax(means))]
