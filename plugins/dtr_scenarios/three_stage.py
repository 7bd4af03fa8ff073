"""Three-stage trials in which each wrong decision costs a known amount. The optimum is 20."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dtr import FixedPolicy, Stage, Study
from dtr.extend import Cohort, CohortScenario, Floats, configuration, setting

GROWTH = {2: 1.5, 3: 0.5}
LOSSES = {1: (0.6, 40), 2: (0.8, 60), 3: (1.4, 40)}


class Regrets(CohortScenario):
    """Y = 20 - sum of |slope X_k1 - offset| over the stages at which A_k is not the best."""

    @abstractmethod
    def covariates(self, k: int) -> list[str]:
        """The columns that are new at stage k."""

    @abstractmethod
    def treats(self, k: int, history: Any) -> Any:
        """Whether option 1 is the best at stage k."""

    def course(self, cohort: Cohort) -> Floats:
        y = 20 + cohort.noise()
        for k, (slope, offset) in LOSSES.items():
            names = self.covariates(k)
            if k == 1:
                for name in names:
                    cohort[name] = 45 + 15 * cohort.normal()
            else:
                for name, earlier in zip(names, self.covariates(k - 1), strict=False):
                    cohort[name] = GROWTH[k] * cohort[earlier] + 10 * cohort.normal()
            wrong = cohort.treat(f"a{k}", (0, 1)) != self.treats(k, cohort)
            y -= np.abs(slope * cohort[names[0]] - offset) * wrong
        cohort["y"] = y
        return y

    def describe(self, frame: pd.DataFrame) -> Study:
        stages = [Stage(f"a{k}", self.covariates(k), probabilities="equal") for k in LOSSES]
        return Study(frame, stages, "y", better="higher")

    @property
    def optimal_policy(self) -> FixedPolicy:
        def best(k: int, history: pd.DataFrame) -> Any:
            return self.treats(k, history).astype(int)

        return FixedPolicy({f"a{k}": partial(best, k) for k in LOSSES})


@configuration
class ThreeStage(Regrets):
    """Three stages with one threshold each (Zhao, Zeng, Laber and Kosorok 2015, scenario 3)."""

    name: ClassVar[str] = "three-stage"

    baseline: int = setting(
        default=3, minimum=1, staged=False, help="Baseline covariates; only the first matters."
    )

    def covariates(self, k: int) -> list[str]:
        return [f"x1{j + 1}" for j in range(self.baseline)] if k == 1 else [f"x{k}"]

    def treats(self, k: int, history: Any) -> Any:
        return history[self.covariates(k)[0]] > (30 if k == 1 else 40)


class Wide(Regrets):
    def covariates(self, k: int) -> list[str]:
        return [f"x{k}_{j + 1}" for j in range(40 if k == 1 else 5)]


@configuration
class WideLinear(Wide):
    """Three stages and 50 covariates; the best rules compare two covariates."""

    name: ClassVar[str] = "wide-linear"

    def treats(self, k: int, history: Any) -> Any:
        return history[f"x{k}_1"] > history[f"x{k}_2"]


@configuration
class WideTree(Wide):
    """Three stages and 50 covariates; the best rules are trees of depth two."""

    name: ClassVar[str] = "wide-tree"

    def treats(self, k: int, history: Any) -> Any:
        above, below = {1: (40, 60), 2: (60, 90), 3: (30, 50)}[k]
        return (history[f"x{k}_1"] > above) & (history[f"x{k}_2"] < below)
