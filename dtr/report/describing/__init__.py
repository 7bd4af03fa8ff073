"""Each kind of result, said once as a document."""

from collections.abc import Callable
from typing import Any

from dtr.errors import SettingError
from dtr.inference.coefficients import Coefficients
from dtr.inference.comparison import Comparison
from dtr.inference.curves import SurvivalCurve
from dtr.inference.diagnostics import Check
from dtr.inference.embedded import EmbeddedRegimes
from dtr.inference.estimate import Estimate
from dtr.inference.gains import Gains
from dtr.inference.stability import Stability
from dtr.inference.subgroups import Subgroups
from dtr.interfaces.method import LearntPolicy
from dtr.report.blocks import Document
from dtr.report.describing import checks, comparisons, policies, values
from dtr.simulation.result import Simulation

_DESCRIBERS: dict[type, Callable[[Any], Document]] = {
    Document: lambda document: document,
    Comparison: comparisons.comparison,
    LearntPolicy: policies.policy,
    Stability: policies.stability,
    Coefficients: policies.coefficients,
    Gains: policies.gains,
    Estimate: values.estimate,
    EmbeddedRegimes: values.regimes,
    Subgroups: values.subgroups,
    SurvivalCurve: values.survival_curve,
    Simulation: values.simulation,
    Check: checks.check,
}


def describe(result: object) -> Document:
    for kind, describer in _DESCRIBERS.items():
        if isinstance(result, kind):
            return describer(result)
    raise SettingError(
        f"A {type(result).__name__} is not a result. Give what dtr.learn, dtr.evaluate, "
        "dtr.compare or another analysis returned."
    )
