"""The optimal tree."""

from functools import partial
from typing import Literal

import numpy as np

from dtr import LimitError
from dtr.extend import DecisionProblem, Ints, Rule, configuration, setting
from dtr_rules.arrays import CUT, ORDERING, PLAN, Codes, blank_nodes
from dtr_rules.readable import Draft, ReadableLearner
from dtr_rules.sample import MOST_LEVELS, Sample, binned
from dtr_rules.tree_rule import TreeRule, tree_of

# A step is about a nanosecond, so a search this long takes about a minute.
MOST_STEPS = 6e10


@configuration
class Tree(ReadableLearner):
    """The tree of a given depth with the largest sum of weighted scores.

    This is the policy tree of Zhou, Athey and Wager (2023). The search is exhaustive up to depth 3
    and a stated size. Beyond either it is approximate, and the rule says so.
    """

    name = "tree"
    margin = 0.5

    depth: int | Literal["auto"] = setting(
        default=2,
        minimum=0,
        maximum=12,
        help="The most splits on the way to a leaf; 'auto' chooses by cross-validated value.",
    )
    max_depth: int = setting(
        default=2, minimum=0, maximum=12, help="The deepest tree that depth='auto' tries."
    )
    min_leaf: int = setting(default=1, minimum=1, help="The fewest patients in a leaf.")
    bins: int | Literal["auto", "all"] = setting(
        default="auto",
        minimum=2,
        help="Search only the edges of this many groups of each column, then tune the thresholds. "
        "'all' tries every threshold however long it takes; 'auto' does unless that is too long.",
    )

    def fit(self, problem: DecisionProblem) -> Rule:
        return super().fit(problem) if self.depth == "auto" else self.candidate(problem, 0)

    def drafts(self, problem: DecisionProblem) -> list[Draft]:
        sample = Sample.of(problem)
        depths = range(self.max_depth + 1) if self.depth == "auto" else [self.depth]
        return [partial(self._rule, sample, depth) for depth in depths]

    def _rule(self, sample: Sample, depth: int, rounded: bool) -> TreeRule:
        nodes, shortcuts = self._nodes(sample, depth)
        reached = sample.tuned(nodes, self.min_leaf, move_cuts=bool(shortcuts))[1]
        problem, root, fallback = (
            sample.problem,
            tree_of(sample, nodes, rounded),
            sample.plans.fallback,
        )
        if not sample.complete and depth:
            shortcuts.append(f"a column has over {MOST_LEVELS} levels")
        if not sample.plans.complete:
            shortcuts.append("not every order of fallbacks was tried")
        planned = sample.plans.given[nodes[reached, PLAN], np.arange(len(problem))]
        if (TreeRule(root, fallback, "").choose(problem.features, problem.open) != planned).any():
            shortcuts.append("a fallback that nobody in its leaf received was replaced")
        origin = f"depth at most {depth}" + ", chosen by cross-validation" * (self.depth == "auto")
        verdict = "not exact: " + ", ".join(shortcuts) if shortcuts else "exact"
        return TreeRule(root, fallback, f"{origin}; {verdict}", exact=not shortcuts)

    def _nodes(self, sample: Sample, depth: int) -> tuple[Ints, list[str]]:
        """The tree, and the shortcuts that its search took."""
        from dtr_rules.search import EXACT_DEPTH, Search

        if not (depth and len(sample.codes)):
            return blank_nodes(1), []

        def steps(codes: Codes) -> float:
            return Search.of(sample, codes, self.min_leaf).steps(depth)

        codes, bins = sample.codes, self.bins
        if not isinstance(bins, str):
            codes = binned(sample.codes, bins)
        elif bins == "auto" and steps(codes) > MOST_STEPS:
            # Exactness is lost anyway, so settle for a search ten times shorter.
            for bins in (256, 128, 64, 32, 16, 8, 4, 2):
                if steps(codes := binned(sample.codes, bins)) <= MOST_STEPS / 10:
                    break
        if self.bins == "auto" and steps(codes) > MOST_STEPS:
            raise LimitError(
                f"A tree of depth {depth} on {len(sample.problem):,} patients and "
                f"{len(set(sample.columns))} columns is too long a search. Lower `depth`, name "
                "fewer `tailoring` columns, use rule='cart', or set `bins` and wait."
            )
        nodes = Search.of(sample, codes, self.min_leaf).tree(depth)
        shortcuts = [f"looked {EXACT_DEPTH} levels ahead"] * (depth > EXACT_DEPTH)
        if (codes != sample.codes).any():
            shortcuts.append(f"searched {bins} bins a column")
            for node in nodes:
                if (ordering := node[ORDERING]) >= 0:
                    node[CUT] = sample.unbinned(ordering, node[CUT], codes[ordering])
        return nodes, shortcuts
