"""An estimate with its influence values, from which every interval is made."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import SettingError
from dtr.numerics.arrays import Floats
from dtr.plain import plain


@plain
class Influence:
    """Rounds × independent units (patients or clusters), scaled so that a round's sum of squares
    estimates the variance. A learnt policy has a round for each refit that scores a patient.

    inflation: a factor on that variance, which a difference inherits from either side.
    """

    values: Floats
    sample: int
    units: int
    inflation: float = 1.0

    @classmethod
    def of(cls, study: Study, by_patient: Floats) -> "Influence":
        sample = int(study.fingerprints.hashes[0] @ np.arange(1, len(study) + 1, dtype=np.uint64))
        if study.clusters is None:
            return cls(by_patient, sample, len(study))
        members = np.unique(study.clusters, return_inverse=True)[1]
        share = np.bincount(members, study.weights) / study.weights.sum()
        sums = np.array([np.bincount(members, row) for row in by_patient])
        # The delete-one-cluster jackknife: a large cluster pulls the mean towards itself.
        return cls(sums / (1 - share) * np.sqrt(1 - 1 / len(share)), sample, len(share))

    def aligned(self, other: "Influence") -> tuple[Floats, Floats]:
        if self.sample != other.sample or self.units != other.units:
            raise SettingError("Estimates are paired only if they come from the same patients.")
        rounds = np.lcm(len(self.values), len(other.values))
        a, b = (np.tile(i.values, (rounds // len(i.values), 1)) for i in (self, other))
        return a, b

    def __sub__(self, other: "Influence") -> "Influence":
        own, others = self.aligned(other)
        inflation = max(self.inflation, other.inflation)
        return Influence(own - others, self.sample, self.units, inflation)

    @cached_property
    def se(self) -> float:
        return float(np.sqrt(self.inflation * (self.values**2).sum(axis=1).mean()))

    @cached_property
    def df(self) -> float:
        """Satterthwaite's degrees of freedom: few when a few units carry the variance."""
        if self.se == 0:
            return self.units - 1.0
        shares = self.inflation * ((self.values / self.se) ** 2).mean(axis=0)
        return float(min(self.units - 1, 2 / max(shares @ shares - 1 / self.units, 1e-12)))


@plain
class Estimate(Displayed):
    """A value on the outcome's own scale. Two estimates from one study subtract, paired.

    estimand: in words, what is being estimated.
    reliable: false when too few patients followed the policy; `notes` then says why.
    """

    value: float
    se: float
    df: float
    estimand: str
    notes: tuple[str, ...] = ()
    reliable: bool = True
    followers: float | None = None
    effective_size: float | None = None
    clipped: int = 0
    influence: Influence | None = None

    @classmethod
    def of(cls, value: float, influence: Influence, estimand: str, **details: Any) -> "Estimate":
        return cls(value, influence.se, influence.df, estimand, influence=influence, **details)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        return self.interval_at(0.95)

    def interval_at(self, level: float) -> tuple[float, float]:
        from scipy.special import stdtrit

        if not 0 < level < 1:
            raise SettingError(f"A confidence level lies between 0 and 1, as 0.95, not {level!r}.")
        reach = float(stdtrit(self.df, (1 + level) / 2)) * self.se
        return self.value - reach, self.value + reach

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate.of(
            self.value - other.value,
            _influence(self) - _influence(other),
            f"({self.estimand}) minus ({other.estimand})",
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
            reliable=self.reliable and other.reliable,
        )

    def __repr__(self) -> str:
        low, high = self.interval
        return f"Estimate({self.value:.4g}, 95% interval {low:.4g} to {high:.4g})"

    def row(self) -> dict[str, float]:
        low, high = self.interval
        return {"value": self.value, "se": self.se, "low": low, "high": high}

    def to_frame(self) -> pd.DataFrame:
        details = {name: getattr(self, name) for name in ("followers", "effective_size", "clipped")}
        return pd.DataFrame(
            [self.row() | details | {"reliable": self.reliable, "estimand": self.estimand}]
        )


def _influence(estimate: Estimate) -> Influence:
    if estimate.influence is None:
        raise SettingError("A pooled estimate cannot be paired. Subtract first, then pool.")
    return estimate.influence


def covariance(estimates: Sequence[Estimate]) -> Floats:
    influences = [_influence(estimate) for estimate in estimates]
    longest = max(influences, key=lambda influence: len(influence.values))
    stacked = np.array([influence.aligned(longest)[0].ravel() for influence in influences])
    products: Floats = stacked @ stacked.T / len(longest.values)
    return products


def joint_errors(products: Floats) -> Floats:
    """Draws × estimates from their joint normal law; the same draws every time."""
    values, vectors = np.linalg.eigh(products)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    errors: Floats = np.random.default_rng(0).standard_normal((20_000, len(values))) @ root
    return errors


def joint_level(errors: Floats, level: float = 0.95) -> float:
    """The level of single intervals at which all of the columns of `errors` hold together."""
    from scipy.special import ndtr

    spread = errors.std(axis=0)
    varying = spread > 1e-7 * spread.max(initial=0)
    if varying.sum() < 2:
        return level
    largest = np.abs(errors[:, varying] / spread[varying]).max(axis=1)
    return max(level, float(2 * ndtr(np.quantile(largest, level)) - 1))


def simultaneous(
    estimates: Mapping[str, Estimate], level: float = 0.95
) -> dict[str, tuple[float, float]]:
    """Intervals that hold all at once with the given probability."""
    if not estimates:
        return {}
    each = joint_level(joint_errors(covariance(list(estimates.values()))), level)
    return {name: estimate.interval_at(each) for name, estimate in estimates.items()}


def pool(estimates: Sequence[Estimate]) -> Estimate:
    """Rubin's rules over imputed data sets, with Barnard and Rubin's degrees of freedom."""
    if len(estimates) < 2 or not all(isinstance(estimate, Estimate) for estimate in estimates):
        raise SettingError("Pooling needs an Estimate from each of at least two imputed data sets.")
    values, m = np.array([estimate.value for estimate in estimates]), len(estimates)
    between = (1 + 1 / m) * values.var(ddof=1)
    total = np.mean([estimate.se**2 for estimate in estimates]) + between
    missing, complete = between / (total or 1), np.mean([estimate.df for estimate in estimates])
    observed = (complete + 1) / (complete + 3) * complete * max(1 - missing, 1e-9)
    return Estimate(
        float(values.mean()),
        float(np.sqrt(total)),
        float(1 / (missing**2 / (m - 1) + 1 / observed)),
        f"{estimates[0].estimand}, pooled over {m} imputations",
        tuple(dict.fromkeys(note for estimate in estimates for note in estimate.notes)),
        all(estimate.reliable for estimate in estimates),
    )
