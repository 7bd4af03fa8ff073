"""The measures of Fan, Lu, Zhao, Fu and Liu (section 4.1) for treatments arranged in a tree."""

from dtr.extend import Part, hookimpl
from dtr_hierarchical_metrics.losses import SiblingLoss, SubtreeLoss, SymmetricLoss, ZeroOneLoss
from dtr_hierarchical_metrics.value import LayerValue

__all__ = ["LayerValue", "SiblingLoss", "SubtreeLoss", "SymmetricLoss", "ZeroOneLoss"]


@hookimpl
def dtr_metrics() -> list[type[Part]]:
    return [ZeroOneLoss, SymmetricLoss, SiblingLoss, SubtreeLoss, LayerValue]
