"""Intervals for any linear function of a stage's parameters."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from dtr.blips.identification import undetermined
from dtr.blips.method import BlipMethod
from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import SettingError, listing
from dtr.inference.blip_bootstrap import bootstrap, count_units, resample_size, tied_share
from dtr.inference.blip_sandwich import Sandwich
from dtr.interfaces.method import LearntPolicy
from dtr.interfaces.policy import Policy
from dtr.interfaces.settings import Part, configuration, setting
from dtr.learning.entry import require_study
from dtr.numerics.arrays import Floats
from dtr.plain import plain
from dtr.plugging.registry import resolve

# Below this many patients a coefficient, large-sample intervals are doubtful.
_ENOUGH = 5


@configuration
class IntervalSettings(Part):
    """The settings of `coefficients` and `gains`."""

    name = "intervals"

    level: float = setting(
        default=0.95, minimum=0.5, maximum=0.9999, staged=False, help="The confidence level."
    )
    earlier: Literal["bootstrap", "sandwich"] = setting(
        default="bootstrap",
        staged=False,
        help="The intervals before the last stage. The sandwich takes later estimates as known.",
    )
    draws: int = setting(
        default=1000, minimum=50, maximum=100_000, staged=False, help="The bootstrap's resamples."
    )
    caution: float = setting(
        default=0.1,
        minimum=0,
        maximum=1,
        staged=False,
        help="α, how fast resamples shrink as later options tie; 0 is the ordinary bootstrap.",
    )
    small_sample: bool = setting(
        default=True, staged=False, help="Whether the sandwich corrects for leverage (HC3, CR3)."
    )
    seed: int = setting(default=0, minimum=0, staged=False, help="Seeds the resamples.")


@plain
class IntervalTable(Displayed):
    """Estimates with their intervals, on the outcome's own scale and direction."""

    method: str
    outcome: str
    better: str
    level: float
    table: pd.DataFrame
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.method}; {len(self.table):,} rows)"


