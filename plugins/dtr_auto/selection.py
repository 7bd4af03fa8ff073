"""Choosing a class of rule by validated value."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from attrs import evolve

import dtr
from dtr.extend import (
    Constant,
    DecisionProblem,
    Floats,
    Ints,
    Rule,
    RuleLearner,
    TunedRuleLearner,
    advantages,
    best_open,
    plain,
    simplest_adequate,
    validated_values,
)
from dtr_auto.stack import Stack

CONSTANT, FLEXIBLE = "a constant rule", "a flexible rule"
TREE, LIST, LINEAR = "a tree", "a decision list", "a linear rule"
SIMPLEST_FIRST = (CONSTANT, TREE, LIST, LINEAR, FLEXIBLE)

# Scores are shrunk towards the stack's predictions, half way at these numbers of patients. The
# stack's part vanishes as the study grows, so a wrong stack cannot mislead for ever.
_EVEN_TRAINING, _EVEN_VALIDATION = 120, 800

# The standard errors that a simpler class may give up. A constant may give up more, though less
# once the stack's contrasts predict the scores' by `_CLEAR_VARIATION` standard errors.
_MARGIN, _CONSTANT_MARGIN, _VARYING_MARGIN, _CLEAR_VARIATION = 1.0, 2.0, 1.4, 2.0

# A simpler class may also give up this share of what tailoring gains.
_NEGLIGIBLE = 0.01

# Linear scores for more options are slow to fit and hardly easier to read than the stack.
_MOST_LINEAR_OPTIONS = 3


class Selection(RuleLearner):
    """The simplest class of rule whose validated value is close to the best.

    `scores` are the problem's before any cost or price. `reasons` explains each rule returned.
    """

    def __init__(self, stack: Stack, scores: Floats, interpretable: bool) -> None:
        self.stack, self.scores, self.interpretable = stack, scores, interpretable
        self.reasons: dict[Rule, str] = {}

    def fit(self, problem: DecisionProblem) -> Rule:
        return self.cross_fit(problem)[0]

    def cross_fit(self, problem: DecisionProblem) -> tuple[Rule, Ints]:
        contest = Contest(problem, self.stack, (self.scores - problem.scores).mean(axis=0))
        allowed = [CONSTANT, TREE, LIST]
        allowed += [LINEAR] * (self.interpretable or problem.n_options <= _MOST_LINEAR_OPTIONS)
        allowed += [FLEXIBLE] * (not self.interpretable)
        # The slower classes are fitted only if the simpler ones fall short of the best so far.
        field = {CONSTANT, TREE, FLEXIBLE}
        for name in allowed:
            field.add(name)
            if contest.adequate(name, field):
                break
        else:
            name = next(name for name in allowed if contest.adequate(name, set(allowed)))
        entry = contest.entry(name)
        rule = entry.final()
        self.reasons[rule] = contest.reason(name, field)
        return rule, entry.held_out


@plain
class Entry:
    """A class's decisions for held-out patients, and how to fit its rule to everyone."""

    held_out: Ints
    final: Callable[[], Rule]


