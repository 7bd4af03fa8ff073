"""Who followed the rules at the other stages, and how much each of them counts."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from dtr import DataError, DecisionProblem, Study
from dtr.extend import (
    Floats,
    Ints,
    Method,
    Nuisance,
    NuisanceSettings,
    aipw,
    completers,
    configuration,
    pick,
)

Weighting: TypeAlias = Literal["residual", "modified", "original"]


@configuration
class OutcomeWeighted(Method, NuisanceSettings):
    """A method that classifies the options received, with weights made from outcomes."""

    @property
    def models_outcome(self) -> bool:
        """Whether the user chose an outcome model, which only residual weights can use."""
        return self.outcome_model != NuisanceSettings().outcome_model


class Followers:
    """A study's completers, with the inverse probability of each treatment that they received."""

    def __init__(self, method: OutcomeWeighted, study: Study) -> None:
        study.require_overlap()
        self.method = method
        self.study = study = completers(
            study, method.dropout_model, method.seed, method.folds, method.clip
        )
        for data in study.decisions:
            if not len(data):
                raise DataError(
                    f"No patient faced stage {data.name!r} and was followed to the end, so there "
                    "is no outcome to weight. Use more patients, or drop the stage."
                )
        self.folds = study.folds(method.folds if method.folds > 1 else 5, method.seed)
        nuisance = self._nuisance(study, self.folds)
        self.propensities = [nuisance.propensities(k) for k in range(len(study.decisions))]
        self.notes = [*study.notes, *nuisance.notes()]

    def weights(self, decisions: Mapping[int, Ints]) -> Floats:
        """Each patient's weight times Π 1{A = decision} / π over those stages that they faced."""
        weights = self.study.weights.copy()
        for k, chosen in decisions.items():
            data = self.study.decisions[k]
            followed = data.received == chosen
            weights[data.rows] *= followed / pick(self.propensities[k], data.received)
        return weights

    def earned(self, since: int) -> Floats:
        """Each patient's rewards from a stage on, with the final outcome."""
        earned: Floats = self.study.rewards[since:].sum(axis=0) + self.study.final
        return earned

    def problem(
        self, k: int, weights: Floats, outcome: Floats, weighting: Weighting
    ) -> DecisionProblem:
        """Stage k for those who have weight. The received option scores (Y − baseline) / π."""
        remaining = weights[self.study.decisions[k].rows] > 0
        data = self.study.decisions[k].take(remaining)
        propensities, earned = self.propensities[k][remaining], outcome[data.rows]
        if weighting == "residual":
            baseline = self.expected(k, data.rows, weights, outcome)
        else:
            baseline = np.full(len(data), outcome.min() if weighting == "original" else 0.0)
        # What rounding leaves of a constant outcome must not become a class label.
        excess = np.where(np.isclose(earned, baseline, rtol=1e-12, atol=0), 0.0, earned - baseline)
        return DecisionProblem(
            data.rule_features,
            aipw(data.received, excess, propensities, np.zeros(propensities.shape)),
            data.supported,
            weights[data.rows] / weights[data.rows].mean(),
            data.received,
            propensities,
            earned,
            folds=self.folds[data.rows],
            treatment=data.treatment,
            hierarchy=data.hierarchy,
            seed=self.method.seed,
        )

    def expected(self, k: int, rows: Ints, weights: Floats, outcome: Floats) -> Floats:
        """The fitted outcome of some of stage k's patients, averaged over their open options."""
        part = self.study.take(rows, weights[rows])
        fitted = self._nuisance(part, self.folds[rows]).outcomes(k, outcome[rows])
        open = part.decisions[k].supported
        average: Floats = (fitted * open).sum(axis=1) / open.sum(axis=1)
        return average

    def _nuisance(self, study: Study, folds: Ints) -> Nuisance:
        method = self.method
        return Nuisance(study, method, method.seed, folds if method.folds > 1 else None)
