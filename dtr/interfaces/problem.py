"""One stage's decision, reduced to features and scores."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dtr.data.features import Column, Features
from dtr.data.hierarchy import Hierarchy
from dtr.errors import DataError
from dtr.numerics.arrays import Bools, Floats, Ints, pick
from dtr.numerics.folds import deal

_BY_PATIENT = (
    "scores",
    "open",
    "weights",
    "received",
    "propensities",
    "outcome",
    "fitted",
    "folds",
)


class DecisionProblem:
    """Choose an open option for each patient so that the weighted sum of scores is largest.

    features: patients × columns, all that a rule may use.
    scores: patients × options; larger is better, and only differences within a row matter.
    open: what may be recommended. A closed option's score means nothing.
    received, propensities, outcome, fitted: where the scores came from. `outcome` is what each
        patient earned from this stage on, and `fitted` the outcome model's out-of-fold
        prediction of it under each option. All are None when only scores were given.
    folds: the patient folds that every stage and every tuning step shares.
    provisional: true for a subset, whose rule only serves validation and is never shown.
    """

    def __init__(
        self,
        features: Features | ArrayLike,
        scores: ArrayLike,
        open: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        received: ArrayLike | None = None,
        propensities: Floats | None = None,
        outcome: Floats | None = None,
        fitted: Floats | None = None,
        folds: Ints | None = None,
        treatment: Column | None = None,
        hierarchy: Hierarchy | None = None,
        seed: int = 0,
    ) -> None:
        self.features = Features.of(features)
        self.scores: Floats = np.asarray(scores, dtype=np.float64)
        n = len(self.features)
        if self.scores.ndim != 2 or not self.scores.size or not np.isfinite(self.scores).all():
            raise DataError("Scores must be a table of finite numbers, patients × options.")
        shape = self.scores.shape
        self.open: Bools = np.ones(shape, bool) if open is None else np.asarray(open, bool)
        self.weights: Floats = np.ones(n) if weights is None else np.asarray(weights, np.float64)
        self.received: Ints | None = None if received is None else np.asarray(received, np.intp)
        self.propensities, self.outcome, self.fitted = propensities, outcome, fitted
        self.treatment = treatment or Column.of("option", range(shape[1]))
        self.hierarchy, self.seed, self.provisional = hierarchy, seed, False
        self.folds: Ints = deal(np.zeros(n, np.intp), 5, seed) if folds is None else folds
        for name in _BY_PATIENT:
            if (array := getattr(self, name)) is not None and len(array) != n:
                raise DataError(f"There are {n} rows of features but {len(array)} of {name}.")
        if self.open.shape != shape or not (self.open @ np.ones(shape[1])).all():
            raise DataError("`open` must have the scores' shape, and an option for each patient.")
        if not (np.isfinite(self.weights).all() and (self.weights >= 0).all()):
            raise DataError("Weights must be finite and not negative.")

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def n_options(self) -> int:
        return int(self.scores.shape[1])

    def replace(self, **arrays: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(arrays)
        return changed

    def take(self, rows: Ints | Bools) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        arrays = {name: getattr(self, name) for name in _BY_PATIENT}
        taken = {name: a.take(rows, axis=0) for name, a in arrays.items() if a is not None}
        return self.replace(features=self.features.take(rows), provisional=True, **taken)

    def splits(self) -> Iterator[tuple[Ints, Ints]]:
        """The training and held-out rows of each fold."""
        folds = self.folds
        if folds.min() == folds.max():
            folds = deal(np.zeros(len(self), np.intp), 5, self.seed)
        for fold in np.flatnonzero(np.bincount(folds)):
            test = np.flatnonzero(folds == fold)
            yield np.flatnonzero(folds != fold) if len(self) > 1 else test, test

    def value(self, chosen: Ints) -> float:
        """The weighted mean score of these decisions."""
        return float(np.average(pick(self.scores, chosen), weights=self.weights))
