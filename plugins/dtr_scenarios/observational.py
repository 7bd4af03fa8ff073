"""Two-stage cohorts in which doctors, not dice, chose the treatments."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dtr import FixedPolicy, Stage, Study, per_stage
from dtr.extend import Cohort, CohortScenario, Floats, configuration
from dtr_scenarios.formulas import logistic_odds


@configuration
class CD4(CohortScenario):
    """When to start HIV therapy (Zhang, Tsiatis, Laber and Davidian 2013). Optimum 1120.

    Those who start at the first stage stay on therapy, so only the others face the second.
    """

    name: ClassVar[str] = "cd4"

    def course(self, cohort: Cohort) -> Floats:
        cohort["x1"] = x1 = np.abs(450 + 150 * cohort.normal())
        a1 = cohort.treat("a1", (0, 1), logistic_odds(2 - 0.006 * x1))
        cohort["x2"] = x2 = np.abs(1.25 * x1 + 60 * cohort.normal())
        a2 = cohort.treat("a2", (0, 1), logistic_odds(0.8 - 0.004 * x2), among=a1 == 0)
        regret = np.abs(250 - x1) * (a1 != (x1 < 250))
        regret += (1 - a1) * np.abs(720 - 2 * x2) * (a2 != (x2 < 360))
        cohort["y"] = 400 + 1.6 * x1 - regret + 60 * cohort.noise()
        return cohort["y"]

    def describe(self, frame: pd.DataFrame) -> Study:
        stages = [Stage("a1", ["x1"]), Stage("a2", ["x2"], eligible={"a1": 0})]
        return Study(frame, stages, "y", better="higher")

    @property
    def optimal_policy(self) -> FixedPolicy:
        return FixedPolicy(
            {"a1": lambda h: 1 * (h["x1"] < 250), "a2": lambda h: 1 * (h["x2"] < 360)}
        )


@configuration
class Confounded(CohortScenario):
    """Treatment and outcome both depend on squares, so plain linear models are wrong for each.

    `propensity_formulas` are right. So are `outcome_formulas`, for every policy whose second rule
    reads only x2 and a1, as the optimal one does.
    """

    name: ClassVar[str] = "confounded"
    propensity_formulas: ClassVar[Any] = per_stage({"a1": "x1 + I(x1**2)", "a2": "x2 + I(x2**2)"})
    outcome_formulas: ClassVar[Any] = per_stage(
        {"a1": "a1 * x1 + I(x1**2)", "a2": "a1 * x1 + I(x1**2) + a2 * x2 + I(x2**2)"}
    )

    def course(self, cohort: Cohort) -> Floats:
        # Bounded covariates keep every propensity between 0.1 and 0.9.
        cohort["x1"] = x1 = 3 * cohort.uniform() - 1.5
        a1 = cohort.treat("a1", (0, 1), logistic_odds(-0.8 + 0.3 * x1 + x1**2))
        cohort["x2"] = x2 = 3 * cohort.uniform() - 1.5 + 0.25 * (2 * a1 - 1)
        a2 = cohort.treat("a2", (0, 1), logistic_odds(0.8 + 0.2 * x2 - 0.8 * x2**2))
        cohort["y"] = x1 + 2 * x1**2 + a1 * x1 - x2**2 + a2 * x2 + cohort.noise()
        return cohort["y"]

    def describe(self, frame: pd.DataFrame) -> Study:
        return Study(frame, [Stage("a1", ["x1"]), Stage("a2", ["x2"])], "y", better="higher")

    @property
    def optimal_policy(self) -> FixedPolicy:
        # a1 raises the mean of max(x2, 0) by (1.75² - 1.25²) / 6 = 0.25, and leaves that of x2².
        return FixedPolicy(
            {"a1": lambda h: 1 * (h["x1"] > -0.25), "a2": lambda h: 1 * (h["x2"] > 0)}
        )
