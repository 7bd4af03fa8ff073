"""The exact label embedding of a treatment tree (Fan, Lu, Zhao, Fu and Liu, appendix A)."""

import math

import numpy as np

from dtr.data.hierarchy import Hierarchy
from dtr.data.labels import Label
from dtr.errors import SettingError
from dtr.numerics.arrays import Floats

DELTA = math.sqrt(5)


def simplex(count: int) -> Floats:
    """`count` unit vectors at equal distances in `count` - 1 dimensions (Algorithm S1).

    The first two start from -1 and 1, as in the paper's worked example.
    """
    vertices = np.zeros((count, count - 1))
    for added in range(1, count):
        vertices[:added, added - 1] = -1 / math.sqrt(added * (added + 1))
        vertices[added, added - 1] = math.sqrt(added / (added + 1))
    return vertices * math.sqrt(count / max(count - 1, 1))


def embed(hierarchy: Hierarchy, delta: float = DELTA) -> dict[Label, Floats]:
    """The point of each node but the root, in one dimension fewer than there are leaves.

    A node lies at its parent's point plus a vertex of a simplex, which has coordinates of its own
    and is `delta` times smaller at each layer (Algorithm S2). Distances then follow the tree
    whenever delta^2 >= 2 + 2 sqrt(2).
    """
    if not delta > 0:
        raise SettingError(f"`delta` is a positive number, not {delta}.")
    points = np.zeros((len(hierarchy.names), len(hierarchy.leaves) - 1))
    used = 0
    for parent, children in enumerate(hierarchy.children):
        if children:
            length = delta ** -len(hierarchy.path(parent))
            points[list(children)] = points[parent]
            points[list(children), used : used + len(children) - 1] = length * simplex(
                len(children)
            )
            used += len(children) - 1
    return dict(zip(hierarchy.names[1:], points[1:], strict=True))
