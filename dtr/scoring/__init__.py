"""Contrast estimators and value estimators."""

from dtr.plugging.hookspecs import Parts, hookimpl
from dtr.scoring.contrasts import AIPW, IPW, Regression


@hookimpl
def dtr_contrast_estimators() -> Parts:
    return [AIPW, IPW, Regression]
