"""The backward loop, tuning, and the rules that methods share."""

from dtr.learning.learners import ScoreRegression
from dtr.learning.rules import Constant
from dtr.plugging.hookspecs import Parts, hookimpl


@hookimpl
def dtr_rule_learners() -> Parts:
    return [Constant, ScoreRegression]
