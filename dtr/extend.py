"""Everything that a plugin author imports."""

from dtr import margins
from dtr.blips.layout import Layout
from dtr.blips.method import BlipMethod, StageFit
from dtr.data.encoding import Encoder, Term
from dtr.data.features import Column, Features
from dtr.data.linear_form import LinearForm
from dtr.data.stage_data import StageData
from dtr.errors import listing, suggest
from dtr.interfaces.evaluation import Contributions, Evaluator, Metric, Scorer
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.models import (
    ContrastEstimator,
    FittedOutcome,
    FittedPropensity,
    OutcomeModel,
    PropensityModel,
)
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Outline, Rule, RuleLearner, first_open
from dtr.interfaces.scenario import Scenario
from dtr.interfaces.settings import Part, configuration, setting
from dtr.learning.backward import StageTask, Stagewise, learn_backward, learn_stages
from dtr.learning.learners import advantages, as_rule_learner
from dtr.learning.rules import Constant, ConstantRule, GreedyRule, LinearRule
from dtr.learning.tuning import TunedRuleLearner, simplest_adequate, validated_values
from dtr.margins.kernels import bumps
from dtr.nuisance.auto_outcome import AutoOutcome, CurvedFit, stage_codes
from dtr.nuisance.cross_fitting import Nuisance, completers
from dtr.nuisance.formula import OutcomeFormula, checked_formula
from dtr.nuisance.outcome import LinearFit, LinearOutcome
from dtr.nuisance.settings import NuisanceSettings
from dtr.nuisance.specs import as_outcome_model, as_propensity_model
from dtr.numerics.arrays import (
    BLOCK,
    Bools,
    Floats,
    Ints,
    best_open,
    pick,
    shortest_between,
    snapped,
    weighted_sd,
)
from dtr.numerics.effects import Moments, effective_weights
from dtr.numerics.folds import deal
from dtr.numerics.forest import Forest
from dtr.numerics.linear import gram, least_squares, solve_symmetric
from dtr.numerics.logistic import fit_logistic, softmax
from dtr.plain import Plain, plain
from dtr.plugging.hookspecs import Parts, hookimpl
from dtr.plugging.registry import resolve
from dtr.scoring.contrasts import aipw
from dtr.scoring.recursion import policy_scores, walk_back
from dtr.simulation.cohort import Cohort, CohortScenario
