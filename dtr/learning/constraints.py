"""Treatment costs, and caps on the share of patients who get an option."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from dtr.data.features import Column
from dtr.data.labels import Label, as_label, find_label
from dtr.errors import SettingError
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Rule, RuleLearner
from dtr.numerics.arrays import Floats, Ints

ByOption: TypeAlias = tuple[tuple[Label, float], ...]


def by_option(value: Any) -> ByOption:
    """A mapping from option to number, frozen."""
    pairs = list(value.items()) if isinstance(value, Mapping) else value
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(pair, list | tuple)
        and isinstance(pair[-1], Real)
        and np.isfinite(float(pair[-1]))
        for pair in pairs
    ):
        raise SettingError(f'Expected a number for each option, as {{"drug": 0.3}}, not {value!r}.')
    return tuple((as_label(option), float(number)) for option, number in pairs)


def per_option(pairs: ByOption, treatment: Column, default: float) -> Floats:
    numbers = np.full(len(treatment.labels), default)
    for option, number in pairs:
        if (j := find_label(option, treatment.labels)) is not None:
            numbers[j] = number
    return numbers


def fit_within_caps(
    learner: RuleLearner, problem: DecisionProblem, caps: Floats
) -> tuple[Rule, Ints]:
    """The best rule found that keeps to `caps`, and its out-of-fold decisions.

    An option over its cap is given a price, the lowest at which the learner keeps to the cap.
    """
    prices, shares = np.zeros(problem.n_options), problem.weights / problem.weights.sum()
    found: list[tuple[float, Rule, Ints]] = []

    def excess() -> Floats:
        rule, held_out = learner.cross_fit(problem.replace(scores=problem.scores - prices))
        chosen = rule.choose(problem.features, problem.open)
        over: Floats = np.bincount(chosen, shares, problem.n_options) - caps - 1e-12
        if (over <= 0).all():
            found.append((problem.value(held_out), rule, held_out))
        return over

    over, spread = excess(), float(np.ptp(problem.scores, axis=1).mean()) or 1.0
    for _ in range(3 * problem.n_options):
        if found:
            return max(found, key=lambda candidate: candidate[0])[1:]
        j = int(over.argmax())
        low, high = prices[j], prices[j] + spread
        prices[j] = high
        while (over := excess())[j] > 0 and high < 1e6 * spread:
            low, high = high, 4 * high
            prices[j] = high
        for _ in range(10):
            prices[j] = (low + high) / 2
            if (trial := excess())[j] > 0:
                low = prices[j]
            else:
                high, over = prices[j], trial
        prices[j] = high
    raise SettingError(
        f"No rule for {problem.treatment.name!r} keeps within `caps`: too many patients have no "
        "other option open. Raise the caps."
    )
