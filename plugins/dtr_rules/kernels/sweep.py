"""The best second split for every root threshold, in O(n log n) for two fine orderings.

Rows enter one side of the root in order. For a pair of plans, a segment tree over the child's
codes keeps the sum of their contrast and its highest and lowest prefix sums, which are the two
best ways to share those rows between the plans.
"""

import numpy as np
from numba import njit

from dtr.extend import Floats, Ints
from dtr_rules.arrays import Codes

_SUM, _HIGH, _LOW = range(3)


@njit(cache=True, inline="always", fastmath={"nnan", "nsz"})
def _merge(tree: Floats, parent: np.uint64) -> None:
    # Unsigned indices spare the check for negative ones.
    left = parent + parent
    right = left + np.uint64(1)
    before = tree[left, _SUM]
    total = before + tree[right, _SUM]
    high = max(tree[left, _HIGH], before + tree[right, _HIGH])
    low = min(tree[left, _LOW], before + tree[right, _LOW])
    tree[parent, _SUM], tree[parent, _HIGH], tree[parent, _LOW] = total, high, low


@njit(cache=True)
def _widen(tree: Floats, extreme: int, allowed: Ints, start: int, stop: int) -> None:
    """Let `extreme` count the prefixes that end on codes from `start` up to before `stop`.

    `allowed` holds the range that it counts so far, which the new one contains.
    """
    if start >= stop:
        return
    if allowed[0] >= allowed[1]:
        allowed[0] = allowed[1] = start
    width = len(tree) // 2
    for low, high in ((start, allowed[0]), (allowed[1], stop)):
        first, last = width + low, width + high - 1
        for node in range(first, last + 1):
            tree[node, extreme] = tree[node, _SUM]
        while low < high and first > 1:
            first, last = first // 2, last // 2
            for node in range(first, last + 1):
                _merge(tree, np.uint64(node))
    allowed[0], allowed[1] = start, stop


@njit(cache=True, fastmath={"nnan", "nsz"})
def _sweep(
    splits: Ints,
    child: Ints,
    size: int,
    tallies: Floats,
    a: int,
    b: int,
    min_leaf: int,
    side: int,
    best: Floats,
) -> None:
    """One side of one root, one child ordering and plans a and b. Rows come in the root's order.

    With a `min_leaf` of 0 the leaves have no limits. Otherwise the cuts that meet them form a
    range that only widens as rows enter, and the tree's extremes ignore the cuts outside it.
    """
    n, width, plans = len(child), 1, len(tallies) // 2
    while width < size:
        width *= 2
    tree = np.zeros((2 * width, 3))
    if min_leaf:
        for node in range(2 * width):
            tree[node, _HIGH], tree[node, _LOW] = -np.inf, np.inf
    allowed = np.zeros((3, 2), np.intp)
    counts = np.zeros(size, np.uint32)
    total_a = total_b = 0.0
    # A cut leaves `min_leaf` rows on each side if it is at least `low` and below `high`.
    low, high, below, above = size, -1, 0, 0
    first_a = first_b = size
    last_a = last_b = -1
    for step in range(n - 1):
        row = n - 1 - step if side else step
        code, contrast = child[row], tallies[a, row] - tallies[b, row]
        total_a += tallies[a, row]
        total_b += tallies[b, row]
        # An extreme that is not allowed is infinite, and stays so.
        at = np.uint64(width + code)
        for field in range(3):
            tree[at, field] += contrast
        while at > np.uint64(1):
            at >>= np.uint64(1)
            _merge(tree, at)
        if min_leaf and not max(low, first_a, first_b) <= code <= min(high, last_a, last_b):
            counts[code] += 1
            below += code < low
            above += code > high
            while below >= min_leaf:
                low -= 1
                below -= counts[low]
            while above >= min_leaf:
                high += 1
                above -= counts[high]
            if tallies[plans + a, row] > 0:
                first_a, last_a = min(first_a, code), max(last_a, code)
            if tallies[plans + b, row] > 0:
                first_b, last_b = min(first_b, code), max(last_b, code)
            _widen(tree, _HIGH, allowed[_HIGH], max(low, first_a), min(high, last_b))
            _widen(tree, _LOW, allowed[_LOW], max(low, first_b), min(high, last_a))
        split = splits[row - side]
        if split != splits[row - side + 1]:
            a_first, b_first = total_b + tree[1, _HIGH], total_a - tree[1, _LOW]
            best[split, side] = max(best[split, side], a_first, b_first)


@njit(cache=True)
def sweep_children(
    codes: Codes,
    order: Codes,
    starts: Ints,
    tallies: Floats,
    plans: int,
    min_leaf: int,
    pairs: Ints,
    best: Floats,
) -> None:
    """As `table_children`, for one kind of `best` and (root, child) `pairs` sorted by root."""
    n = codes.shape[1]
    splits, child = np.empty(n, np.intp), np.empty(n, np.intp)
    ordered = np.empty(tallies.shape)
    for pair in range(len(pairs)):
        f, g = pairs[pair, 0], pairs[pair, 1]
        if pair == 0 or f != pairs[pair - 1, 0]:
            for at in range(n):
                splits[at] = starts[f] + codes[f, order[f, at]]
                for tally in range(len(tallies)):
                    ordered[tally, at] = tallies[tally, order[f, at]]
        for at in range(n):
            child[at] = codes[g, order[f, at]]
        size = starts[g + 1] - starts[g] + 1
        for side in range(2):
            for a in range(plans):
                for b in range(a):
                    _sweep(splits, child, size, ordered, a, b, min_leaf, side, best)
