"""The rule of a fitted blip or linear Q-function."""

from collections.abc import Sequence

import numpy as np

from dtr.blips.equations import Equations
from dtr.data.encoding import Encoder, Term
from dtr.data.features import Column, Features
from dtr.data.linear_form import LinearForm
from dtr.formulas.design import Design
from dtr.interfaces.rule import Outline, Rule
from dtr.numerics.arrays import Bools, Ints, best_open
from dtr.plain import plain

_BLOCK = 32_768


@plain
class BlipRule(Rule):
    """The open option with the largest gain, a linear form in the columns of `terms`."""

    terms: Design
    form: LinearForm

    @classmethod
    def of(cls, stage: Equations) -> "BlipRule":
        layout, data = stage.layout, stage.data
        lines = stage.lines(stage.parameters[None])[0]
        gains = (lines - lines[data.treatment.order[0]]).T
        varying = [j for j in layout.tailoring[1:].tolist() if np.isfinite(layout.scale[j])]
        numbers = tuple(Term(j, "number") for j in varying)
        encoder = Encoder(numbers, layout.centre[varying], layout.scale[varying])
        form = LinearForm.of(encoder, gains[0], gains[varying])
        terms = layout.basis.select(term.column for term in form.terms).within(data.tailoring)
        renumbered = tuple(Term(j, "number") for j in range(len(terms)))
        return cls(terms, LinearForm(renumbered, form.intercept, form.slopes))

    @property
    def n_options(self) -> int:
        return len(self.form.intercept)

    @property
    def uses(self) -> tuple[int, ...]:
        return self.terms.uses

    def choose(self, features: Features, open: Bools) -> Ints:
        self.terms.require_seen(features)
        chosen = np.empty(len(features), dtype=np.intp)
        for start in range(0, len(features), _BLOCK):
            rows = slice(start, start + _BLOCK)
            gains = self.terms.matrix(features.take(rows)) @ self.form.slopes + self.form.intercept
            chosen[rows] = best_open(gains, open[rows])
        return chosen

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        named = [Column(text) for text in self.terms.texts(columns)]
        lines = [f"{treatment.labels[j]}: {self.form.formula(j, named)}" for j in treatment.order]
        lines += filter(None, [self.terms.blanks(columns)])
        return Outline("give the open option with the largest score", tuple(map(Outline, lines)))
