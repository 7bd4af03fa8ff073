"""How far a recommended path through the tree is from the best one."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from dtr import Hierarchy, SettingError, Study
from dtr.extend import Bools, Floats, Ints, Metric, configuration


class PathLoss(Metric):
    """The mean cost of the recommendations, averaged over the stages that have a hierarchy."""

    needs_optimum: ClassVar[bool] = True

    @abstractmethod
    def costs(self, tree: Hierarchy, differs: Bools) -> Floats:
        """The cost of each pair of paths. The last axis marks the nodes on only one of them."""

    def applies(self, study: Study) -> bool:
        return any(data.hierarchy is not None for data in study.decisions)

    def measure(
        self,
        study: Study,
        decisions: Sequence[Ints],
        propensities: Sequence[Floats],
        optimum: Sequence[Ints] | None,
    ) -> float:
        if optimum is None or not self.applies(study):
            raise SettingError(
                f"The metric {self.name!r} needs a hierarchy and each patient's truly best option. "
                "Use it in a simulation."
            )
        means = []
        for data, chosen, best in zip(study.decisions, decisions, optimum, strict=True):
            if data.hierarchy is not None and len(data):
                paths = data.hierarchy.membership(data.treatment.labels).T
                costs = self.costs(data.hierarchy, paths[:, None] != paths)
                means.append(np.average(costs[chosen, best], weights=data.weights))
        return float(np.mean(means))


@configuration
class ZeroOneLoss(PathLoss):
    """The share of patients who are not given their best leaf."""

    name: ClassVar[str] = "zero-one-loss"

    def costs(self, tree: Hierarchy, differs: Bools) -> Floats:
        return np.asarray(differs.any(axis=-1), np.float64)


@configuration
class SymmetricLoss(PathLoss):
    """The share of the tree's nodes, root aside, that lie on only one of the two paths."""

    name: ClassVar[str] = "symmetric-loss"

    def costs(self, tree: Hierarchy, differs: Bools) -> Floats:
        return np.asarray(differs[..., 1:].mean(axis=-1), np.float64)


@configuration
class SiblingLoss(PathLoss):
    """The weight of the first differing node; siblings split their parent's, and the root has 1."""

    name: ClassVar[str] = "sibling-loss"

    def costs(self, tree: Hierarchy, differs: Bools) -> Floats:
        weights = np.ones(len(tree.names))
        for node, parent in enumerate(tree.parents[1:], start=1):
            weights[node] = weights[parent] / len(tree.children[parent])
        return _first_difference(weights, differs)


@configuration
class SubtreeLoss(PathLoss):
    """The share of the tree's nodes that lie in the first differing node's subtree."""

    name: ClassVar[str] = "subtree-loss"

    def costs(self, tree: Hierarchy, differs: Bools) -> Floats:
        sizes = np.ones(len(tree.names))
        for node in range(len(sizes) - 1, 0, -1):
            sizes[tree.parents[node]] += sizes[node]
        return _first_difference(sizes / (len(sizes) - 1), differs)


def _first_difference(weights: Floats, differs: Bools) -> Floats:
    """Nodes are in layer order, left to right, as the paper sorts them."""
    return np.where(differs.any(axis=-1), weights[differs.argmax(axis=-1)], 0.0)
