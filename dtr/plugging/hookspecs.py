"""The hooks. Each returns classes, which are registered under their `name`."""

from collections.abc import Iterable

import pluggy

from dtr.interfaces.settings import Part

hookspec = pluggy.HookspecMarker("dtr")
hookimpl = pluggy.HookimplMarker("dtr")

Parts = Iterable[type[Part]] | None


@hookspec
def dtr_methods() -> Parts:
    """Subclasses of `Method`."""


@hookspec
def dtr_rule_learners() -> Parts:
    """Subclasses of `RuleLearner`."""


@hookspec
def dtr_propensity_models() -> Parts:
    """Subclasses of `PropensityModel`."""


@hookspec
def dtr_outcome_models() -> Parts:
    """Subclasses of `OutcomeModel`."""


@hookspec
def dtr_contrast_estimators() -> Parts:
    """Subclasses of `ContrastEstimator`."""


@hookspec
def dtr_evaluators() -> Parts:
    """Subclasses of `Evaluator`."""


@hookspec
def dtr_metrics() -> Parts:
    """Subclasses of `Metric`."""


@hookspec
def dtr_scenarios() -> Parts:
    """Subclasses of `Scenario`."""
