"""Small studies with a known answer, and the assertions that the checks share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.stage import Stage
from dtr.data.study import Study
from dtr.errors import DTRError
from dtr.interfaces.method import LearntPolicy, Method

COVARIATES = ("x", "z", "site")


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def patients(n: int, seed: int = 0, options: Sequence[Any] = ("a", "b")) -> pd.DataFrame:
    """A two-stage trial. `best` is the last option where x > 0, else the first; at stage two,
    which only non-responders face, "up" is best where w > 0."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.normal(size=n) for name in ("x", "z", "w")})
    frame["site"] = rng.choice(["north", "south", "east"], n)
    arm = rng.integers(len(options), size=n)
    frame["a1"] = np.array(options, dtype=object)[arm]
    frame["best"] = np.array(options, dtype=object)[np.where(frame["x"] > 0, -1, 0)]
    frame["responded"] = (rng.random(n) < 0.3).astype(int)
    frame["a2"] = pd.Series(rng.choice(["up", "down"], n)).where(frame["responded"] == 0)
    slope = np.select([arm == 0, arm == len(options) - 1], [-1.0, 1.0])
    frame["y1"] = 2 * slope * frame["x"] - (slope == 0) + 0.5 * frame["z"] + rng.normal(0, 0.5, n)
    frame["y"] = frame["y1"] + 1.5 * frame["w"] * frame["a2"].map({"up": 1, "down": -1}).fillna(0)
    return frame


def one_stage(frame: pd.DataFrame, covariates: Sequence[str] = COVARIATES, **stage: Any) -> Study:
    stage = {"probabilities": "equal"} | stage
    return Study(frame, [Stage("a1", covariates, **stage)], "y1", better="higher")


def two_stages(frame: pd.DataFrame, covariates: Sequence[str] = COVARIATES, **study: Any) -> Study:
    stages = [
        Stage("a1", covariates, probabilities="equal"),
        Stage("a2", ["w", "responded"], eligible={"responded": 0}, probabilities="equal"),
    ]
    study = {"outcome": "y", "better": "higher"} | study
    return Study(frame, stages, **study)


def most_options(method: Method) -> tuple[str, ...]:
    """Three options, unless the method clearly refuses more than two."""
    try:
        method.fit(one_stage(patients(90, options=("a", "b", "c"))))
    except DTRError as error:
        expect("two options" in str(error), f"three options failed for another reason: {error}")
        return ("a", "b")
    return ("a", "b", "c")


def advice(policy: LearntPolicy, frame: pd.DataFrame) -> list[Any]:
    """Every stage's recommendations, end to end."""
    each = (policy.recommend(frame, stage) for stage in policy.schema.names)
    return [None if pd.isna(label) else label for labels in each for label in labels]


def expect_same(first: Sequence[Any], second: Sequence[Any], change: str) -> None:
    changed = sum(a != b for a, b in zip(first, second, strict=True))
    expect(changed == 0, f"{change} changed {changed} of {len(first)} recommendations")


def expect_mostly(labels: "pd.Series[Any]", wanted: Any, why: str, share: float = 0.75) -> None:
    right = float((labels == wanted).mean())
    expect(right >= share, f"only {right:.0%} of patients get the right option {why}")


def refusal(action: Any, *arguments: Any) -> str:
    """The message of the DTRError that a call must raise."""
    try:
        action(*arguments)
    except DTRError as error:
        return str(error)
    raise AssertionError("a result was returned where a DTRError was due")
