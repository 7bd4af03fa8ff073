"""Best-first growth of a tree, and the tuning of its thresholds.

A tree, or a decision list, is an integer table with one row a node and the root first.
"""

import numpy as np
from numba import njit

from dtr.extend import Floats, Ints
from dtr_rules.arrays import CUT, LEFT, ORDERING, PLAN, RIGHT, TOLERANCE, Codes


@njit(cache=True)
def _route(nodes: Ints, codes: Codes, start: int | np.intp, stop: int, reached: Codes) -> None:
    """Pass rows on through the nodes from `start` to before `stop`. Children follow parents."""
    for node in range(start, stop):
        if nodes[node, ORDERING] >= 0:
            code, cut = codes[nodes[node, ORDERING]], nodes[node, CUT]
            left, right = nodes[node, LEFT], nodes[node, RIGHT]
            # All rows at each node: unlike a walk down the tree, this vectorises.
            for row in range(len(reached)):
                child = right if code[row] > cut else left
                reached[row] = child if reached[row] == node else reached[row]


@njit(cache=True)
def assign_plans(
    nodes: Ints, codes: Codes, tallies: Floats, leaves: Codes, totals: Floats
) -> float:
    """Give each leaf its best plan among those somebody in it followed; return the total gain.

    Fills `leaves` with each row's leaf and `totals` with each leaf's tallies.
    """
    plans = tallies.shape[0] // 2
    totals.fill(0.0)
    leaves.fill(0)
    _route(nodes, codes, np.intp(0), len(nodes), leaves)
    for row in range(len(leaves)):
        for tally in range(1, tallies.shape[0]):
            totals[leaves[row], tally] += tallies[tally, row]
    value = 0.0
    for node in range(len(nodes)):
        best = -np.inf
        for plan in range(plans):
            if totals[node, plans + plan] > 0 and totals[node, plan] > best + TOLERANCE:
                best = totals[node, plan]
                nodes[node, PLAN] = plan
        if best > -np.inf:
            value += best
    return value


@njit(cache=True)
def tune_cuts(
    nodes: Ints,
    codes: Codes,
    order: Codes,
    tallies: Floats,
    min_leaf: int,
    leaves: Codes,
    totals: Floats,
) -> float:
    """Move each threshold in turn to where it earns most, given the rest; return the total gain.

    A greedy threshold is chosen before the splits below it exist, and is seldom right for them.
    """
    plans, n = tallies.shape[0] // 2, len(leaves)
    rows, others = np.empty(n + 1, np.uint32), np.empty(n, np.uint32)
    changes, follows = np.empty(n), np.empty(n, np.bool_)
    value = assign_plans(nodes, codes, tallies, leaves, totals)
    for node in range(len(nodes)):
        ordering = nodes[node, ORDERING]
        if ordering < 0:
            continue
        # Each row's leaf if it took the other branch here; 0 if it never comes here.
        others.fill(0)
        _route(nodes, codes, np.intp(0), node, others)
        count = left = 0
        for row in range(n):
            goes_left, inside = codes[ordering, row] <= nodes[node, CUT], others[row] == node
            others[row] = nodes[node, LEFT + goes_left] * inside
            left += goes_left & inside
        _route(nodes, codes, node + 1, len(nodes), others)
        for row in range(n):
            was, now = nodes[leaves[row], PLAN], max(nodes[others[row], PLAN], 0)
            changes[row] = tallies[now, row] - tallies[was, row]
            follows[row] = tallies[plans + was, row] > 0
        for row in order[ordering]:
            rows[count] = row
            count += others[row] > 0
        best, best_cut = 0.0, -1
        # Walk outwards from the present cut, moving one row at a time to its other leaf.
        for step in range(-1, 2, 2):
            spare, followers = np.empty(len(nodes)), np.empty(len(nodes))
            for leaf in range(len(nodes)):
                spare[leaf] = totals[leaf, 2 * plans] - min_leaf
                followers[leaf] = totals[leaf, plans + nodes[leaf, PLAN]]
            gain = 0.0
            at = left if step > 0 else left - 1
            while 0 <= at < count and 0 <= at + step < count:
                row = rows[at]
                old, moves = leaves[row], leaves[row] != others[row]
                gain += changes[row]
                spare[old] -= moves
                followers[old] -= moves & follows[row]
                if spare[old] < 0 or followers[old] < 1:
                    break
                if gain > best + TOLERANCE:
                    here, beyond = codes[ordering, row], codes[ordering, rows[at + step]]
                    if here != beyond:
                        best, best_cut = gain, min(here, beyond)
                at += step
        if best_cut >= 0:
            nodes[node, CUT] = best_cut
            value = assign_plans(nodes, codes, tallies, leaves, totals)
    return value


