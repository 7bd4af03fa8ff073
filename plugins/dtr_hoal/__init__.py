"""Hierarchical outcome-weighted angle-based learning, its comparators, and two rule learners."""

from dtr.extend import Part, hookimpl, margins
from dtr_hoal.learners import Hierarchical

__all__ = ["Hierarchical"]


@hookimpl
def dtr_rule_learners() -> list[type[Part]]:
    return [Hierarchical, margins.SVM]
