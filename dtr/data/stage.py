"""The user's description of one decision, and of a survival outcome."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal

import attrs

from dtr.data.hierarchy import Hierarchy
from dtr.data.labels import Label, as_label
from dtr.errors import SettingError, suggest


def as_names(value: str | Iterable[str]) -> tuple[str, ...]:
    """One column name or several."""
    names = (value,) if isinstance(value, str) or not isinstance(value, Iterable) else tuple(value)
    if not all(isinstance(name, str) for name in names):
        raise SettingError(f"Columns are named by text, not {value!r}. Put the names in quotes.")
    return tuple(dict.fromkeys(names))


def _tailoring(value: str | Iterable[str] | None) -> tuple[str, ...] | None:
    return None if value is None else as_names(value)


def _options(
    value: Hierarchy | Mapping[Any, Any] | Iterable[Any] | None,
) -> Hierarchy | tuple[Label, ...] | None:
    if value is None or isinstance(value, Hierarchy):
        return value
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise SettingError(f"`options` is a list of treatments or a hierarchy, not {value!r}.")
    if isinstance(value, Mapping):
        return Hierarchy(value)
    options = list(value)
    if any(isinstance(option, Mapping | list) for option in options):
        return Hierarchy(options)
    return tuple(dict.fromkeys(map(as_label, options)))


@attrs.frozen
class Stage:
    """One decision point.

    treatment: the column that records what each patient received.
    covariates: columns first seen just before this decision. The history adds everything earlier.
    options: the treatments, as a list or a `Hierarchy`. Default: those in the data.
    eligible: who faces this decision, as a mapping from column to a value or values.
    options_by: columns whose values decide which options are open.
    open_options: the options open in each `options_by` group. Default: those seen in the group.
    probabilities: "equal", or a mapping from option to a number or a column. Default: estimated.
    reward: a column earned after this decision.
    tailoring: the part of the history that a rule may use. Default: all of it.
    time: when the decision was taken (a column or one number), under a survival outcome.
    history: the earlier columns that this stage keeps. Default: all of them.
    """

    treatment: str
    covariates: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    options: Hierarchy | tuple[Label, ...] | None = attrs.field(default=None, converter=_options)
    eligible: Mapping[str, Any] | None = None
    options_by: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    open_options: Mapping[Any, Iterable[Any]] | None = None
    probabilities: Literal["equal"] | Mapping[Any, float | str] | None = None
    reward: str | None = None
    tailoring: tuple[str, ...] | None = attrs.field(default=None, converter=_tailoring)
    time: str | float | None = None
    history: tuple[str, ...] | None = attrs.field(default=None, converter=_tailoring)

    def __attrs_post_init__(self) -> None:
        mapping = (Mapping, type(None))
        for key, fits, wanted in [
            ("treatment", isinstance(self.treatment, str), "a column name"),
            ("reward", isinstance(self.reward, str | None), "a column name"),
            ("time", isinstance(self.time, str | Real | None), "a column name or a number"),
            ("eligible", isinstance(self.eligible, mapping), 'a mapping, as {"responded": 0}'),
            ("open_options", isinstance(self.open_options, mapping), "a mapping, group to options"),
            (
                "probabilities",
                isinstance(self.probabilities, mapping) or str(self.probabilities) == "equal",
                '"equal", or a mapping from each option to a number or a column',
            ),
        ]:
            if not fits:
                raise SettingError(
                    f"Stage {self.treatment!r}: `{key}` is {wanted}, not {getattr(self, key)!r}."
                )
        if self.open_options is not None and not self.options_by:
            raise SettingError(
                f"Stage {self.treatment!r} has `open_options`, so name the columns that define "
                "its groups in `options_by`."
            )


@attrs.frozen
class Survival:
    """A censored time: restricted mean survival time, or the chance of surviving the horizon.

    `event` is 1 where `time` is an event and 0 where it is censored.
    """

    time: str
    event: str
    horizon: float
    measure: Literal["rmst", "probability"] = "rmst"

    def __attrs_post_init__(self) -> None:
        for key, name in (("time", self.time), ("event", self.event)):
            if not isinstance(name, str):
                raise SettingError(f"A survival outcome's `{key}` is a column name, not {name!r}.")
        if not isinstance(self.horizon, Real) or not 0 < float(self.horizon) < math.inf:
            raise SettingError(f"The horizon is a positive number, not {self.horizon!r}.")
        if self.measure not in ("rmst", "probability"):
            hint = suggest(self.measure, ["rmst", "probability"])
            raise SettingError(f"There is no survival measure {self.measure!r}. {hint}")

    def __str__(self) -> str:
        what = "restricted mean" if self.measure == "rmst" else "survival probability"
        return f"{what} of {self.time} to {self.horizon:g}"
