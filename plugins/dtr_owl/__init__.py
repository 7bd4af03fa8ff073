"""Outcome-weighted learning over several stages: backward, iterative and simultaneous."""

from dtr.extend import Parts, hookimpl
from dtr_owl.backward import BOWL, IOWL
from dtr_owl.simultaneous import SOWL

__all__ = ["BOWL", "IOWL", "SOWL"]


@hookimpl
def dtr_methods() -> Parts:
    return [BOWL, IOWL, SOWL]
