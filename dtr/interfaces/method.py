"""Methods, and the policies that they learn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd

from dtr.data.fingerprints import Fingerprints
from dtr.data.schema import Schema
from dtr.data.study import Study
from dtr.data.table import Table, as_frame
from dtr.display import Displayed
from dtr.interfaces.policy import Policy, option_code
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Outline, Rule
from dtr.interfaces.settings import Part, configuration, setting
from dtr.numerics.arrays import Ints
from dtr.plain import Plain, plain


@configuration
class Method(Part, ABC):
    """A way to learn a policy. It holds settings only; `fit` returns a new object."""

    quick: ClassVar[bool] = False
    """Whether `compare` runs it when no methods are named."""

    seed: int = setting(default=0, minimum=0, staged=False, help="Seeds every random step.")

    @abstractmethod
    def fit(self, study: Study) -> "LearntPolicy":
        """Build the result with `LearntPolicy.of`, or with `learn_backward`."""


@plain
class LearntPolicy(Displayed, Policy, Plain):
    """A rule for each stage, with the method and a fingerprint of the rows that taught it.

    counts: stage by stage, how many of those patients are recommended each option.
    problems: what each rule was fitted to, where the method has that. It is never saved.
    """

    method: Method
    schema: Schema
    rules: tuple[Rule, ...]
    counts: tuple[tuple[int, ...], ...]
    fingerprints: Fingerprints
    notes: tuple[str, ...] = ()
    problems: tuple[DecisionProblem, ...] = attrs.field(default=(), metadata={"saved": False})

    @classmethod
    def of(
        cls,
        method: Method,
        study: Study,
        rules: Sequence[Rule],
        notes: Sequence[str] = (),
        problems: Sequence[DecisionProblem] = (),
    ) -> Self:
        """The policy of `rules`, each of which reads its stage's `rule_features`."""
        study.require_overlap()
        method.check_stages(study.schema.names)
        counts = []
        for rule, data in zip(rules, study.decisions, strict=True):
            chosen = rule.choose(data.rule_features, data.supported)
            counts.append(tuple(np.bincount(chosen, minlength=data.n_options).tolist()))
        notes = tuple(dict.fromkeys((*study.notes, *notes)))
        return cls(
            method,
            study.schema,
            tuple(rules),
            tuple(counts),
            study.fingerprints,
            notes,
            tuple(problems),
        )

    def __repr__(self) -> str:
        return f"LearntPolicy({self.method.name}; {', '.join(self.schema.names)})"

    def rule(self, stage: str | None = None) -> Rule:
        return self.rules[self.schema.position(stage)]

    def outline(self, stage: str | None = None) -> Outline:
        """A stage's rule and restrictions: enough to apply the policy by hand."""
        schema = self.schema.stages[self.schema.position(stage)]
        rule = self.rule(stage).describe(schema.rule_columns, schema.treatment)
        eligible = schema.eligible.text(schema.columns)
        return Outline(
            f"{schema.name}, where {eligible}" if eligible else schema.name,
            (rule, *map(Outline, schema.restrictions())),
        )

    def recommend(self, patients: Any, stage: str | None = None) -> "pd.Series[Any]":
        """With visit-level data: one recommendation a row, or only for the rows of `stage`."""
        frame, visits = as_frame(patients), self.schema.visits
        if visits is None or visits.visit not in frame.columns:
            k = self.schema.position(stage)
            positions, used = pd.factorize(self._codes(frame, k))
            distinct = pd.Series(self._labels(k)[used], name=self.schema.names[k]).infer_objects()
            return distinct.take(positions).set_axis(frame.index)
        patient, position = visits.locate(frame)
        wide, labels = visits.pivot(frame, patient, position), np.full(len(frame), None)
        for k in np.unique(position) if stage is None else [self.schema.position(stage)]:
            labels[position == k] = self._labels(k)[self._codes(wide, k)[patient[position == k]]]
        return pd.Series(labels, frame.index, name=stage or "recommended").infer_objects()

    def decide(self, study: Study, k: int) -> Ints:
        data = study.decisions[k]
        if study.schema is self.schema:
            return self.rules[k].choose(data.rule_features, data.supported)
        return self._translated(study, k)

    def _translated(self, study: Study, k: int) -> Ints:
        """Another study codes its labels in its own way, and may list other covariates."""
        data = study.decisions[k]
        own = self.schema.position(data.name)
        chosen = self._codes(study.frame.iloc[data.rows], own)
        labels = self.schema.stages[own].treatment.labels
        codes = np.full(len(labels) + 1, -1)
        for j in np.unique(chosen[chosen >= 0]):
            codes[j] = option_code(labels[j], study, k)
        return codes[chosen]

    def _labels(self, k: int) -> Any:
        """By code; the code -1, of a patient who is not eligible, finds the blank at the end."""
        return np.array([*self.schema.stages[k].treatment.labels, None], dtype=object)

    def _codes(self, frame: pd.DataFrame, k: int) -> Ints:
        table = Table(frame, self.schema.id if self.schema.id in frame.columns else None)
        schema, rule = self.schema.stages[k], self.rules[k]
        eligible = self.schema.eligible(table, k)
        needed = schema.uses | {schema.tailoring[j] for j in rule.uses}
        history = self.schema.history(table, k, sorted(needed), eligible)
        open = schema.open(history)
        table.refuse(
            eligible & ~open.any(axis=1),
            f"The `options_by` columns of {schema.name!r} hold a combination unseen in training",
            "Check them, or declare that group's options in `open_options`.",
        )
        chosen = np.full(len(frame), -1)
        if eligible.any():
            history = history.take(eligible)
            supported = schema.narrowed(open[eligible], history)
            chosen[eligible] = rule.choose(history.select(schema.tailoring), supported)
        return chosen
