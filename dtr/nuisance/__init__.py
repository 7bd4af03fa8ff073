"""Propensity, outcome and dropout models, and their cross-fitting."""

from dtr.nuisance.auto_outcome import AutoOutcome
from dtr.nuisance.outcome import ForestOutcome, LinearOutcome
from dtr.nuisance.propensity import AutoPropensity, ForestPropensity, LinearPropensity
from dtr.plugging.hookspecs import Parts, hookimpl


@hookimpl
def dtr_outcome_models() -> Parts:
    return [AutoOutcome, LinearOutcome, ForestOutcome]


@hookimpl
def dtr_propensity_models() -> Parts:
    return [AutoPropensity, LinearPropensity, ForestPropensity]
