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


@njit(cache=True, inline="always", fastmath={"nnan", "nsz"})
def _add(tree: Floats, leaf: np.uint64, amount: float, climb: bool) -> None:
    """Add to a leaf and, if `climb`, merge its ancestors without reading back what was stored."""
    node, one = leaf, np.uint64(1)
    # An extreme that is not allowed is infinite, and stays so.
    total, high = tree[node, _SUM] + amount, tree[node, _HIGH] + amount
    low = tree[node, _LOW] + amount
    tree[node, _SUM], tree[node, _HIGH], tree[node, _LOW] = total, high, low
    while climb and node > one:
        other, second = node ^ one, np.float64(node & one)
        own, others = tree[other, _SUM] * second, total * (1.0 - second)
        high = max(own + high, others + tree[other, _HIGH])
        low = min(own + low, others + tree[other, _LOW])
        total += tree[other, _SUM]
        node >>= one
        tree[node, _SUM], tree[node, _HIGH], tree[node, _LOW] = total, high, low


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
    root: Ints,
    child: Ints,
    window: Ints,
    tallies: Floats,
    a: int,
    b: int,
    min_leaf: int,
    best: Floats,
) -> None:
    """One window, and plans a and b. Rows come in the root's order; `best` has the root's cuts.

    With a `min_leaf` of 0 the leaves have no limits. Otherwise the cuts that meet them form a
    range that only widens as rows enter, and the tree's extremes ignore the cuts outside it.
    """
    side, first, last, lowest = window[2], window[3], window[4], window[5]
    n, size, width, plans = len(child), window[6] - lowest + 2, 1, len(tallies) // 2
    while width < size:
        width *= 2
    tree = np.zeros((2 * width, 3))
    if min_leaf:
        for node in range(2 * width):
            tree[node, _HIGH], tree[node, _LOW] = -np.inf, np.inf
    allowed = np.zeros((3, 2), np.intp)
    counts = np.zeros(size, np.uint32)
    total_a = total_b = before = 0.0
    merged = False
    # A cut leaves `min_leaf` rows on each side if it is at least `low` and below `high`.
    low, high, below, above = size, -1, 0, 0
    first_a = first_b = size
    last_a = last_b = -1
    for step in range(n - 1):
        row = n - 1 - step if side else step
        cut, contrast = root[row - side], tallies[a, row] - tallies[b, row]
        if cut < first if side else cut > last:
            break
        total_a += tallies[a, row]
        total_b += tallies[b, row]
        # Rows outside the window are before all its cuts or after them, and stay out of the tree.
        code = min(max(child[row] - lowest, 0), size - 1)
        before += contrast if code == 0 else 0.0
        if np.uint64(code - 1) < np.uint64(size - 2):
            _add(tree, np.uint64(width + code), contrast, merged)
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
        if not merged and first <= cut <= last:
            merged = True
            for node in range(width - 1, 0, -1):
                _merge(tree, np.uint64(node))
        if merged and cut != root[row - side + 1]:
            a_first = total_b + before + tree[1, _HIGH]
            b_first = total_a - before - tree[1, _LOW]
            best[cut, side] = max(best[cut, side], a_first, b_first)


@njit(cache=True)
def sweep_children(
    codes: Codes,
    order: Codes,
    starts: Ints,
    tallies: Floats,
    plans: int,
    min_leaf: int,
    windows: Ints,
    best: Floats,
) -> None:
    """As `table_children`, for one kind of `best` and `windows` sorted by root."""
    n = codes.shape[1]
    root, child = np.empty(n, np.intp), np.empty(n, np.intp)
    ordered = np.empty(tallies.shape)
    for w in range(len(windows)):
        f, g = windows[w, 0], windows[w, 1]
        new_root = w == 0 or f != windows[w - 1, 0]
        if new_root:
            for at in range(n):
                root[at] = codes[f, order[f, at]]
                for tally in range(len(tallies)):
                    ordered[tally, at] = tallies[tally, order[f, at]]
        if new_root or g != windows[w - 1, 1]:
            for at in range(n):
                child[at] = codes[g, order[f, at]]
        for a in range(plans):
            for b in range(a):
                _sweep(root, child, windows[w], ordered, a, b, min_leaf, best[starts[f] :])
