"""What a user may write for a model: a name, a formula, a scikit-learn estimator or a part."""

import re
from typing import Any

from dtr.interfaces.models import OutcomeModel, PropensityModel
from dtr.nuisance.estimators import OutcomeEstimator, PropensityEstimator, is_estimator
from dtr.nuisance.formula import OutcomeFormula, PropensityFormula
from dtr.plugging.registry import resolve


def as_outcome_model(spec: Any) -> OutcomeModel:
    if is_estimator(spec):
        return OutcomeEstimator(spec)
    return OutcomeFormula(spec) if _is_formula(spec) else resolve("outcome model", spec)


def as_propensity_model(spec: Any) -> PropensityModel:
    if is_estimator(spec):
        return PropensityEstimator(spec)
    return PropensityFormula(spec) if _is_formula(spec) else resolve("propensity model", spec)


def _is_formula(spec: Any) -> bool:
    """A lone word is a name, so that a misspelt one is reported; "~ age" is a formula."""
    return isinstance(spec, str) and not re.fullmatch(r"[A-Za-z_][\w-]*", spec)
