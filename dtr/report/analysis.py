from typing import Any

from dtr.interfaces.evaluation import Evaluator
from dtr.nuisance.settings import NuisanceSettings


def models_of(evaluator: Evaluator) -> dict[str, Any]:
    """The evaluator's choice of nuisance models, so that `check` diagnoses the same ones."""
    names = NuisanceSettings().settings
    return {name: value for name, value in evaluator.settings.items() if name in names}
