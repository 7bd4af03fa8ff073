"""The greedy tree."""

from functools import partial

import numpy as np

from dtr.extend import DecisionProblem, Ints, configuration, setting
from dtr_rules.arrays import TOLERANCE, blank_nodes, first_best
from dtr_rules.readable import Draft, ReadableLearner
from dtr_rules.sample import Sample
from dtr_rules.tree_rule import TreeRule, tree_of


@configuration
class Cart(ReadableLearner):
    """A greedy tree on the scores, its size chosen by cross-validated value.

    A leaf gives the option with the largest sum of weighted scores. Two trees grow one split at a
    time. In one, each split adds most to that sum, which finds sharp thresholds. In the other each
    split explains most variance of the contrasts, which finds structure where no single
    split changes a treatment. After every split, each threshold moves to where it earns most. At
    each size, the tree that earns more is the candidate.
    """

    name = "cart"
    margin = 0.5

    max_leaves: int = setting(default=6, minimum=1, maximum=256, help="The largest tree tried.")
    min_leaf: int = setting(default=5, minimum=1, help="The fewest patients in a leaf.")

    def drafts(self, problem: DecisionProblem) -> list[Draft]:
        from dtr_rules.kernels.greedy import grow

        sample, size = Sample.of(problem), self.max_leaves
        trees = blank_nodes(2, size, 2 * size - 1)
        values = np.full((2, size), -np.inf)
        for by_variance, tree, value in zip((False, True), trees, values, strict=True):
            grow(*sample.arrays, self.min_leaf, by_variance, tree, value)
        drafts: list[Draft] = []
        best = -np.inf
        for splits in range(size):
            grown = first_best(values[:, splits])
            if values[grown, splits] > best + TOLERANCE:
                best, draft = values[grown, splits], partial(_rule, sample, trees[grown, splits])
            drafts.append(draft)
        return drafts


def _rule(sample: Sample, nodes: Ints, rounded: bool) -> TreeRule:
    origin = "greedy; size chosen by cross-validation"
    return TreeRule(tree_of(sample, nodes, rounded), sample.plans.fallback, origin)
