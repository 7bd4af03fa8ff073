"""Hierarchical outcome-weighted angle-based learning, its comparators, and two rule learners."""

from dtr.extend import Parts, hookimpl, margins
from dtr_hoal.forks import TopDownRule
from dtr_hoal.learners import Hierarchical
from dtr_hoal.methods import HOAL, MOML, SBOWL, SMOML

__all__ = ["HOAL", "MOML", "SBOWL", "SMOML", "Hierarchical", "TopDownRule"]


@hookimpl
def dtr_methods() -> Parts:
    return [HOAL, MOML, SMOML, SBOWL]


@hookimpl
def dtr_rule_learners() -> Parts:
    return [Hierarchical, margins.SVM]
