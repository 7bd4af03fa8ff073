"""Upper bounds on what a second split can earn, from a table of two binned orderings."""

import numpy as np
from numba import njit

from dtr.extend import Bools, Floats
from dtr_rules.arrays import Codes


@njit(cache=True, fastmath={"nnan", "nsz"})
def ceilings(
    root: Codes, child: Codes, root_tied: Bools, child_tied: Bools, amounts: Floats, most: Floats
) -> None:
    """Set `most[side, r, t]` to a bound for a root cut in bin r and a child cut in bin t.

    `amounts` are the plans' gains, with each row's largest in place of the first plan's zeros.
    A row in the child's bin may fall in either leaf, and counts with its largest gain. Rows in the
    root's bin are left out. Neither applies to a tied bin, whose rows all go left.
    """
    plans, height, width = len(amounts), len(root_tied), len(child_tied)
    # The totals over rows in root bins before r and child bins before t.
    table = np.zeros((height + 1, plans, width + 1))
    for plan in range(plans):
        for row in range(len(root)):
            table[root[row] + 1, plan, child[row] + 1] += amounts[plan, row]
        for r in range(height):
            running = 0.0
            for t in range(1, width + 1):
                running += table[r + 1, plan, t]
                table[r + 1, plan, t] = running + table[r, plan, t]
    left, right = np.empty(width), np.empty(width)
    for side in range(2):
        for r in range(height):
            low, high = (r + 1, height) if side else (0, r + root_tied[r])
            for plan in range(plans - 1, -1, -1):
                lower, upper, bound = table[low, plan], table[high, plan], most[side, r]
                total = upper[width] - lower[width]
                for t in range(width):
                    before, through = upper[t] - lower[t], upper[t + 1] - lower[t + 1]
                    before = through if child_tied[t] else before
                    on_left, on_right = (left[t], right[t]) if plan < plans - 1 else (0.0, 0.0)
                    if plan:
                        left[t], right[t] = max(on_left, before), max(on_right, total - through)
                    else:
                        bound[t] = on_left + through - before + on_right
