"""The five hierarchical measures against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest

import dtr
from dtr_hierarchical_metrics import (
    LayerValue,
    SiblingLoss,
    SubtreeLoss,
    SymmetricLoss,
    ZeroOneLoss,
)

# The tree of the paper's Example 2, with seven nodes under the root.
TREE = dtr.Hierarchy({1: [4, 5], 2: [6, 7], 3: []})
LOSSES = [ZeroOneLoss(), SymmetricLoss(), SiblingLoss(), SubtreeLoss()]


def study_of(options=TREE, **more):
    frame = pd.DataFrame({"a": [7, 3, 4, 6, 5], "y": [1.0, 2, 4, 8, 16], "w": [1, 1, 1, 1, 6]})
    stage = dtr.Stage("a", options=options, probabilities="equal")
    return dtr.Study(frame, [stage], "y", **{"better": "higher"} | more)


def coded(study, leaves):
    labels = study.decisions[0].treatment.labels
    return [np.array([labels.index(leaf) for leaf in leaves])]


@pytest.mark.parametrize(
    ("chosen", "best", "expected"),
    [
        (4, 4, [0, 0, 0, 0]),
        (4, 5, [1, 2 / 7, 1 / 6, 1 / 7]),
        (4, 7, [1, 4 / 7, 1 / 3, 3 / 7]),
        (3, 6, [1, 3 / 7, 1 / 3, 3 / 7]),
        (6, 3, [1, 3 / 7, 1 / 3, 3 / 7]),
    ],
)
def test_losses_of_one_pair_of_paths(chosen, best, expected):
    study = study_of()
    given, optimum = coded(study, [chosen] * 5), coded(study, [best] * 5)
    assert [loss.measure(study, given, [], optimum) for loss in LOSSES] == pytest.approx(expected)


def test_losses_use_sampling_weights():
    study = study_of(sampling_weights="w")
    given, optimum = coded(study, [3, 3, 3, 3, 4]), coded(study, [3] * 5)
    assert ZeroOneLoss().measure(study, given, [], optimum) == pytest.approx(0.6)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_layer_value_counts_the_right_branch_with_the_wrong_leaf(better):
    study = study_of(better=better)
    value = LayerValue().measure(study, coded(study, [4] * 5), [np.full((5, 5), 0.2)], None)
    # The patient given 4 matches at both layers, and the one given 5 at the first.
    both, branch = 1 / 0.4 + 1 / 0.2, 1 / 0.4
    assert value == pytest.approx((4 * both + 16 * branch) / (both + branch))


def test_they_need_a_hierarchy_and_the_losses_a_known_optimum():
    assert not any(metric.applies(study_of(options=None)) for metric in [*LOSSES, LayerValue()])
    study = study_of()
    with pytest.raises(dtr.DTRError, match="simulation"):
        ZeroOneLoss().measure(study, coded(study, [4] * 5), [], None)
