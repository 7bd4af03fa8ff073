from dtr.data.hierarchy import Hierarchy
from dtr.data.stage import Stage, Survival
from dtr.data.study import Study
from dtr.errors import *
from dtr.interfaces.policy import FixedPolicy, Policy
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.settings import per_stage
from dtr.plugging.registry import resolve


def rule(name, **s):
    return resolve("rule learner", name, **s)
