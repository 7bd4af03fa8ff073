"""The rules that many methods share: a constant, a linear score, and the largest fitted value."""

from collections.abc import Sequence

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.features import Column, Features
from dtr.data.linear_form import LinearForm
from dtr.interfaces.models import FittedOutcome
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Outline, Rule, RuleLearner, first_open
from dtr.interfaces.settings import configuration
from dtr.numerics.arrays import Bools, Floats, Ints, best_open
from dtr.plain import plain


@plain
class ConstantRule(Rule):
    """Everyone gets the first open option of a ranking of all the options."""

    ranking: tuple[int, ...]

    @property
    def n_options(self) -> int:
        return len(self.ranking)

    @property
    def uses(self) -> tuple[int, ...]:
        return ()

    def choose(self, features: Features, open: Bools) -> Ints:
        return first_open(self.ranking, open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        first, *rest = (str(treatment.labels[j]) for j in self.ranking)
        fallback = f" (if it is not open: {', then '.join(rest)})" if len(rest) > 1 else ""
        return Outline(f"give everyone {first}{fallback}")


@configuration
class Constant(RuleLearner):
    """No tailoring: the option with the best mean score."""

    name = "constant"

    def fit(self, problem: DecisionProblem) -> ConstantRule:
        ranking: list[int] = []
        open = problem.open.copy()
        # Options are open to different patients, so each is compared with those patients' others.
        for _ in range(problem.n_options):
            others = (problem.scores * open).sum(axis=1) / np.maximum(open.sum(axis=1), 1)
            gain = problem.weights @ ((problem.scores - others[:, None]) * open)
            gain[~open.any(axis=0)] = -np.finfo(float).max
            gain[ranking] = -np.inf
            ranking.append(int(gain.argmax()))
            open[:, ranking[-1]] = False
        return ConstantRule(tuple(ranking))


@plain
class LinearRule(Rule):
    """The open option with the largest linear score."""

    form: LinearForm

    @classmethod
    def of(
        cls, encoder: Encoder, intercept: Floats, slopes: Floats, precision: float = 1e-6
    ) -> "LinearRule":
        """From coefficients (terms × options) on the encoder's matrix; see `LinearForm.of`."""
        return cls(
            LinearForm.of(encoder, intercept - intercept[0], slopes - slopes[:, :1], precision)
        )

    @property
    def n_options(self) -> int:
        return len(self.form.intercept)

    @property
    def uses(self) -> tuple[int, ...]:
        return self.form.uses

    def choose(self, features: Features, open: Bools) -> Ints:
        return best_open(self.form.scores(features), open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        labels = treatment.labels
        lines = [f"{labels[j]}: {self.form.formula(j, columns)}" for j in treatment.order]
        lines += filter(None, [self.form.blanks(columns)])
        return Outline("give the open option with the largest score", tuple(map(Outline, lines)))


@plain
class GreedyRule(Rule):
    """The open option with the largest fitted value."""

    fitted: FittedOutcome
    options: int

    @property
    def n_options(self) -> int:
        return self.options

    @property
    def uses(self) -> tuple[int, ...]:
        return self.fitted.uses

    def choose(self, features: Features, open: Bools) -> Ints:
        return best_open(self.fitted.predict(features), open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        names = ", ".join(columns[j].name for j in self.uses) or "no column"
        line = Outline(f"a model of {names}; it cannot be applied by hand")
        return Outline("give the open option with the best predicted outcome", (line,))
