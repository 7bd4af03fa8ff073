"""Rule learners: greedy and optimal trees, decision lists, sparse linear rules and forests."""

from dtr.extend import RuleLearner, hookimpl
from dtr_rules.cart import Cart
from dtr_rules.decision_list import DecisionList
from dtr_rules.forest import RandomForest
from dtr_rules.linear import Linear
from dtr_rules.tree import Tree

__all__ = ["Cart", "DecisionList", "Linear", "RandomForest", "Tree"]


@hookimpl
def dtr_rule_learners() -> list[type[RuleLearner]]:
    return [Cart, Tree, DecisionList, Linear, RandomForest]