@njit(cache=True, error_model="numpy")
def scan_leaf(
    codes: Codes,
    order: Codes,
    tallies: Floats,
    weights: Floats,
    min_leaf: int,
    leaves: Codes,
    leaf: int,
    total: Floats,
    found: Floats,
) -> None:
    """Write a leaf's best split by value to `found[0]` and by variance to `found[1]`.

    Each is (improvement, ordering, cut).
    """
    plans, n = tallies.shape[0] // 2, len(leaves)
    rows = np.empty(n + 1, np.uint32)
    first, last = np.empty(plans, np.int64), np.empty(plans, np.int64)
    left = np.empty(plans)
    # The leaf's weights, in the place of the first plan's gains of zero, then the other gains.
    amounts = np.empty((plans, n))
    weight, unsplit = 0.0, -np.inf
    for row in range(n):
        weight += weights[row] * (leaves[row] == leaf)
    for plan in range(plans):
        if total[plans + plan] > 0:
            unsplit = max(unsplit, total[plan])
    found.fill(0.0)
    for ordering in range(len(codes)):
        count = 0
        for row in order[ordering]:
            rows[count] = row
            count += leaves[row] == leaf
        for plan in range(plans):
            # Gathering in a loop of its own lets the cache misses overlap.
            source = tallies[plan] if plan else weights
            for at in range(count):
                amounts[plan, at] = source[rows[at]]
            left[plan], first[plan], last[plan] = 0.0, 0, count - 1
            while first[plan] < count and tallies[plans + plan, rows[first[plan]]] == 0:
                first[plan] += 1
            while last[plan] >= 0 and tallies[plans + plan, rows[last[plan]]] == 0:
                last[plan] -= 1
        share = 0.0
        for at in range(count - min_leaf):
            share += amounts[0, at] / weight
            best_left = 0.0 if first[0] <= at else -np.inf
            best_right = 0.0 if last[0] > at else -np.inf
            excess_sum = excess_squares = 0.0
            for plan in range(1, plans):
                gain = left[plan] + amounts[plan, at]
                left[plan] = gain
                best_left = max(best_left, gain if first[plan] <= at else -np.inf)
                best_right = max(best_right, total[plan] - gain if last[plan] > at else -np.inf)
                excess = gain - share * total[plan]
                excess_sum += excess
                excess_squares += excess * excess
            by_value = best_left + best_right - unsplit
            by_variance = (excess_squares - excess_sum**2 / plans) / (
                weight * (share * (1 - share) + TOLERANCE)
            )
            better_value = by_value > found[0, 0] + TOLERANCE
            better_variance = by_variance > found[1, 0] + TOLERANCE
            if better_value or better_variance:
                cut = codes[ordering, rows[at]]
                if at + 1 < min_leaf or cut == codes[ordering, rows[at + 1]] or by_value == -np.inf:
                    continue
                if better_value:
                    found[0, 0], found[0, 1], found[0, 2] = by_value, ordering, cut
                if better_variance:
                    found[1, 0], found[1, 1], found[1, 2] = by_variance, ordering, cut


@njit(cache=True)
def grow(
    codes: Codes,
    order: Codes,
    tallies: Floats,
    weights: Floats,
    min_leaf: int,
    by_variance: bool,
    trees: Ints,
    values: Floats,
) -> None:
    """Fill `trees[s]` with the tree after `s` splits, and `values[s]` with its total gain.

    Each split adds most value. If `by_variance`, or if no split changes a treatment, it explains
    most variance of the gains instead.
    """
    size = trees.shape[1]
    leaves = np.empty(codes.shape[1], np.uint32)
    totals = np.zeros((size, tallies.shape[0]))
    scanned = np.zeros((size, 2))
    found = np.zeros((size, 2, 3))
    values[0] = assign_plans(trees[0], codes, tallies, leaves, totals)
    for step in range(1, len(trees)):
        nodes, used = trees[step], 2 * step - 1
        for node in range(used):
            for field in range(trees.shape[2]):
                nodes[node, field] = trees[step - 1, node, field]
            patients, gain = totals[node, -1], totals[node, 1]
            # A leaf with the same size and gain as at its last scan has the same rows.
            if patients != scanned[node, 0] or gain != scanned[node, 1]:
                scanned[node, 0], scanned[node, 1] = patients, gain
                found[node].fill(0.0)
                if patients >= 2 * min_leaf:
                    scan_leaf(
                        codes,
                        order,
                        tallies,
                        weights,
                        min_leaf,
                        leaves,
                        node,
                        totals[node],
                        found[node],
                    )
        best, chosen, criterion = 0.0, -1, int(by_variance)
        while chosen < 0 and criterion < 2:
            for node in range(used):
                if found[node, criterion, 0] > best + TOLERANCE:
                    best, chosen = found[node, criterion, 0], node
            criterion += chosen < 0
        if chosen < 0:
            return
        nodes[chosen, ORDERING] = int(found[chosen, criterion, 1])
        nodes[chosen, CUT] = int(found[chosen, criterion, 2])
        nodes[chosen, LEFT], nodes[chosen, RIGHT] = used, used + 1
        values[step] = tune_cuts(nodes, codes, order, tallies, min_leaf, leaves, totals)
