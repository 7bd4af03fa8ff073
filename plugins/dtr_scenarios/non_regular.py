"""Two-stage trials in which the second treatment may have no effect, which upsets intervals."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dtr import FixedPolicy, Stage, Study
from dtr.extend import Cohort, CohortScenario, Floats, configuration, setting
from dtr_scenarios.formulas import expit

# γ3, γ5, γ6, γ7, and δ1 = δ2.
CASES = (
    (0, 0, 0, 0, 0.5),
    (0, 0.01, 0, 0, 0.5),
    (-0.5, 0.5, 0, 0.5, 0.5),
    (-0.5, 0.25, 0.5, 0.5, 0.1),
    (-0.25, 0.75, 0.5, 0.5, 0.1),
    (0, 0.25, 0, 0.25, 0),
)


@configuration
class NonRegular(CohortScenario):
    """Y = γ3 A1 + (γ5 + γ6 O2 + γ7 A1) A2 + noise (after Chakraborty, Murphy and Strecher).

    Every variable is -1 or 1, and P(O2 = 1) = expit(δ1 O1 + δ2 A1).
    """

    name: ClassVar[str] = "non-regular"

    case: int = setting(
        default=1, minimum=1, maximum=len(CASES), staged=False, help="Which of the six settings."
    )

    def course(self, cohort: Cohort) -> Floats:
        cohort["o1"] = o1 = 2 * cohort.choice([1, 1]) - 1
        a1 = cohort.treat("a1", (-1, 1))
        cohort["o2"] = o2 = np.where(cohort.uniform() < self._response(o1, a1), 1, -1)
        second = self._second_effect(o2, a1) * cohort.treat("a2", (-1, 1))
        cohort["y"] = CASES[self.case - 1][0] * a1 + second + cohort.noise()
        return cohort["y"]

    def describe(self, frame: pd.DataFrame) -> Study:
        stages = [Stage(f"a{k}", [f"o{k}"], probabilities="equal") for k in (1, 2)]
        return Study(frame, stages, "y", better="higher")

    @property
    def coefficients(self) -> dict[str, float]:
        """The true first-stage Q-function, with A1 coded -1 and 1.

        The contrast of option 1 against -1 is twice the terms in a1.
        """
        o1, a1 = np.array([-1, -1, 1, 1]), np.array([-1, 1, -1, 1])
        terms = {"1": 1, "o1": o1, "a1": a1, "o1:a1": o1 * a1}
        return {name: float(np.mean(self._q(o1, a1) * term)) for name, term in terms.items()}

    @property
    def optimal_policy(self) -> FixedPolicy:
        return FixedPolicy(
            {
                "a1": lambda h: np.where(self._q(h["o1"], 1) > self._q(h["o1"], -1), 1, -1),
                "a2": lambda h: np.where(self._second_effect(h["o2"], h["a1"]) > 0, 1, -1),
            }
        )

    def _response(self, o1: Any, a1: Any) -> Floats:
        return expit(CASES[self.case - 1][4] * (o1 + a1))

    def _second_effect(self, o2: Any, a1: Any) -> Any:
        _, main, by_response, by_first, _ = CASES[self.case - 1]
        return main + by_response * o2 + by_first * a1

    def _q(self, o1: Any, a1: Any) -> Any:
        p = self._response(o1, a1)
        best = p * abs(self._second_effect(1, a1)) + (1 - p) * abs(self._second_effect(-1, a1))
        return CASES[self.case - 1][0] * a1 + best
