"""The baseline for HOAL's hinge loss: its dual quadratic program in a general solver."""

import sys
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
import pandas as pd
from measuring import NOT_INSTALLED, fastest, report
from scipy import sparse

from dtr.extend import margins
from dtr_scenarios import Example1


def hinge_path(frame):
    """The coefficients at each of the paper's 11 penalties."""
    import clarabel

    tree = Example1().hierarchy
    points, x = margins.embed(tree), frame.filter(like="x").to_numpy()
    x = np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / x.std(axis=0)])
    chances = tree.membership(tree.leaves).mean(axis=1)
    rows, bounds = [], []
    for features, leaf, reward in zip(x, frame["a"], frame["y"], strict=True):
        for node in tree.path(leaf):
            for sibling in set(tree.children[tree.parents[node]]) - {node}:
                rows.append(np.sign(reward) * np.kron(points[node] - points[sibling], features))
                bounds.append(abs(reward) / chances[node] / len(x))
    rows, m = np.array(rows), len(rows)
    gram, box = sparse.csc_array(np.triu(rows @ rows.T)), sparse.eye_array(m, format="csc")
    box, limits = sparse.vstack([box, -box], format="csc"), np.r_[bounds, np.zeros(m)]
    settings, path = clarabel.DefaultSettings(), []
    settings.verbose, settings.max_threads = False, 1
    for penalty in np.logspace(-2, 2, 11):
        program = gram / (2 * penalty), -np.ones(m), box, limits, [clarabel.NonnegativeConeT(2 * m)]
        path.append(clarabel.DefaultSolver(*program, settings).solve().x @ rows / (2 * penalty))
    return path


if __name__ == "__main__":
    if find_spec("clarabel") is None:
        sys.exit(NOT_INSTALLED)
    both = pd.DataFrame(np.load(sys.argv[2]))
    seconds, _ = fastest(hinge_path, lambda: both.head(len(both) // 2))
    report(seconds, version=version("clarabel"))
