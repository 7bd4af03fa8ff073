"""Totals of the four quadrants that two splits cut, from a table of two coarse orderings."""

import numpy as np
from numba import njit

from dtr.extend import Floats, Ints
from dtr_rules.arrays import TOLERANCE, Codes


@njit(cache=True, fastmath={"reassoc"})
def _table(codes: Codes, starts: Ints, tallies: Floats, f: int, g: int) -> Floats:
    """`table[c, s, t]`: tally c over rows with codes of at least s in ordering f and t in g."""
    height, width = starts[f + 1] - starts[f] + 1, starts[g + 1] - starts[g] + 1
    first, second, table = codes[f], codes[g], np.zeros((len(tallies), height, width))
    for tally in range(1, len(tallies)):  # the first plan's gain is zero by construction
        amounts, cells = tallies[tally], table[tally]
        if height == 2 and width == 2:
            # A masked sum vectorises; scattering into four cells does not.
            both = 0.0
            for row in range(len(first)):
                both += amounts[row] if first[row] & second[row] else 0.0
            cells[1, 1] = both
            continue
        for row in range(len(first)):
            cells[first[row], second[row]] += amounts[row]
        for s in range(height - 1, 0, -1):
            running = 0.0
            for t in range(width - 1, 0, -1):
                running += cells[s, t]
                cells[s, t] = running + (cells[s + 1, t] if s + 1 < height else 0.0)
    return table


@njit(cache=True)
def right_totals(codes: Codes, starts: Ints, tallies: Floats) -> Floats:
    """For every split, the tallies of the rows on its right."""
    right = np.zeros((starts[-1], len(tallies)))
    for ordering in range(len(codes)):
        start, cuts = starts[ordering], starts[ordering + 1] - starts[ordering]
        if cuts == 1:
            table = _table(codes, starts, tallies, ordering, ordering)
            for tally in range(len(tallies)):
                right[start, tally] = table[tally, 1, 1]
            continue
        for tally in range(1, len(tallies)):
            by_code, running = np.zeros(cuts + 1), 0.0
            for row in range(codes.shape[1]):
                by_code[codes[ordering, row]] += tallies[tally, row]
            for cut in range(cuts - 1, -1, -1):
                running += by_code[cut + 1]
                right[start + cut, tally] = running
    return right


@njit(cache=True)
def leaf_values(total: Floats, right: Floats, plans: int, min_leaf: int) -> Floats:
    """`best[kind, split, side]`: what one leaf gains on each side of every split.

    Kind 0 ignores the limits on leaves. Kind 1 obeys them, and exists if the tallies have counts.
    """
    best = np.empty((1 + (len(total) > plans), len(right), 2))
    for split in range(len(right)):
        for side in range(2):
            whole, sign = (0.0, 1.0) if side else (1.0, -1.0)
            free = limited = -np.inf
            for plan in range(plans):
                gain = whole * total[plan] + sign * right[split, plan]
                free = max(free, gain)
                if len(best) > 1:
                    seen = whole * total[plans + plan] + sign * right[split, plans + plan]
                    limited = max(limited, gain if seen > 0 else -np.inf)
            best[0, split, side] = free
            if len(best) > 1:
                size = whole * total[-1] + sign * right[split, -1]
                best[1, split, side] = limited if size >= min_leaf else -np.inf
    return best


@njit(cache=True, inline="always")
def _quadrants(
    total: float, first: float, second: float, both: float
) -> tuple[float, float, float, float]:
    """Left-left, left-right, right-left and right-right, from the totals right of two splits."""
    return total - first - second + both, second - both, first - both, both


@njit(cache=True, inline="always")
def _offer(best: Floats, kind: int, u: int, v: int, a: float, b: float, c: float, d: float) -> None:
    """Either split may be the root, with the other one below it."""
    best[kind, u, 0] = max(best[kind, u, 0], a + b)
    best[kind, u, 1] = max(best[kind, u, 1], c + d)
    best[kind, v, 0] = max(best[kind, v, 0], a + c)
    best[kind, v, 1] = max(best[kind, v, 1], b + d)


@njit(cache=True)
def table_children(
    codes: Codes,
    starts: Ints,
    tallies: Floats,
    plans: int,
    min_leaf: int,
    pairs: Ints,
    total: Floats,
    right: Floats,
    best: Floats,
) -> None:
    """Raise `best`, from `leaf_values`, to the best one-split subtrees that `pairs` offer."""
    for pair in range(len(pairs)):
        f, g = pairs[pair, 0], pairs[pair, 1]
        table = _table(codes, starts, tallies, f, g)
        for s in range(1, table.shape[1]):
            for t in range(1, table.shape[2]):
                u, v = starts[f] + s - 1, starts[g] + t - 1
                a = b = c = d = 0.0
                for plan in range(1, plans):
                    gain = _quadrants(
                        total[plan], right[u, plan], right[v, plan], table[plan, s, t]
                    )
                    a, b, c, d = max(a, gain[0]), max(b, gain[1]), max(c, gain[2]), max(d, gain[3])
                _offer(best, 0, u, v, a, b, c, d)
                if len(best) == 1 or (
                    a + b <= best[1, u, 0]
                    and c + d <= best[1, u, 1]
                    and a + c <= best[1, v, 0]
                    and b + d <= best[1, v, 1]
                ):
                    continue
                size = _quadrants(total[-1], right[u, -1], right[v, -1], table[-1, s, t])
                a = b = c = d = -np.inf
                for plan in range(plans):
                    gain = _quadrants(
                        total[plan], right[u, plan], right[v, plan], table[plan, s, t]
                    )
                    at = plans + plan
                    seen = _quadrants(total[at], right[u, at], right[v, at], table[at, s, t])
                    a = max(a, gain[0]) if seen[0] > 0 and size[0] >= min_leaf else a
                    b = max(b, gain[1]) if seen[1] > 0 and size[1] >= min_leaf else b
                    c = max(c, gain[2]) if seen[2] > 0 and size[2] >= min_leaf else c
                    d = max(d, gain[3]) if seen[3] > 0 and size[3] >= min_leaf else d
                _offer(best, 1, u, v, a, b, c, d)


@njit(cache=True)
def best_quadrant(
    codes: Codes, starts: Ints, tallies: Floats, min_leaf: int, total: Floats, right: Floats
) -> tuple[int, int, int]:
    """The two splits and the quadrant that gain most from a plan of their own; -1s if none can."""
    plans = len(tallies) // 2
    best, found = -np.inf, (-1, -1, -1)
    for f in range(len(codes)):
        for g in range(f, len(codes)):
            table = _table(codes, starts, tallies, f, g)
            for s in range(1, table.shape[1]):
                for t in range(1, table.shape[2]):
                    u, v = starts[f] + s - 1, starts[g] + t - 1
                    size = _quadrants(total[-1], right[u, -1], right[v, -1], table[-1, s, t])
                    for q in range(4):
                        if not min_leaf <= size[q] <= total[-1] - min_leaf:
                            continue
                        inside = outside = -np.inf
                        for plan in range(plans):
                            gain = _quadrants(
                                total[plan], right[u, plan], right[v, plan], table[plan, s, t]
                            )[q]
                            at = plans + plan
                            seen = _quadrants(
                                total[at], right[u, at], right[v, at], table[at, s, t]
                            )[q]
                            inside = max(inside, gain if seen > 0 else -np.inf)
                            outside = max(
                                outside, total[plan] - gain if seen < total[at] else -np.inf
                            )
                        if inside + outside > best + TOLERANCE:
                            best, found = inside + outside, (u, v, q)
    return found
