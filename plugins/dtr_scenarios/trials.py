"""One two-stage trial, and the same trial with dropout, clusters or unequal sampling."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dtr import FixedPolicy, SettingError, Stage, Study
from dtr.extend import Cohort, CohortScenario, Floats, configuration, setting
from dtr_scenarios.formulas import expit, folded_mean

STAGES = (
    Stage("a1", ["x", "z"], probabilities="equal"),
    Stage("a2", ["response"], probabilities="equal"),
)


@configuration
class Trial(CohortScenario):
    """A two-stage trial whose treatment effects are all proportional to one setting.

    With S = 2A - 1 and e = `effect`: response ~ N(x/2 + e S1/4, 1), and
    Y ~ N(x/2 + response + e (S1 x - S2 response)/2, 1). x and z are N(0, 1); z is noise.
    """

    name: ClassVar[str] = "trial"

    effect: float = setting(
        default=1.0, minimum=0, staged=False, help="Size of the effects; at 0 there are none."
    )

    def course(self, cohort: Cohort) -> Floats:
        cohort["x"] = x = cohort.normal()
        cohort["z"] = cohort.normal()
        s1 = 2 * cohort.treat("a1", (0, 1)) - 1
        cohort["response"] = response = self._mean_response(x, s1) + cohort.normal()
        s2 = 2 * cohort.treat("a2", (0, 1)) - 1
        cohort["y"] = x / 2 + response + self.effect * (s1 * x - s2 * response) / 2 + cohort.noise()
        if cohort.observed:
            self.observe(cohort)
        return cohort["y"]

    def observe(self, cohort: Cohort) -> None:
        """Change what a study records, leaving every policy's value as it is."""

    def describe(self, frame: pd.DataFrame) -> Study:
        return Study(frame, STAGES, "y", better="higher")

    @property
    def optimal_policy(self) -> FixedPolicy:
        def q(x: Any, s1: int) -> Any:
            mean = self._mean_response(x, s1)
            return mean + self.effect * (s1 * x + folded_mean(mean)) / 2

        return FixedPolicy(
            {
                "a1": lambda h: 1 * (q(h["x"], 1) > q(h["x"], -1)),
                "a2": lambda h: 1 * (h["response"] < 0),
            }
        )

    def _mean_response(self, x: Any, s1: Any) -> Any:
        return x / 2 + self.effect * s1 / 4


@configuration
class Dropout(Trial):
    """The trial, losing poor responders both before and after the second treatment."""

    name: ClassVar[str] = "dropout"

    def observe(self, cohort: Cohort) -> None:
        early = cohort.uniform() > expit(1.4 + 0.7 * cohort["response"])
        late = cohort.uniform() > expit(2.2 + 0.4 * cohort["response"])
        cohort["a2"] = np.where(early, np.nan, cohort["a2"])
        cohort["y"] = np.where(early | late, np.nan, cohort["y"])

    def naive(self, study: Study) -> Study:
        """The complete cases."""
        return study.replace(frame=study.frame.dropna(subset="y"))


@configuration
class Clustered(Trial):
    """The trial in clinics of unequal size, which differ in outcome and in the effect of a1.

    Each study draws new clinics, so a value is the mean over all clinics that might be drawn.
    """

    name: ClassVar[str] = "clustered"

    clusters: int = setting(default=30, minimum=3, staged=False, help="The number of clinics.")

    def observe(self, cohort: Cohort) -> None:
        if cohort.n < self.clusters:
            raise SettingError(f"{self.clusters} clusters need as many patients. Raise `n`.")
        ends = np.linspace(1, 4, self.clusters).cumsum()
        cohort["clinic"] = clinic = np.searchsorted(ends / ends[-1], cohort.uniform())
        clinic[: self.clusters] = np.arange(self.clusters)
        level, slope = cohort.normal()[clinic], cohort.normal()[clinic]
        cohort["y"] = cohort["y"] + 0.8 * level + 0.3 * slope * (2 * cohort["a1"] - 1)

    def describe(self, frame: pd.DataFrame) -> Study:
        return Study(frame, STAGES, "y", better="higher", cluster="clinic")

    def naive(self, study: Study) -> Study:
        """The same patients, taken as independent."""
        return study.replace(cluster=None)


@configuration
class Sampled(Trial):
    """The trial, with a stratum that is 20% of the population and 60% of the sample.

    That stratum does worse, and gains less from a1. Only the weights tell of it.
    """

    name: ClassVar[str] = "sampled"

    def observe(self, cohort: Cohort) -> None:
        inside = cohort.uniform() < 0.6
        cohort["weight"] = np.where(inside, 0.2 / 0.6, 0.8 / 0.4)
        cohort["y"] = cohort["y"] - (inside - 0.2) * (1.5 + self.effect * (cohort["a1"] - 0.5))

    def describe(self, frame: pd.DataFrame) -> Study:
        return Study(frame, STAGES, "y", better="higher", sampling_weights="weight")

    def naive(self, study: Study) -> Study:
        """The same patients, unweighted."""
        return study.replace(sampling_weights=None)
