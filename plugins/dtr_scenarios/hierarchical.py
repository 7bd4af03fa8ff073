"""Examples 1 to 4 of Fan, Lu, Zhao, Fu and Liu: one decision among treatments in a tree."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dtr import FixedPolicy, Hierarchy, Stage, Study
from dtr.extend import Cohort, CohortScenario, Floats, Ints, configuration, margins, setting

VARIANCE = 0.1


class Example(CohortScenario):
    """X ~ N(t(D), 0.1 I) about a hidden best leaf D; the reward is a main effect + 5 if A = D.

    Nodes are labelled by their number, layer by layer. The column `best` records D. No policy can
    see it, so the optimal policy is the Bayes rule, and even that misses some patients' best leaf.
    """

    nonlinear: ClassVar[bool] = False

    @property
    @abstractmethod
    def hierarchy(self) -> Hierarchy: ...

    @property
    def covariates(self) -> list[str]:
        return [f"x{j}" for j in range(1, len(self.hierarchy.names))]

    def odds(self, cohort: Cohort) -> Floats | None:
        """Those of each leaf being given; None in a trial."""
        return None

    def course(self, cohort: Cohort) -> Floats:
        leaves, centres = self._mixture()
        drawn = cohort.choice(np.ones(len(leaves)))
        for name, centre in zip(self.covariates, centres.T, strict=True):
            cohort[name] = centre[drawn] + VARIANCE**0.5 * cohort.normal()
        given = cohort.treat("a", leaves[: len(leaves) // 2].tolist(), self.odds(cohort))
        q = len(self.hierarchy.names) - 1
        main = sum(cohort[f"x{j}"] * (1 if j <= q // 2 else -1) for j in range(1, q + 1))
        cohort["y"] = main + 5 * (given == leaves[drawn]) + cohort.noise()
        cohort["best"] = leaves[drawn]
        return cohort["y"]

    @property
    def optimal_policy(self) -> FixedPolicy:
        leaves, centres = self._mixture()

        def likeliest(history: pd.DataFrame) -> Any:
            logs = history[self.covariates].to_numpy() @ centres.T - (centres**2).sum(axis=1) / 2
            return leaves[np.logaddexp(*np.hsplit(logs / VARIANCE, 2)).argmax(axis=1)]

        return FixedPolicy({"a": likeliest})

    def best_options(self, study: Study) -> list[Ints]:
        return [FixedPolicy({"a": lambda _: study.frame["best"].to_numpy()}).decide(study, 0)]

    def _mixture(self) -> tuple[Ints, Floats]:
        """Two equally likely centres for each leaf, which differ only where half are mirrored."""
        tree = self.hierarchy
        leaves = np.array(tree.leaves, dtype=np.intp)
        centres = np.zeros((2, len(leaves), len(self.covariates)))
        points = margins.embed(tree)
        for j, leaf in enumerate(leaves.tolist()):
            path = np.array(tree.path(leaf))
            if self.nonlinear:
                centres[:, j, : len(leaves) - 1] = 2 * np.sin(points[leaf])
                centres[1, j] *= -1 if path[0] == 1 else 1
            else:
                centres[:, j, path - 1] = np.arange(1, len(path) + 1) ** -0.5
        return np.tile(leaves, 2), np.vstack(list(centres))


@configuration
class Example1(Example):
    """A trial over a full tree, with linear boundaries (Fan and others, Example 1)."""

    name: ClassVar[str] = "hoal-1"

    layers: int = setting(
        default=3, minimum=2, maximum=5, staged=False, help="Layers of the tree, with its root."
    )

    @property
    def hierarchy(self) -> Hierarchy:
        def branches(nodes: tuple[int, ...], layer: int) -> dict[int, Any]:
            last = layer == self.layers
            return {j: {} if last else branches((2 * j + 2, 2 * j + 3), layer + 1) for j in nodes}

        return Hierarchy(branches((1, 2, 3), 2))

    def describe(self, frame: pd.DataFrame) -> Study:
        stage = Stage("a", self.covariates, self.hierarchy, probabilities="equal")
        return Study(frame, [stage], "y", better="higher")


@configuration
class Example2(Example):
    """An observational study over a ragged tree (Fan and others, Example 2)."""

    name: ClassVar[str] = "hoal-2"

    noise: int = setting(default=5, minimum=0, staged=False, help="Covariates that are pure noise.")

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy({1: [4, 5], 2: [6, 7], 3: []})

    @property
    def covariates(self) -> list[str]:
        return [f"x{j + 1}" for j in range(7 + self.noise)]

    def odds(self, cohort: Cohort) -> Floats:
        first = np.outer(cohort["x1"], [0, 0.1, 0.1, 0.1, 0.1])
        return np.asarray(np.exp(first + np.outer(cohort["x2"], [0, -0.2, 0.2, -0.1, 0.1])))

    def describe(self, frame: pd.DataFrame) -> Study:
        return Study(frame, [Stage("a", self.covariates, self.hierarchy)], "y", better="higher")


@configuration
class Example3(Example1):
    """A trial over a full tree, with nonlinear boundaries (Fan and others, Example 3)."""

    name: ClassVar[str] = "hoal-3"
    nonlinear: ClassVar[bool] = True


@configuration
class Example4(Example2):
    """An observational study with nonlinear boundaries (Fan and others, Example 4)."""

    name: ClassVar[str] = "hoal-4"
    nonlinear: ClassVar[bool] = True