class Contest:
    """The classes of rule on one problem, each fitted when first asked for."""

    def __init__(self, problem: DecisionProblem, stack: Stack, prices: Floats) -> None:
        self.problem, self.stack, self.prices = problem, stack, prices
        self._training = 1 / (1 + _EVEN_TRAINING / len(problem))
        self._whole = self._shrunk(stack.in_sample, self._training)
        self._judge = self._shrunk(
            stack.held_out, 1 / (1 + (_EVEN_VALIDATION / len(problem)) ** 0.5)
        )
        self._entries: dict[str, Entry] = {}

    def entry(self, name: str) -> Entry:
        if name not in self._entries:
            self._entries[name] = self._entered(name)
        return self._entries[name]

    def adequate(self, name: str, field: set[str]) -> bool:
        """Whether a class comes within its margin of the best of `field`."""
        margin = _MARGIN
        if name == CONSTANT:
            margin = _VARYING_MARGIN if self._effects_vary else _CONSTANT_MARGIN
        standings = self._standings(field)
        shortfall, error = standings[name]
        negligible = _NEGLIGIBLE * standings[CONSTANT][0]
        # Rounding must not separate classes that tie.
        rounding = 1e-9 * float(np.abs(advantages(self._judge)).mean())
        return shortfall <= max(margin * error, negligible) + rounding

    def reason(self, chosen: str, field: set[str]) -> str:
        standings = ", ".join(
            f"{name} {shortfall:.2g} (SE {error:.2g})" if shortfall > 0 else f"{name} 0"
            for name, (shortfall, error) in self._standings(field).items()
        )
        if not self.adequate(chosen, field):
            why = "it is the simplest of the best readable classes"
        elif chosen == CONSTANT:
            why = "no tailored rule did clearly better"
        else:
            why = "each simpler class did worse by over a standard error"
        return (
            f"{chosen} was chosen: {why}. Validated shortfall from the best class: {standings}. "
            "These lean on the outcome model and only rank the classes; `evaluate` estimates gains."
        )

    def _entered(self, name: str) -> Entry:
        problem, stack = self.problem, self.stack
        if name == CONSTANT:
            # Scored in sample: between equal options, each fold would pick the one that did worse
            # in its held-out patients, and so flatter every tailored rule.
            rule = Constant().fit(self._whole)
            return Entry(rule.choose(problem.features, problem.open), lambda: rule)
        if name == FLEXIBLE:
            chosen = best_open(stack.held_out - self.prices, problem.open)
            return Entry(
                chosen, lambda: evolve(stack.rule, offsets=stack.rule.offsets - self.prices)
            )
        learner = _learner(name)
        paths = np.hstack([learner.held_out_choices(train, test) for train, test in self._folds])
        paths = paths[:, np.concatenate([test for _, test in stack.splits]).argsort()]
        size = simplest_adequate(self._judge, paths, learner.margin)
        return Entry(paths[size], partial(learner.candidate, self._whole, size))

    @cached_property
    def _folds(self) -> list[tuple[DecisionProblem, DecisionProblem]]:
        """Each fold's training scores lean on a stack that has not seen its held-out patients."""
        return [
            (self._shrunk(fitted, self._training).take(train), self.problem.take(test))
            for fitted, (train, test) in zip(
                self.stack.without_fold, self.stack.splits, strict=True
            )
        ]

    @cached_property
    def _effects_vary(self) -> bool:
        """The calibration test: do the held-out contrasts covary with the scores' own?"""
        share = self.problem.weights / self.problem.weights.sum()
        predicted = advantages(self.problem.replace(scores=self.stack.held_out))
        observed = advantages(self.problem)
        products = ((predicted - share @ predicted) * (observed - share @ observed)).sum(axis=1)
        covariance, rounding = share @ products, 1e-9 * np.mean(observed**2)
        error = np.sqrt(share**2 @ (products - covariance) ** 2)
        return bool(covariance > _CLEAR_VARIATION * error + rounding)

    def _standings(self, field: set[str]) -> dict[str, tuple[float, float]]:
        """Each class's shortfall from the best of `field`, and its standard error."""
        names = [name for name in SIMPLEST_FIRST if name in field]
        decisions = np.array([self.entry(name).held_out for name in names])
        pairs = zip(*validated_values(self._judge, decisions), strict=True)
        return {name: (float(a), float(b)) for name, (a, b) in zip(names, pairs, strict=True)}

    def _shrunk(self, fitted: Floats, kept: float) -> DecisionProblem:
        scores = kept * self.problem.scores + (1 - kept) * (fitted - self.prices)
        return self.problem.replace(scores=scores)


def _learner(name: str) -> TunedRuleLearner:
    learner = {
        TREE: partial(dtr.rule, "cart", min_leaf=3),
        LIST: partial(dtr.rule, "list", max_conditions=4),
        LINEAR: partial(dtr.rule, "linear", max_terms=4),
    }[name]()
    assert isinstance(learner, TunedRuleLearner)
    return learner