class BlipIntervals:
    """A method's solved equations, with the uncertainty of each stage worked out on demand."""

    def __init__(
        self, study: Study, method: Any, workers: int | None, settings: dict[str, Any]
    ) -> None:
        require_study(study)
        self.study, self.workers = study, workers
        known = _blip_method(study, method)
        own = {key: settings[key] for key in settings if key in known.settings and key != "seed"}
        if own and isinstance(method, Policy):
            raise SettingError(
                f"A learnt policy's {listing(own)} cannot be changed. Pass the method's name."
            )
        self.method = known.replace(**own)
        self.settings = IntervalSettings.configured(
            {key: value for key, value in settings.items() if key not in own}
        )
        self.solved = self.method.solve(study)

    def bootstrapped(self, k: int) -> bool:
        return self.settings.earlier == "bootstrap" and k < len(self.solved.stages) - 1

    def kind(self, k: int) -> str:
        return "bootstrap" if self.bootstrapped(k) else "sandwich"

    def summary(self, k: int, mapping: Floats, offset: Floats | float = 0.0) -> Floats:
        """Estimate, standard error and bounds of `mapping @ parameters + offset`, one a row.

        They are on the outcome's own scale and direction.
        """
        from scipy.special import ndtri, stdtrit

        stage, sign = self.solved.stages[k], self.study.sign
        mapping, upper = sign * mapping, (1 + self.settings.level) / 2
        estimate = mapping @ stage.parameters + sign * offset
        sandwich = self._sandwiches[k]
        units = sandwich.units
        quantile = stdtrit(units - 1, upper) if units > 1 else np.nan
        if self.bootstrapped(k):
            deviations = mapping @ (self._draws[k] - stage.parameters).T
            error = deviations.std(axis=1, ddof=1)
            # Percentiles of a few clusters are too narrow, by about the ratio of t to z.
            widening = quantile / ndtri(upper) * np.sqrt(units / max(units - 1, 1))
            tails = np.quantile(deviations, [upper, 1 - upper], axis=1, method="weibull")
            low, high = estimate - widening * tails
        else:
            error = np.linalg.norm(mapping @ sandwich.root, axis=1)
            low, high = estimate - quantile * error, estimate + quantile * error
        numbers = np.column_stack([estimate, error, low, high])
        numbers[undetermined(mapping, mapping @ sandwich.blind), 1:] = np.nan
        return numbers

    def notes(self, stages: range) -> list[str]:
        """What a reader must know about the intervals of these stages."""
        study, followed, solved = self.study, self.solved.study, self.solved.stages
        notes = [*followed.notes, *(note for stage in solved[stages[0] :] for note in stage.notes)]
        for k in stages:
            data, count = solved[k].data, len(solved[k].parameters)
            if len(data) < _ENOUGH * count:
                notes.append(
                    f"Stage {data.name!r} fits {count:,} coefficients to {len(data):,} patients, "
                    "too few for its intervals to be trusted."
                )
            if self._sandwiches[k].blind.size:
                notes.append(
                    f"At stage {data.name!r} some terms rest on a single patient or cluster. "
                    "Whatever depends on them has no interval."
                )
        if self.bootstrapped(stages[0]):
            unit = "patients" if study.clusters is None else "clusters"
            notes.append(
                f"Before the last stage, intervals come from {self.settings.draws:,} resamples of "
                f"{self._size:,} out of {count_units(study):,} {unit}, since the best later "
                f"options cannot be told apart for {self._tied:.0%} of patients."
            )
        elif stages[0] < len(solved) - 1:
            notes.append(
                "Before the last stage, these sandwich intervals take the later estimates as "
                "known, and can be too narrow."
            )
        if study.clusters is not None:
            notes.append(f"Intervals allow for {count_units(study):,} clusters.")
        if study.has_dropout:
            notes.append(
                f"{len(followed):,} patients who were followed to the end are weighted to stand "
                f"for all {len(study):,}, which assumes that loss depends on what was recorded."
            )
        if self.method.estimator == "least squares":
            notes.append("The estimates are biased if the outcome model, as written, is wrong.")
        return notes

    @cached_property
    def _sandwiches(self) -> list[Sandwich]:
        clusters, corrected = self.solved.study.clusters, self.settings.small_sample
        return [
            Sandwich.of(stage, None if clusters is None else clusters[stage.data.rows], corrected)
            for stage in self.solved.stages
        ]

    @cached_property
    def _tied(self) -> float:
        """The largest share of tied patients at any stage whose maximum is carried back."""
        pairs = zip(self.solved.stages[1:], self._sandwiches[1:], strict=True)
        tied = max(tied_share(s, sandwich.root) * s.data.weights.sum() for s, sandwich in pairs)
        return float(tied / self.solved.study.weights.sum())

    @property
    def _size(self) -> int:
        return resample_size(count_units(self.study), self._tied, self.settings.caution)

    @cached_property
    def _draws(self) -> list[Floats]:
        draws, seed = self.settings.draws, self.settings.seed
        return bootstrap(
            self.study, self.method, self.solved, self._size, draws, seed, self.workers
        )


def _blip_method(study: Study, given: Any) -> BlipMethod:
    if isinstance(given, LearntPolicy):
        if not _taught_by(given, study):
            raise SettingError(
                "This policy was not learnt from this study, so these would not be its "
                "coefficients. Pass the study that taught it, or pass `policy.method` to refit."
            )
        given = given.method
    method = given if isinstance(given, Policy) else resolve("method", given)
    if not isinstance(method, BlipMethod):
        name = getattr(method, "name", "A fixed policy")
        raise SettingError(
            f"{name} has no model of each option's gain, so no coefficients or gains to report. "
            'Use "q-learning", "a-learning" or "dwols"; for any policy\'s value, use dtr.evaluate.'
        )
    return method


def _taught_by(policy: LearntPolicy, study: Study) -> bool:
    theirs = policy.fingerprints
    ours = study.fingerprints.hashes >> np.uint64(study.fingerprints.bits - theirs.bits)
    same_goal = policy.schema.question == study.schema.question
    return same_goal and np.array_equal(np.sort(ours, axis=1), np.sort(theirs.hashes, axis=1))
