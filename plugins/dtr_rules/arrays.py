"""The node tables and the tie rule that the learners share with their compiled loops."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtr.extend import Floats, Ints

Codes: TypeAlias = NDArray[np.uint32]

# The columns of a node table. A row goes LEFT if its code in the node's ORDERING is at most CUT.
# A leaf has a negative ORDERING, and a PLAN.
ORDERING, CUT, LEFT, RIGHT, PLAN = range(5)

# Totals of gains this close are tied. Gains are scaled so that a patient's range averages 1.
TOLERANCE = 1e-7


def blank_nodes(*shape: int) -> Ints:
    """Node tables in which every node is a leaf."""
    return np.full((*shape, 5), -1, np.intp)


def first_best(values: Floats) -> int:
    """The first position that ties with the largest value."""
    return int(np.argmax(values >= values.max() - TOLERANCE))
