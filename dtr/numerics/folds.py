"""Dealing patients into folds."""

import numpy as np

from dtr.numerics.arrays import Ints


def deal(strata: Ints, count: int, seed: int, clusters: Ints | None = None) -> Ints:
    """Each patient's fold: strata are spread evenly, and a cluster stays whole.

    There are fewer than `count` folds when there are fewer patients or clusters than that.
    """
    rng = np.random.default_rng(seed)
    if clusters is not None:
        members = np.unique(clusters, return_inverse=True)[1]
        return (rng.permutation(int(members.max()) + 1) % count).take(members)
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(strata), dtype=np.intp)
    folds[order] = np.arange(len(strata)) % count
    return folds
