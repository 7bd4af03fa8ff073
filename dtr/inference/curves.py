"""The survival curve of a regime."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.horizon import survival_to
from dtr.data.stage import Survival
from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import SettingError
from dtr.inference.estimate import Estimate
from dtr.inference.evaluation import Plan
from dtr.interfaces.evaluation import Evaluator
from dtr.interfaces.method import Method
from dtr.interfaces.policy import Policy
from dtr.plain import plain


@plain
class SurvivalCurve(Displayed):
    """The chance of surviving each time. `estimates` are the raw values, which subtract."""

    times: tuple[float, ...]
    estimates: tuple[Estimate, ...]
    estimand: str
    time_name: str

    @property
    def notes(self) -> tuple[str, ...]:
        return self.estimates[-1].notes

    def to_frame(self) -> pd.DataFrame:
        """The curve with pointwise 95% intervals, made decreasing and kept between 0 and 1."""
        from scipy.optimize import isotonic_regression

        frame = pd.DataFrame([e.row() for e in self.estimates], pd.Index(self.times, name="time"))
        for column in ("value", "low", "high"):
            frame[column] = isotonic_regression(frame[column].to_numpy(), increasing=False).x.clip(
                0, 1
            )
        return frame


def survival_curve(
    study: Study,
    policy: Policy | Method | str,
    times: Iterable[float] | None = None,
    evaluator: Evaluator | str = "dr",
    *,
    seed: int = 0,
    workers: int | None = None,
    **settings: Any,
) -> SurvivalCurve:
    """Survival under a policy, by default at 12 times up to the study's horizon; see `evaluate`."""
    plan, rest = Plan.of(study, evaluator, seed, workers, settings)
    outcome = study.outcome
    if not isinstance(outcome, Survival):
        raise SettingError("A survival curve needs a study whose outcome is a dtr.Survival.")
    grid = np.unique(
        np.linspace(0, outcome.horizon, 13)[1:] if times is None else list(times)
    ).tolist()
    if not grid or not 0 < grid[0] <= grid[-1] <= outcome.horizon:
        raise SettingError(
            f"`times` lie after 0 and no later than the horizon, {outcome.horizon:g}."
        )
    views = [survival_to(study, outcome, time) for time in grid]
    scored, estimand = plan.score(plan.subject(policy, rest), views)
    under = estimand.removeprefix(f"{study.quantity} ")
    estimates = [
        plan.summarise(one, f"survival to {time:g} {under}")
        for one, time in zip(scored, grid, strict=True)
    ]
    return SurvivalCurve(tuple(grid), tuple(estimates), f"survival {under}", outcome.time)
