"""A fitted decision tree."""

from collections.abc import Iterator, Sequence

import numpy as np

from dtr.extend import Bools, Column, Features, Ints, Outline, Plain, Rule, plain
from dtr_rules.conditions import Condition, Leaf, fallback_note
from dtr_rules.plans import Ranking, by_rankings
from dtr_rules.sample import Sample


@plain
class Branch(Plain):
    condition: Condition
    yes: "Branch | Leaf"
    no: "Branch | Leaf"


@plain
class TreeRule(Rule):
    """`exact` says that no tree within the learner's limits has a larger total score.

    `origin` says in words how the tree was found.
    """

    root: Branch | Leaf
    fallback: Ranking
    origin: str
    exact: bool = False

    @property
    def n_options(self) -> int:
        return len(self.fallback)

    @property
    def uses(self) -> tuple[int, ...]:
        branches = (node for node in _walk(self.root) if isinstance(node, Branch))
        return tuple(sorted({branch.condition.column for branch in branches}))

    @property
    def leaves(self) -> list[Leaf]:
        return [node for node in _walk(self.root) if isinstance(node, Leaf)]

    def choose(self, features: Features, open: Bools) -> Ints:
        rankings: list[Ranking] = []

        def reached(node: Branch | Leaf) -> Ints:
            if isinstance(node, Branch):
                return np.where(node.condition.holds(features), reached(node.yes), reached(node.no))
            rankings.append(node.ranking)
            return np.full(len(features), len(rankings) - 1)

        return by_rankings(rankings, reached(self.root), open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        def under(heading: str, node: Branch | Leaf) -> Outline:
            if isinstance(node, Leaf):
                return Outline(f"{heading} {node.text(treatment, self.fallback)}")
            return Outline(heading, sides(node))

        def sides(node: Branch) -> tuple[Outline, ...]:
            pairs = (node.condition, node.yes), (node.condition.opposite(), node.no)
            return tuple(under(f"if {test.text(columns)}:", child) for test, child in pairs)

        root = self.root
        body = sides(root) if isinstance(root, Branch) else (under("everyone:", root),)
        note = fallback_note(treatment, self.fallback)
        return Outline(f"decision tree ({self.origin})", (*body, note))


def tree_of(sample: Sample, nodes: Ints, rounded: bool) -> Branch | Leaf:
    """A node table in the features' own units, without the splits that change no plan."""
    table = nodes.tolist()

    def plans(node: int) -> set[int]:
        ordering, _, left, right, plan = table[node]
        return {plan} if ordering < 0 else plans(left) | plans(right)

    def built(node: int, rows: Bools) -> Branch | Leaf:
        if len(below := plans(node)) == 1:
            return Leaf.of(sample, below.pop(), rows)
        ordering, cut, left, right, _ = table[node]
        yes = rows & (sample.codes[ordering] <= cut)
        no, column = rows ^ yes, int(sample.columns[ordering])
        condition = Condition.parting(sample.problem.features, column, yes, no, rounded)
        return Branch(condition, built(left, yes), built(right, no))

    return built(0, np.ones(len(sample.problem), bool))


def _walk(node: Branch | Leaf) -> Iterator[Branch | Leaf]:
    yield node
    if isinstance(node, Branch):
        yield from _walk(node.yes)
        yield from _walk(node.no)
