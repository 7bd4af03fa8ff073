"""Simulation models: those of the literature, and others for the troubles of real cohorts."""

from dtr.extend import Scenario, hookimpl
from dtr_scenarios.follow_up import CensoredSurvival, Visits
from dtr_scenarios.hierarchical import Example1, Example2, Example3, Example4
from dtr_scenarios.non_regular import NonRegular
from dtr_scenarios.observational import CD4, Confounded
from dtr_scenarios.three_stage import ThreeStage, WideLinear, WideTree
from dtr_scenarios.trials import Clustered, Dropout, Sampled, Trial
from dtr_scenarios.two_stage import TwoStage1, TwoStage2

__all__ = [
    "CD4",
    "CensoredSurvival",
    "Clustered",
    "Confounded",
    "Dropout",
    "Example1",
    "Example2",
    "Example3",
    "Example4",
    "NonRegular",
    "Sampled",
    "ThreeStage",
    "Trial",
    "TwoStage1",
    "TwoStage2",
    "Visits",
    "WideLinear",
    "WideTree",
]


@hookimpl
def dtr_scenarios() -> list[type[Scenario]]:
    return [
        *(ThreeStage, WideLinear, WideTree, TwoStage1, TwoStage2, CD4, NonRegular),
        *(Example1, Example2, Example3, Example4),
        *(Trial, Dropout, Clustered, Sampled, CensoredSurvival, Visits, Confounded),
    ]
