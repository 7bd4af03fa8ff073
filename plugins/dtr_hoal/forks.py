"""A treatment tree as the choices to be made on the way down, and the rule that makes them."""

from collections.abc import Callable, Sequence

import numpy as np

from dtr import Hierarchy
from dtr.extend import (
    Bools,
    Column,
    DecisionProblem,
    Features,
    Floats,
    Ints,
    Outline,
    Plain,
    Rule,
    plain,
)


@plain
class Fork(Plain):
    """A parent node, at which a patient goes to one of its children.

    choice: the parent's name, with its children as levels.
    members: children × options, whether the option lies under the child.
    targets: where each child leads: an option, or the number of options plus a later fork's place.
    depth: 0 at the root.
    """

    choice: Column
    members: Bools
    targets: tuple[int, ...]
    depth: int

    def open(self, open: Bools) -> Bools:
        """Patients × children: a child is open when some option under it is."""
        return np.column_stack([open[:, under].any(axis=1) for under in self.members])

    def totals(self, by_option: Floats) -> Floats:
        """Patients × children: sums over the options under each child."""
        return by_option @ self.members.T


def forks_of(treatment: Column, hierarchy: Hierarchy | None) -> tuple[Fork, ...]:
    """The forks, each before those under it. Without a hierarchy there is one, over all options.

    A leaf that is not among the options is left out, and so is a fork that has nothing to choose.
    """
    count = len(treatment.labels)
    if hierarchy is None:
        return (Fork(treatment, np.eye(count, dtype=bool), tuple(range(count)), 0),)[: count - 1]
    under = hierarchy.membership(treatment.labels)
    children = [[child for child in below if under[child].any()] for below in hierarchy.children]
    parents = [node for node, below in enumerate(children) if len(below) > 1]

    def target(node: int) -> int:
        if node in parents:
            return count + parents.index(node)
        return target(children[node][0]) if children[node] else int(under[node].argmax())

    def fork(node: int) -> Fork:
        # As with a column's levels, the order of the computation must not follow the user's.
        nodes = sorted(children[node], key=lambda child: int(under[child].argmax()))
        choice = Column(
            str(hierarchy.names[node]) if node else treatment.name,
            tuple(hierarchy.names[child] for child in nodes),
            tuple(map(nodes.index, children[node])),
        )
        return Fork(choice, under[nodes], tuple(map(target, nodes)), len(hierarchy.path(node)))

    return tuple(map(fork, parents))


def descend(
    forks: Sequence[Fork], shape: tuple[int, ...], pick: Callable[[int, Bools], Ints]
) -> Ints:
    """The option reached from the root. `pick(fork, here)` gives the child of those now `here`."""
    count = forks[0].members.shape[1] if forks else 0
    reached = np.full(shape, count)
    for place, fork in enumerate(forks):
        here = reached == count + place
        if here.any():
            reached[here] = np.take(fork.targets, pick(place, here))
    return reached


@plain
class TopDownRule(Rule):
    """One rule for each fork. `shares` is the part of the training patients sent to each option."""

    forks: tuple[Fork, ...]
    rules: tuple[Rule, ...]
    shares: Floats

    @classmethod
    def of(
        cls, forks: Sequence[Fork], rules: Sequence[Rule], problem: DecisionProblem
    ) -> "TopDownRule":
        unshared = cls(tuple(forks), tuple(rules), np.zeros(problem.n_options))
        chosen = unshared.choose(problem.features, problem.open)
        sent = np.bincount(chosen, problem.weights, problem.n_options)
        return cls(unshared.forks, unshared.rules, sent / (problem.weights.sum() or 1.0))

    @property
    def n_options(self) -> int:
        return len(self.shares)

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(sorted({column for rule in self.rules for column in rule.uses}))

    @property
    def holds_patients(self) -> bool:
        return any(rule.holds_patients for rule in self.rules)

    def choose(self, features: Features, open: Bools) -> Ints:
        def pick(place: int, here: Bools) -> Ints:
            return self.rules[place].choose(features.take(here), self.forks[place].open(open[here]))

        return descend(self.forks, (len(features),), pick)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        def below(place: int) -> tuple[Outline, ...]:
            fork = self.forks[place]
            lines = [self.rules[place].describe(columns, fork.choice)]
            for child in fork.choice.order:
                share, lower = (
                    self.shares @ fork.members[child],
                    fork.targets[child] - self.n_options,
                )
                text = f"{fork.choice.labels[child]}: {share:.0%} of patients"
                if lower < 0 and treatment.labels[fork.targets[child]] != fork.choice.labels[child]:
                    text += f", all to {treatment.labels[fork.targets[child]]}"
                lines.append(Outline(text, below(lower) if lower >= 0 else ()))
            return tuple(lines)

        if not self.forks:
            return Outline(f"Always {treatment.labels[0]}")
        return Outline(
            "From the top down, with the share of training patients sent to each node", below(0)
        )
