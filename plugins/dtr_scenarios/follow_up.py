"""Trials that follow patients through time: to a censored death, or over many visits."""

from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from dtr import FixedPolicy, Stage, Study, Survival
from dtr.extend import Cohort, CohortScenario, Floats, configuration, setting

HORIZON = 4.0
RETURNING = 0.93


@configuration
class CensoredSurvival(CohortScenario):
    """Survival to 4 years, with a second decision at t2 ~ U(0.5, 1.5) for those alive and seen.

    Hazards are constant between decisions. The sicker are both likelier to die and to be censored.
    """

    name: ClassVar[str] = "survival"

    measure: Literal["rmst", "probability"] = setting(
        default="rmst", staged=False, help="Restricted mean time, or survival to the horizon."
    )

    def course(self, cohort: Cohort) -> Floats:
        cohort["x"] = x = 3 * cohort.uniform() - 1.5
        s1 = 2 * cohort.treat("a1", (0, 1)) - 1
        cohort["t2"] = t2 = 0.5 + cohort.uniform()
        cohort["marker"] = marker = 0.3 * x + 3 * cohort.uniform() - 1.5
        s2 = 2 * cohort.treat("a2", (0, 1)) - 1
        early = 0.15 * np.exp(0.6 * x - 0.5 * s1 * x)
        late = 0.25 * np.exp(0.6 * x + 0.5 * marker - 0.5 * s2 * marker)
        if cohort.observed:
            death = _waiting_time(cohort, early, late)
            loss = _waiting_time(
                cohort, 0.12 * np.exp(0.6 * x), 0.12 * np.exp(0.5 * x + 0.5 * marker)
            )
            cohort["time"] = time = np.minimum(np.minimum(death, loss), HORIZON + 1)
            cohort["died"] = 1 * (death == time)
            for name in ("t2", "marker", "a2"):
                cohort[name] = np.where(time > t2, cohort[name], np.nan)
        first, second = np.exp(-early * t2), np.exp(-late * (HORIZON - t2))
        rmst = (1 - first) / early + first * (1 - second) / late
        return np.asarray(rmst if self.measure == "rmst" else first * second)

    def describe(self, frame: pd.DataFrame) -> Study:
        stages = [
            Stage("a1", ["x"], probabilities="equal"),
            Stage("a2", ["marker"], probabilities="equal", time="t2"),
        ]
        outcome = Survival("time", "died", HORIZON, self.measure)
        return Study(frame, stages, outcome, better="higher")

    @property
    def optimal_policy(self) -> FixedPolicy:
        return FixedPolicy(
            {"a1": lambda h: 1 * (h["x"] > 0), "a2": lambda h: 1 * (h["marker"] > 0)}
        )

    def naive(self, study: Study) -> Study:
        """The patients who were not censored before the horizon."""
        return study.replace(frame=study.frame[~np.isnan(study.final)])


def _waiting_time(cohort: Cohort, early: Floats, late: Floats) -> Floats:
    """The time to an event whose hazard changes at the second decision."""
    exposure, t2 = -np.log1p(-cohort.uniform()), cohort["t2"]
    return np.where(exposure < early * t2, exposure / early, t2 + (exposure - early * t2) / late)


@configuration
class Visits(CohortScenario):
    """One row a visit, each with a treatment and a reward; after each, 7% are discharged.

    With S = 2A - 1: reward ~ N(0.3 z + 0.2 x + 0.5 S x + 0.1 S at the visit before, 1), and x is
    autoregressive. A policy reads the wide columns: z, x_1, a_1, reward_1, visit_2, x_2 and so on.
    """

    name: ClassVar[str] = "visits"

    visits: int = setting(
        default=12, minimum=1, staged=False, help="The most visits a patient has."
    )

    def course(self, cohort: Cohort) -> Floats:
        cohort["z"] = z = cohort.normal()
        x, here = cohort.normal(), np.ones(cohort.n, dtype=bool)
        before, total = np.zeros(cohort.n), np.zeros(cohort.n)
        for k in range(1, self.visits + 1):
            cohort[f"visit_{k}"], cohort[f"x_{k}"] = 1 * here, np.where(here, x, np.nan)
            s = 2 * cohort.treat(f"a_{k}", (0, 1), among=here) - 1
            mean = 0.3 * z + 0.2 * x + 0.5 * s * x + 0.1 * before
            cohort[f"reward_{k}"] = mean + cohort.normal()
            total += np.where(here, mean, 0)
            x, before = 0.6 * x + 0.8 * cohort.normal(), s
            here = here & (cohort.uniform() < RETURNING)
        return total

    def table(self, n: int, seed: int = 0) -> pd.DataFrame:
        """One row a visit."""
        wide, visits = super().table(n, seed), range(1, self.visits + 1)
        patient, k = np.nonzero(wide[[f"visit_{k}" for k in visits]].to_numpy())
        long = {"id": patient + 1, "visit": k + 1, "z": wide["z"].to_numpy()[patient]}
        for name in ("x", "a", "reward"):
            long[name] = wide[[f"{name}_{k}" for k in visits]].to_numpy()[patient, k]
        return pd.DataFrame(long).astype({"a": int})

    def describe(self, frame: pd.DataFrame) -> Study:
        return Study.from_long(
            frame,
            id="id",
            visit="visit",
            treatment="a",
            baseline="z",
            covariates="x",
            reward="reward",
            probabilities="equal",
            better="higher",
        )

    @property
    def optimal_policy(self) -> FixedPolicy:
        def best(k: int, history: pd.DataFrame) -> Any:
            return 1 * (0.5 * history[f"x_{k}"] + 0.1 * RETURNING * (k < self.visits) > 0)

        return FixedPolicy({f"a_{k}": partial(best, k) for k in range(1, self.visits + 1)})
