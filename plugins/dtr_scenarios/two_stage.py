"""Two-stage trials with 50 covariates and a reward after each stage."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dtr import FixedPolicy, Stage, Study
from dtr.extend import Cohort, CohortScenario, Floats, configuration
from dtr_scenarios.formulas import folded_mean, normal_cdf

BASELINE = [f"x{j + 1}" for j in range(50)]


class TwoStage(CohortScenario):
    """R1 ~ N(first_effect A1, 1) and R2 ~ N(second_effect A2, 1), with A = -1 or 1."""

    intermediate: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def first_effect(self, history: Any) -> Any: ...

    @abstractmethod
    def second_effect(self, history: Any) -> Any: ...

    @abstractmethod
    def best_second_reward(self, baseline: Any, a1: int) -> Any:
        """The mean of |second_effect| after `a1`."""

    def respond(self, cohort: Cohort) -> None:
        """Record the `intermediate` covariates."""

    def course(self, cohort: Cohort) -> Floats:
        for name in BASELINE:
            cohort[name] = cohort.normal()
        mean = self.first_effect(cohort) * cohort.treat("a1", (-1, 1))
        cohort["r1"] = mean + cohort.normal()
        self.respond(cohort)
        cohort["r2"] = self.second_effect(cohort) * cohort.treat("a2", (-1, 1)) + cohort.noise()
        return np.asarray(mean + cohort["r2"])

    def describe(self, frame: pd.DataFrame) -> Study:
        first = Stage("a1", BASELINE, probabilities="equal", reward="r1")
        second = Stage("a2", self.intermediate, probabilities="equal", reward="r2")
        return Study(frame, [first, second], better="higher")

    @property
    def optimal_policy(self) -> FixedPolicy:
        def first(history: pd.DataFrame) -> Any:
            later = self.best_second_reward(history, 1) - self.best_second_reward(history, -1)
            return np.where(2 * self.first_effect(history) + later > 0, 1, -1)

        def second(history: pd.DataFrame) -> Any:
            return np.where(self.second_effect(history) > 0, 1, -1)

        return FixedPolicy({"a1": first, "a2": second})


@configuration
class TwoStage1(TwoStage):
    """A ring-shaped second rule (Zhao, Zeng, Laber and Kosorok 2015, scenario 1)."""

    name: ClassVar[str] = "two-stage-1"

    def first_effect(self, history: Any) -> Any:
        return 0.5 * history["x3"]

    def second_effect(self, history: Any) -> Any:
        return _ring(history) + history["r1"]

    def best_second_reward(self, baseline: Any, a1: int) -> Any:
        return folded_mean(_ring(baseline) + self.first_effect(baseline) * a1)


def _ring(history: Any) -> Any:
    square = history["x1"] ** 2 + history["x2"] ** 2
    return (square - 0.2) * (0.5 - square)


@configuration
class TwoStage2(TwoStage):
    """Two binary responses between the stages (Zhao, Zeng, Laber and Kosorok 2015, scenario 2)."""

    name: ClassVar[str] = "two-stage-2"
    intermediate: ClassVar[tuple[str, ...]] = ("u", "w")

    def first_effect(self, history: Any) -> Any:
        return 1 + 1.5 * history["x3"]

    def respond(self, cohort: Cohort) -> None:
        cohort["u"] = (1.25 * cohort["x1"] * cohort["a1"] + cohort.normal() > 0).astype(int)
        cohort["w"] = (-1.75 * cohort["x2"] * cohort["a1"] + cohort.normal() > 0).astype(int)

    def second_effect(self, history: Any) -> Any:
        return 0.5 + history["r1"] + 0.5 * (history["a1"] + history["u"] - history["w"])

    def best_second_reward(self, baseline: Any, a1: int) -> Any:
        u, w = normal_cdf(1.25 * baseline["x1"] * a1), normal_cdf(-1.75 * baseline["x2"] * a1)
        centre = 0.5 + (self.first_effect(baseline) + 0.5) * a1
        shifts = {0.5: u * (1 - w), -0.5: (1 - u) * w, 0: u * w + (1 - u) * (1 - w)}
        return sum(chance * folded_mean(centre + shift) for shift, chance in shifts.items())
