"""The benchmarks' data."""

import numpy as np
import pandas as pd

from dtr_scenarios import Example1, ThreeStage


def three_stage(n):
    return ThreeStage().table(n)


def hierarchical(n):
    """Training patients, and as many again for validation."""
    return Example1().table(2 * n)


def tree_scores(n, width=10, binary=False):
    """Features x1, x2, ... and scores s0, s1; the second gains 0.5 sign(x1) sign(x2) + 0.3 x3."""
    random = np.random.default_rng(0)
    x = random.integers(2, size=(n, width)) * 1.0 if binary else random.normal(size=(n, width))
    centred, scores = x - 0.5 * binary, random.normal(size=(n, 2))
    scores[:, 1] += 0.5 * np.sign(centred[:, 0] * centred[:, 1]) + 0.3 * centred[:, 2]
    names = [*(f"x{j + 1}" for j in range(width)), "s0", "s1"]
    return pd.DataFrame(np.hstack([x, scores]), columns=names)
