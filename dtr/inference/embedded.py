"""All of a design's fixed regimes, side by side."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import OverlapError
from dtr.inference.estimate import Estimate, covariance, joint_errors, joint_level
from dtr.inference.evaluation import Plan
from dtr.inference.regimes import Regime, embedded
from dtr.inference.validation import Scored, decisions_of
from dtr.interfaces.evaluation import Evaluator
from dtr.numerics.arrays import Floats
from dtr.parallel import one_thread
from dtr.plain import plain


@plain
class EmbeddedRegimes(Displayed):
    """Each regime's value, by name. `refused` holds those that lack overlap, with the reason."""

    regimes: Mapping[str, Regime]
    estimates: Mapping[str, Estimate]
    refused: Mapping[str, str]
    outcome: str
    better: str

    @cached_property
    def _errors(self) -> Floats:
        return joint_errors(covariance(list(self.estimates.values())))

    @cached_property
    def best_set(self) -> tuple[str, ...]:
        """The regimes that cannot be told from the best: it is among them with 95% confidence.

        These are Hsu's multiple comparisons with the best (Ertefaie and others 2016).
        """
        from scipy.special import ndtr, stdtr

        kept, sign = [], 1 if self.better == "higher" else -1
        for i, (name, own) in enumerate(self.estimates.items()):
            gaps = self._errors - self._errors[:, [i]]
            spread = gaps.std(axis=0)
            rivals = np.flatnonzero(spread > 1e-7 * spread.max())
            largest = (gaps[:, rivals] / spread[rivals]).max(axis=1, initial=-np.inf)
            level = ndtr(np.quantile(largest, 0.95)) if len(rivals) else 1
            leads = [other - own for other in self.estimates.values()]
            if all(
                lead.se == 0 or stdtr(lead.df, sign * lead.value / lead.se) <= level
                for lead in leads
            ):
                kept.append(name)
        return tuple(kept)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [note for estimate in self.estimates.values() for note in estimate.notes]
        return (*dict.fromkeys(notes), *(f"{name}: {why}" for name, why in self.refused.items()))

    def to_frame(self) -> pd.DataFrame:
        """A row a regime. The `joint` intervals hold all at once."""
        level, rows = joint_level(self._errors), {}
        for name, estimate in self.estimates.items():
            extras = {"followers": estimate.followers, "in_best_set": name in self.best_set}
            rows[name] = _with_joint(estimate, level) | extras
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("regime")

    def contrasts(self) -> pd.DataFrame:
        """A row for each pair: the first regime's value minus the second's."""
        names, columns = list(self.estimates), ["regime", "versus", "value", "se", "low", "high"]
        pairs = list(itertools.combinations(range(len(names)), 2))
        draws = self._errors[: max(2000, 20_000_000 // max(len(pairs), 1))]
        level = joint_level(draws[:, [a for a, _ in pairs]] - draws[:, [b for _, b in pairs]])
        rows = [
            {"regime": a, "versus": b} | _with_joint(self.estimates[a] - self.estimates[b], level)
            for a, b in itertools.combinations(names, 2)
        ]
        return pd.DataFrame(rows, columns=[*columns, "joint_low", "joint_high"]).set_index(
            columns[:2]
        )


def _with_joint(estimate: Estimate, level: float) -> dict[str, Any]:
    low, high = estimate.interval_at(level)
    return estimate.row() | {"joint_low": low, "joint_high": high}


def embedded_regimes(
    study: Study, evaluator: Evaluator | str = "dr", *, seed: int = 0, **settings: Any
) -> EmbeddedRegimes:
    """Every fixed regime that the design allows, with values, contrasts and the set of the best."""
    plan, rest = Plan.of(study, evaluator, seed, None, settings)
    scorer = plan.evaluator.replace(**rest).prepare(study, seed)
    regimes, estimates, refused = {str(regime): regime for regime in embedded(study)}, {}, {}
    for name, regime in regimes.items():
        try:
            with one_thread():
                scored = Scored.once(scorer, decisions_of(regime, study))
            estimates[name] = plan.summarise(scored, f"{study.quantity} under {name}")
        except OverlapError as error:
            refused[name] = str(error)
    if not estimates:
        raise OverlapError(f"No fixed regime can be evaluated. {next(iter(refused.values()))}")
    return EmbeddedRegimes(regimes, estimates, refused, study.schema.outcome, study.better)
