"""Treatments arranged in a tree."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dtr.data.labels import Label, as_label, find_label, natural_key
from dtr.errors import DataError, listing
from dtr.numerics.arrays import Bools, Floats
from dtr.plain import Plain, plain


@plain(init=False)
class Hierarchy(Plain):
    """Nested treatment names; the treatment column holds the leaves.

    >>> tree = Hierarchy({"insulin": {"long": ["detemir", "glargine"], "short": []}, "glp1": []})
    >>> tree.leaves
    ('glp1', 'short', 'detemir', 'glargine')

    Nodes are numbered layer by layer, left to right. The root is node 0 and its own parent.
    """

    names: tuple[Label, ...]
    parents: tuple[int, ...]

    def __init__(self, tree: Mapping[Any, Any] | Sequence[Any]) -> None:
        names: list[Label] = ["all treatments"]
        parents, below = [0], [tree]
        for node, branches in enumerate(below):
            children = list(_children(branches))
            if len(children) == 1 or not (children or node):
                raise DataError(
                    f"In the hierarchy, {names[node]!r} has {'one child' if children else 'none'}"
                    ". A branch needs at least two children: add one, or make it a leaf."
                )
            for name, lower in children:
                if str(name) in map(str, names[1:]):
                    raise DataError(f"The hierarchy names {name!r} twice. Rename one of them.")
                names.append(name)
                parents.append(node)
                below.append(lower)
        object.__setattr__(self, "names", tuple(names))
        object.__setattr__(self, "parents", tuple(parents))

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        nodes = range(len(self.names))
        return tuple(tuple(c for c in nodes[1:] if self.parents[c] == node) for node in nodes)

    @property
    def leaves(self) -> tuple[Label, ...]:
        return tuple(n for n, below in zip(self.names, self.children, strict=True) if not below)

    def path(self, node: int) -> tuple[int, ...]:
        """The nodes from a child of the root down to `node`."""
        return (*self.path(self.parents[node]), node) if node else ()

    def membership(self, options: Sequence[Label]) -> Bools:
        """Nodes × options: whether the option is the node, or lies under it."""
        under = np.zeros((len(self.names), len(options)), dtype=bool)
        for j, option in enumerate(options):
            under[[0, *self.path(self.leaf(option))], j] = True
        return under

    def node_propensities(self, propensities: Floats, options: Sequence[Label]) -> Floats:
        """Patients × nodes: the chance of any treatment under each node."""
        return propensities @ self.membership(options).T

    def leaf(self, option: Label) -> int:
        """The node that is this treatment."""
        node = find_label(option, self.names)
        if node is None or self.children[node]:
            raise DataError(
                f"The treatment {option!r} is not a leaf of the hierarchy. Its leaves are "
                f"{listing(self.leaves)}: record one of them, or add this one as a leaf."
            )
        return node


def _children(branches: object) -> Iterator[tuple[Label, Any]]:
    if isinstance(branches, Mapping):
        yield from ((as_label(name), lower) for name, lower in branches.items())
    elif isinstance(branches, list | tuple):
        for item in branches:
            if isinstance(item, list | tuple | set):
                raise DataError(
                    f"The hierarchy has a list inside a list, {item}. Name that branch: "
                    f'{{"name": {item}}}.'
                )
            yield from _children(item) if isinstance(item, Mapping) else [(as_label(item), ())]
    elif isinstance(branches, set | frozenset):
        yield from _children(sorted(map(as_label, branches), key=natural_key))
    elif branches is not None:
        yield as_label(branches), ()
