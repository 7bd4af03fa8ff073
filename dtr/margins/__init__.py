"""Large-margin learning: the one solver behind outcome-weighted methods and the `svm` rule.

A `MarginProblem` says which options are compared, a `Basis` gives the kernel's features, an
`Objective` is a loss with its grid of penalties, and a `Tuner` picks among them by held-out value.
`SVM` is those four steps as a rule learner.
"""

from dtr.margins.closed_forms import solve_linear, solve_restricted
from dtr.margins.embedding import DELTA, embed, simplex
from dtr.margins.kernels import Basis, Kernel, bases, exact_bases, linear_basis
from dtr.margins.learners import SVM, MarginSettings
from dtr.margins.objectives import Loss, Objective, Penalty
from dtr.margins.problems import MarginProblem, centred
from dtr.margins.rules import KernelRule, rule_from
from dtr.margins.solving import solve
from dtr.margins.tuning import (
    MAX_CROSS_VALIDATED_ROWS,
    Tuned,
    Tuner,
    check_gaussian_size,
    held_out_rows,
    soft_choice,
    without,
)

__all__ = [
    "DELTA",
    "MAX_CROSS_VALIDATED_ROWS",
    "SVM",
    "Basis",
    "Kernel",
    "KernelRule",
    "Loss",
    "MarginProblem",
    "MarginSettings",
    "Objective",
    "Penalty",
    "Tuned",
    "Tuner",
    "bases",
    "centred",
    "check_gaussian_size",
    "embed",
    "exact_bases",
    "held_out_rows",
    "linear_basis",
    "rule_from",
    "simplex",
    "soft_choice",
    "solve",
    "solve_linear",
    "solve_restricted",
    "without",
]
