"""Figures for a paper. Each function returns a matplotlib figure, and none touches pyplot."""

from dtr.report.plot.contrasts import classification
from dtr.report.plot.curves import survival
from dtr.report.plot.forest import comparison
from dtr.report.plot.propensities import overlap
from dtr.report.plot.ribbons import paths
from dtr.report.plot.trees import hierarchy, rule

__all__ = ["classification", "comparison", "hierarchy", "overlap", "paths", "rule", "survival"]
