"""Rule learners made of other parts: a regression of the scores, and a user's classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.features import Column, Features
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Outline, Rule, RuleLearner
from dtr.interfaces.settings import configuration, setting
from dtr.learning.rules import Constant, ConstantRule, LinearRule
from dtr.nuisance.estimators import estimator_input, fit_estimator, is_estimator
from dtr.numerics.arrays import Bools, Floats, Ints, best_open
from dtr.numerics.linear import least_squares
from dtr.plain import plain
from dtr.plugging.registry import resolve


def advantages(problem: DecisionProblem) -> Floats:
    """Scores less each patient's mean over their open options; 0 where closed."""
    counts = problem.open.sum(axis=1, keepdims=True)
    mean = (problem.scores * problem.open).sum(axis=1, keepdims=True) / counts
    centred: Floats = (problem.scores - mean) * problem.open
    return centred


@configuration
class ScoreRegression(RuleLearner):
    """Least squares of each option's scores on the features: doubly robust Q-learning."""

    name = "regression"

    def fit(self, problem: DecisionProblem) -> LinearRule:
        encoder = Encoder.fit(problem.features, problem.weights)
        matrix, lines = encoder.matrix(problem.features), []
        # Advantages are quieter, but comparable only where everyone has the same options.
        if (problem.open == problem.open[0]).all():
            return LinearRule.of(
                encoder, *least_squares(matrix, advantages(problem), problem.weights)
            )
        for scores, open in zip(problem.scores.T, problem.open.T, strict=True):
            lines.append(least_squares(matrix, scores, problem.weights * (open | ~open.any())))
        intercept, slopes = zip(*lines, strict=True)
        return LinearRule.of(encoder, np.array(intercept), np.column_stack(slopes))


@plain
class ClassifierRule(Rule):
    """A fitted classifier's class, or its next best where that is closed."""

    encoder: Encoder
    model: Any
    fallback: ConstantRule

    @property
    def n_options(self) -> int:
        return self.fallback.n_options

    @property
    def uses(self) -> tuple[int, ...]:
        return self.encoder.uses

    @property
    def holds_patients(self) -> bool:
        """Neighbours and support vectors are rows, and other estimators cannot be vouched for."""
        return True

    def choose(self, features: Features, open: Bools) -> Ints:
        matrix = estimator_input(self.encoder, features)
        chosen = np.asarray(self.model.predict(matrix), dtype=np.intp)
        closed = ~open[np.arange(len(open)), chosen]
        if closed.any():
            preferences = np.zeros((int(closed.sum()), self.n_options))
            if hasattr(self.model, "predict_proba"):
                preferences[:, self.model.classes_] = self.model.predict_proba(matrix[closed])
            preferences -= 1e-9 * np.argsort(self.fallback.ranking)
            chosen[closed] = best_open(preferences, open[closed])
        return chosen

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        names = ", ".join(columns[j].name for j in self.uses)
        line = Outline(f"a model of {names}; it cannot be applied by hand")
        return Outline(f"give the option that a {type(self.model).__name__} predicts", (line,))


@configuration
class Classifier(RuleLearner):
    """Weighted classification by a scikit-learn classifier.

    Each patient gives a row for every open option, weighted by its lead over their worst. With two
    options that is the sign of the contrast as label, and its size as weight.
    """

    name = "scikit-learn"

    estimator: Any = setting(kw_only=False, help="A classifier that takes sample weights.")

    def fit(self, problem: DecisionProblem) -> Rule:
        worst = np.where(problem.open, problem.scores, np.inf).min(axis=1, keepdims=True)
        lead = (problem.scores - worst) * problem.open * problem.weights[:, None]
        rows, options = np.nonzero(lead > 0)
        fallback = Constant().fit(problem)
        if len(np.unique(options)) < 2:
            return fallback
        encoder = Encoder.fit(problem.features, problem.weights)
        matrix = estimator_input(encoder, problem.features)[rows]
        model = fit_estimator(self.estimator, matrix, options, lead[rows, options], problem.seed)
        return ClassifierRule(encoder, model, fallback)


def as_rule_learner(spec: Any) -> RuleLearner:
    learner: RuleLearner = Classifier(spec) if is_estimator(spec) else resolve("rule learner", spec)
    return learner
