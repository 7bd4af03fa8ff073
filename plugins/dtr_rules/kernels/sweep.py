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
def _insert(tree: Floats, leaf: int, amount: float) -> None:
    # Unsigned indices spare the check for negative ones.
    node, one = np.uint64(leaf), np.uint64(1)
    tree[node, _SUM] = tree[node, _HIGH] = tree[node, _LOW] = tree[node, _SUM] + amount
    while node > one:
        left, right = node & ~one, node | one
        node >>= one
        before = tree[left, _SUM]
        total = before + tree[right, _SUM]
        high = max(tree[left, _HIGH], before + tree[right, _HIGH])
        low = min(tree[left, _LOW], before + tree[right, _LOW])
        tree[node, _SUM], tree[node, _HIGH], tree[node, _LOW] = total, high, low


@njit(cache=True)
def _best_prefix(tree: Floats, width: int, start: int, stop: int, sign: float) -> float:
    """The largest `sign` x prefix sum that ends on a code from `start` up to before `stop`."""
    if start >= stop:
        return -np.inf
    extreme = _HIGH if sign > 0 else _LOW
    low, high = start + width, stop + width
    before, node = 0.0, low
    while node > 1:
        before += sign * tree[node - 1, _SUM] * (node & 1)
        node >>= 1
    head = tail = -np.inf
    while low < high:
        if low & 1:
            head = max(head, before + sign * tree[low, extreme])
            before += sign * tree[low, _SUM]
            low += 1
        if high & 1:
            high -= 1
            tail = max(sign * tree[high, extreme], sign * tree[high, _SUM] + tail)
        low >>= 1
        high >>= 1
    return max(head, before + tail)


@njit(cache=True, fastmath={"nnan", "nsz"})
def _sweep(
    splits: Ints,
    child: Ints,
    size: int,
    tallies: Floats,
    a: int,
    b: int,
    plans: int,
    min_leaf: int,
    side: int,
    best: Floats,
) -> None:
    """One side of one root, one child ordering and plans a and b. Rows come in the root's order."""
    n, width = len(child), 1
    while width < size:
        width *= 2
    tree = np.zeros((2 * width, 3))
    counts = np.zeros(size, np.int64)
    total_a = total_b = 0.0
    # A cut leaves `min_leaf` rows on each side if it is at least `low` and below `high`.
    low, high, below, above = size, -1, 0, 0
    first_a = first_b = size
    last_a = last_b = -1
    for step in range(n - 1):
        row = n - 1 - step if side else step
        code = int(child[row])
        total_a += tallies[a, row]
        total_b += tallies[b, row]
        _insert(tree, width + code, tallies[a, row] - tallies[b, row])
        if len(best) > 1:
            counts[code] += 1
            below += code < low
            above += code > high
            while below >= min_leaf:
                low -= 1
                below -= counts[low]
            while above >= min_leaf:
                high += 1
                above -= counts[high]
            follows_a, follows_b = tallies[plans + a, row] > 0, tallies[plans + b, row] > 0
            first_a = min(first_a, code if follows_a else size)
            first_b = min(first_b, code if follows_b else size)
            last_a = max(last_a, code if follows_a else -1)
            last_b = max(last_b, code if follows_b else -1)
        split = splits[row - side]
        if split == splits[row - side + 1]:
            continue
        a_first, b_first = total_b + tree[1, _HIGH], total_a - tree[1, _LOW]
        best[0, split, side] = max(best[0, split, side], a_first, b_first)
        if len(best) > 1:
            if a_first > best[1, split, side]:
                prefix = _best_prefix(tree, width, max(low, first_a), min(high, last_b), 1.0)
                best[1, split, side] = max(best[1, split, side], total_b + prefix)
            if b_first > best[1, split, side]:
                prefix = _best_prefix(tree, width, max(low, first_b), min(high, last_a), -1.0)
                best[1, split, side] = max(best[1, split, side], total_a + prefix)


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
    """As `table_children`, for (root, child) `pairs` sorted by root."""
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
                    _sweep(splits, child, size, ordered, a, b, plans, min_leaf, side, best)
