"""The label embedding against the paper's examples and its Proposition S1."""

from collections import defaultdict
from itertools import combinations, count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtr
from dtr import margins

shapes = st.recursive(
    st.just([]), lambda below: st.lists(below, min_size=2, max_size=4), max_leaves=16
)


def named(shape, names):
    return {f"n{next(names)}": named(below, names) for below in shape}


def test_worked_example():
    points = margins.embed(dtr.Hierarchy({"a": ["a1", "a2"], "b": []}))
    step = 5**-0.5
    expected = {"a": [-1, 0], "b": [1, 0], "a1": [-1, -step], "a2": [-1, step]}
    assert list(points) == list(expected)
    np.testing.assert_allclose(list(points.values()), list(expected.values()))


def test_flat_worked_example():
    half = 3**0.5 / 2
    np.testing.assert_allclose(margins.simplex(3), [[-half, -0.5], [half, -0.5], [0, 1]])


def test_each_parent_has_coordinates_of_its_own():
    points = margins.embed(dtr.Hierarchy({"a": [1, 2], "b": [3, 4]}), delta=4)
    expected = [[-1, -0.25, 0], [-1, 0.25, 0], [1, 0, -0.25], [1, 0, 0.25]]
    np.testing.assert_allclose([points[leaf] for leaf in (1, 2, 3, 4)], expected)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(shapes, min_size=2, max_size=4), st.floats(2.2, 5))
def test_hierarchical_and_symmetric_properties(shape, delta):
    tree = dtr.Hierarchy(named(shape, count()))
    points = margins.embed(tree, delta)
    assert {len(point) for point in points.values()} == {len(tree.leaves) - 1}
    by_ancestor, by_kind = defaultdict(list), defaultdict(list)
    for one, other in combinations(range(1, len(tree.names)), 2):
        first, second = tree.path(one), tree.path(other)
        shared = [a for a, b in zip(first, second, strict=False) if a == b]
        if one in shared:
            continue
        distance = np.linalg.norm(points[tree.names[one]] - points[tree.names[other]])
        by_ancestor[len(shared)].append(distance)
        by_kind[tuple(shared), len(first), len(second)].append(distance)
    for layer in sorted(by_ancestor)[1:]:
        assert max(by_ancestor[layer]) < min(by_ancestor[layer - 1])
    # Pairs at the same layers under the same latest ancestor are equally far apart.
    assert max(np.ptp(distances) for distances in by_kind.values()) < 1e-12


def test_delta_must_be_positive():
    with pytest.raises(dtr.DTRError, match="delta"):
        margins.embed(dtr.Hierarchy(["a", "b"]), 0)
