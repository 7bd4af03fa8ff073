"""Contrast estimators and value estimators."""

from dtr.plugging.hookspecs import Parts, hookimpl
from dtr.scoring.contrasts import AIPW, IPW, Regression
from dtr.scoring.values import DoublyRobust, InverseWeighting, Standardisation, Targeted


@hookimpl
def dtr_contrast_estimators() -> Parts:
    return [AIPW, IPW, Regression]


@hookimpl
def dtr_evaluators() -> Parts:
    return [DoublyRobust, InverseWeighting, Standardisation, Targeted]
