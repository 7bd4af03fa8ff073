"""The choice of nuisance models, as settings."""

from dtr.interfaces.models import OutcomeModel, PropensityModel
from dtr.interfaces.settings import Part, configuration, setting
from dtr.nuisance.specs import as_outcome_model, as_propensity_model


@configuration
class NuisanceSettings(Part):
    """The settings that every method and evaluator built on nuisance models shares."""

    name = "nuisance models"

    outcome_model: OutcomeModel = setting(
        default="auto",
        converter=as_outcome_model,
        help="The mean outcome: a name, a formula or a scikit-learn estimator.",
    )
    propensity_model: PropensityModel = setting(
        default="auto",
        converter=as_propensity_model,
        help="The chance of each option, at stages that declare no probabilities.",
    )
    dropout_model: PropensityModel = setting(
        default="auto",
        converter=as_propensity_model,
        help="The chance of staying under follow-up; under censoring, the terms of a Cox model.",
    )
    folds: int = setting(
        default=5, minimum=1, staged=False, help="Cross-fitting folds; 1 fits in sample."
    )
    clip: float | None = setting(
        default=None,
        minimum=0,
        maximum=0.5,
        staged=False,
        help="The smallest probability that a weight may rest on. Default: 0.01, or less "
        "with over ten options.",
    )
