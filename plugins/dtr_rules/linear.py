"""The sparse linear rule."""

from functools import partial
from itertools import islice

import numpy as np

from dtr.extend import (
    Bools,
    ConstantRule,
    DecisionProblem,
    Encoder,
    Floats,
    Ints,
    LinearForm,
    Rule,
    configuration,
    setting,
)
from dtr_rules.arrays import TOLERANCE
from dtr_rules.boundary import Boundary
from dtr_rules.linear_rule import ScoreRule, preferring
from dtr_rules.plans import relative_gains
from dtr_rules.readable import Draft, ReadableLearner
from dtr_rules.terms import encoder_by_name, only

# From coarse to fine, as shares of the scores' spread.
_PRECISIONS = 10.0 ** -np.arange(0, 12, 0.5)


@configuration
class Linear(ReadableLearner):
    """Linear scores in a few terms, their number chosen by cross-validated value.

    Terms enter one at a time, by the value of the policy that a weighted logistic fit gives with
    each. Exact line searches then lower the weighted 0-1 loss itself,
    Σᵢ wᵢ (max score(i) − score(i, chosen)).
    """

    name = "linear"
    margin = 0.5

    max_terms: int = setting(default=6, minimum=0, maximum=50, help="The most terms tried.")

    def drafts(self, problem: DecisionProblem) -> list[Draft]:
        options = np.arange(problem.n_options)
        tried = np.isin(options, options if problem.received is None else problem.received)
        tried &= problem.open.any(axis=0)
        problem = problem.replace(open=preferring(tried, problem.open))
        boundary = Boundary(relative_gains(problem).T, problem.open)
        everything = encoder_by_name(problem)
        steps = boundary.forward(everything.matrix(problem.features))
        drafts: list[Draft] = []
        best = -np.inf
        for chosen, design, smooth in islice(steps, self.max_terms + 1):
            coefficients, value = boundary.refined(design, smooth)
            if value > best + TOLERANCE:
                best = value
                draft = partial(_rule, problem, tried, only(everything, chosen), coefficients)
            drafts.append(draft)
        return drafts + drafts[-1:] * (self.max_terms + 1 - len(drafts))


def _rule(
    problem: DecisionProblem, tried: Bools, encoder: Encoder, coefficients: Floats, rounded: bool
) -> Rule:
    if not coefficients[1:].any():
        return ConstantRule(tuple(np.lexsort([-coefficients[0].round(7), ~tried]).tolist()))
    # Scale the scores so that the strongest term has a coefficient of 1 in its own units.
    strengths = np.abs(coefficients[1:]).max(axis=1)
    spread = float(encoder.scale[strengths.argmax()])
    coefficients = coefficients * spread / strengths.max()
    slopes = coefficients[1:] / encoder.scale[:, None]
    form = LinearForm(encoder.terms, coefficients[0] - encoder.centre @ slopes, slopes)

    def decisions(form: LinearForm) -> Ints:
        return ScoreRule(form, (), tried, 1e-9 * spread).choose(problem.features, problem.open)

    chosen = decisions(form)
    for precision in _PRECISIONS if rounded else ():
        shorter = LinearForm.of(encoder, coefficients[0], coefficients[1:], precision)
        if (decisions(shorter) == chosen).all():
            form = shorter
            break
    patients = tuple(np.bincount(chosen, minlength=len(tried)).tolist())
    return ScoreRule(form, patients, tried, 1e-9 * spread)
