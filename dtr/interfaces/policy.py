"""Policies: who gets what, at every stage."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.labels import find_label
from dtr.data.study import Study
from dtr.data.table import Table, as_frame
from dtr.errors import DataError, SettingError, listing, suggest
from dtr.interfaces.rule import first_open
from dtr.numerics.arrays import Ints


class Policy(ABC):
    """A regime. Subclasses give `recommend`; evaluators call `decide`."""

    @abstractmethod
    def recommend(self, patients: Any, stage: str | None = None) -> "pd.Series[Any]":
        """The user's own labels on the frame's index, missing where a patient is not eligible."""

    def decide(self, study: Study, k: int) -> Ints:
        """The option for each patient in `study.decisions[k]`, or -1 where there is none."""
        data = study.decisions[k]
        # Only the history is handed over, so nothing later can reach a rule.
        history = study.frame[data.features.names].iloc[data.rows]
        codes, labels = Table(self.recommend(history, data.name).to_frame("it")).labels("it")
        options = [option_code(label, study, k) for label in labels]
        return np.array([*options, -1])[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def option_code(label: object, study: Study, k: int) -> int:
    treatment = study.decisions[k].treatment
    if (code := find_label(label, treatment.labels)) is None:
        raise SettingError(
            f"The policy gives {label!r}, which nobody received at stage {treatment.name!r}. "
            + suggest(label, treatment.labels)
        )
    return code


class FixedPolicy(Policy):
    """A regime that is stated, not learnt.

    Each stage maps to an option, to a list of options of which each patient gets the first that is
    open to them, or to a function from a frame of histories to one option a row.

    >>> FixedPolicy({"a1": "drug", "a2": lambda h: np.where(h["age"] > 60, "stop", "switch")})
    FixedPolicy(a1: drug; a2: by rule)
    """

    def __init__(self, stages: Mapping[str, Any | Callable[[pd.DataFrame], Any]]) -> None:
        if not isinstance(stages, Mapping):
            raise SettingError('A fixed policy maps each stage to its option, as {"a1": "drug"}.')
        self.stages = dict(stages)

    def __str__(self) -> str:
        def text(choice: Any) -> str:
            options = choice if isinstance(choice, list | tuple) else [choice]
            return "by rule" if callable(choice) else " or else ".join(map(str, options))

        return "; ".join(f"{stage}: {text(choice)}" for stage, choice in self.stages.items())

    def __repr__(self) -> str:
        return f"FixedPolicy({self})"

    def recommend(self, patients: Any, stage: str | None = None) -> "pd.Series[Any]":
        frame = as_frame(patients)
        if stage is None and len(self.stages) == 1:
            (stage,) = self.stages
        choice = self._choice(stage)
        if isinstance(choice, list | tuple):
            raise SettingError(f"Which of {listing(choice)} is open depends on a study's design.")
        if callable(choice):
            try:
                choice = choice(frame)
            except (KeyError, AttributeError) as error:
                raise DataError(
                    f"The rule for {stage!r} failed ({error}). It sees only the history, "
                    f"{listing(frame.columns)}; list any other column in `covariates`."
                ) from error
        if isinstance(choice, pd.Series) and choice.index.is_unique and frame.index.is_unique:
            choice = choice.reindex(frame.index) if choice.index.isin(frame.index).all() else choice
        if np.ndim(choice) and np.shape(choice) != (len(frame),):
            raise DataError(f"The rule for {stage!r} must give one option for each of the rows.")
        return pd.Series(np.asarray(choice) if np.ndim(choice) else choice, frame.index, name=stage)

    def decide(self, study: Study, k: int) -> Ints:
        for stage in self.stages:
            study.schema.position(stage)
        data = study.decisions[k]
        choice = self._choice(data.name)
        if callable(choice):
            return super().decide(study, k)
        options = choice if isinstance(choice, list | tuple) else [choice]
        ranking = [option_code(label, study, k) for label in options]
        chosen = first_open(ranking, data.open)
        return np.where(np.isin(chosen, ranking), chosen, ranking[0])

    def _choice(self, stage: str | None) -> Any:
        if stage not in self.stages:
            raise SettingError(
                f"The fixed policy says nothing about stage {stage!r}; it covers "
                f"{listing(self.stages)}. Give it an option for every stage."
            )
        return self.stages[stage]
