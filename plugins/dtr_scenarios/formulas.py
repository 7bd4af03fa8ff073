"""Small formulas that several models share."""

from typing import Any

import numpy as np

from dtr.extend import Floats


def expit(x: Any) -> Floats:
    return np.asarray(1 / (1 + np.exp(-x)))


def logistic_odds(x: Floats) -> Floats:
    """The odds of two options, the second of which has probability expit(x)."""
    return np.column_stack([np.ones(len(x)), np.exp(x)])


def normal_cdf(x: Any) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr(np.asarray(x, dtype=float)))


def folded_mean(mean: Any) -> Floats:
    """E|N(mean, 1)|: what the better of two opposite effects earns, on average."""
    density = np.exp(-(mean**2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray(mean * (2 * normal_cdf(mean) - 1) + 2 * density)
