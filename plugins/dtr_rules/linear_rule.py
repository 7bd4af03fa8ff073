"""A fitted sparse linear rule."""

from collections.abc import Sequence

import numpy as np

from dtr.extend import Bools, Column, Features, Ints, LinearForm, Outline, Rule, best_open, plain
from dtr_rules.conditions import headcount


@plain
class ScoreRule(Rule):
    """The open option with the largest linear score. The first option's score is zero.

    patients: how many training rows get each option.
    tried: the options that somebody received. The others are a last resort.
    resolution: scores this close are tied, as they would be by hand.
    """

    form: LinearForm
    patients: tuple[int, ...]
    tried: Bools
    resolution: float

    @property
    def n_options(self) -> int:
        return len(self.tried)

    @property
    def uses(self) -> tuple[int, ...]:
        return self.form.uses

    def choose(self, features: Features, open: Bools) -> Ints:
        scores = self.form.scores(features) - self.resolution * np.arange(self.n_options)
        return best_open(scores, preferring(self.tried, open))

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        form, options = self.form, range(self.n_options)
        given = [f"{treatment.show(a)} ({headcount(self.patients[a])})" for a in options]
        if self.n_options == 2 and self.tried.all():
            lines = [
                f"if {form.formula(1, columns)} > 0: give {given[1]}",
                f"otherwise: give {given[0]}",
                "if that option is not open, give the other",
            ]
        else:
            lines = [f"{given[a]}: {form.formula(a, columns)}" for a in options]
            lines.append("give the open option with the largest score, or the first of a tie")
            if untried := [treatment.show(a) for a in options if not self.tried[a]]:
                lines.append(f"pass over {', '.join(untried)} unless nothing else is open")
        if any(term.kind != "number" for term in form.terms):
            lines.append("a statement in brackets counts 1 if it is known to be true, or else 0")
        lines += filter(None, [form.blanks(columns)])
        return Outline("linear rule (terms chosen by cross-validation)", tuple(map(Outline, lines)))


def preferring(tried: Bools, open: Bools) -> Bools:
    """`open` without the untried options, for each patient who has another."""
    if tried.all():
        return open
    narrowed = open & tried
    return np.where(narrowed.any(axis=1, keepdims=True), narrowed, open)
