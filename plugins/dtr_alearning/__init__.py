"""A-learning and dWOLS: doubly robust estimates of a linear blip."""

from dtr.extend import (
    BlipMethod,
    Layout,
    Parts,
    PropensityModel,
    StageData,
    as_propensity_model,
    checked_formula,
    configuration,
    hookimpl,
    setting,
)


@configuration
class _BlipModel(BlipMethod):
    blip: str = setting(
        default=".",
        converter=checked_formula,
        help='A formula of what an option\'s effect varies with; "." is every tailoring column.',
    )
    treatment_free: str = setting(
        default=".",
        converter=checked_formula,
        help='A formula of the outcome under the reference option; "." is the whole history. The '
        "blip's terms are always added.",
    )
    propensity_model: PropensityModel = setting(
        default="linear",
        converter=as_propensity_model,
        help="The chance of each option, at stages that declare no probabilities.",
    )

    def layout(self, data: StageData) -> Layout:
        return Layout.of_blip(data, self.blip, self.treatment_free)

    def propensity(self) -> PropensityModel:
        return self.propensity_model


@configuration
class ALearning(_BlipModel):
    """G-estimation of a linear blip, last stage first (Murphy 2003; Robins 2004).

    With treatment-free terms t, blip terms b and r = V − tᵀβ − bᵀψ_A, it solves Σ t r = 0 and, for
    each option a, Σ (1{A = a} − π(a | h)) b r = 0. Then V + max_a bᵀψ_a − bᵀψ_A goes back a stage.
    ψ is consistent if the blip is right, and so is either π or the treatment-free model.
    """

    name = "a-learning"
    estimator = "g-estimation"


@configuration
class DWOLS(_BlipModel):
    """Dynamic weighted least squares (Wallace and Moodie 2015).

    A-learning's model is fitted by least squares with the weights (1/π(A | h)) / Σ_a 1/π(a | h),
    which are |A − π| for two options. They balance the options, which gives the same robustness.
    """

    name = "dwols"
    estimator = "overlap weights"


@hookimpl
def dtr_methods() -> Parts:
    return [ALearning, DWOLS]
