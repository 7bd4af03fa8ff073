"""Everything that a plugin author imports."""

from dtr import margins
from dtr.data.encoding import Encoder, Term
from dtr.data.features import Column, Features
from dtr.data.linear_form import LinearForm
from dtr.data.stage_data import StageData
from dtr.interfaces.evaluation import Contributions, Evaluator, Metric, Scorer
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.models import *
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Outline, Rule, RuleLearner, first_open
from dtr.interfaces.scenario import Scenario
from dtr.interfaces.settings import Part, configuration, setting
from dtr.learning.rules import *
from dtr.learning.tuning import TunedRuleLearner, simplest_adequate, validated_values
from dtr.numerics.arrays import *
from dtr.numerics.forest import Forest
from dtr.numerics.linear import gram, least_squares, solve_symmetric
from dtr.plain import Plain, plain
from dtr.plugging.hookspecs import hookimpl
from dtr.plugging.registry import resolve
from dtr.simulation.cohort import Cohort, CohortScenario
