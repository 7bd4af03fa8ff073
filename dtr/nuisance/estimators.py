"""Users' own scikit-learn estimators as nuisance models."""

from typing import Any

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.features import Features
from dtr.data.stage_data import StageData
from dtr.errors import SettingError
from dtr.interfaces.models import FittedOutcome, FittedPropensity, OutcomeModel, PropensityModel
from dtr.interfaces.settings import configuration, setting
from dtr.nuisance.propensity import among_open
from dtr.numerics.arrays import Bools, Floats
from dtr.plain import plain


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def estimator_input(encoder: Encoder, features: Features) -> Floats:
    """The encoded history; a column of ones if it is empty, which scikit-learn would refuse."""
    return encoder.matrix(features, intercept=not encoder.terms)


def fit_estimator(estimator: Any, matrix: Floats, target: Any, weights: Floats, seed: int) -> Any:
    """A fitted copy. The seed reaches every `random_state` that the user left unset."""
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    model = clone(estimator)
    unset = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
    model.set_params(**dict.fromkeys(unset, seed))
    weighted = {}
    if np.ptp(weights) > 0:
        last, prefix = model, ""
        while isinstance(last, Pipeline):
            last, prefix = last[-1], f"{prefix}{last.steps[-1][0]}__"
        # A search passes weights on to the estimator inside it.
        if not any(
            has_fit_parameter(e, "sample_weight") for e in (last, getattr(last, "estimator", last))
        ):
            raise SettingError(
                f"{type(last).__name__} takes no `sample_weight`, which this fit needs. Choose an "
                "estimator that does."
            )
        weighted = {f"{prefix}sample_weight": weights / weights.mean()}
    try:
        return model.fit(matrix, target, **weighted)
    except ValueError as error:
        raise SettingError(
            f"{type(model).__name__} could not be fitted to {len(matrix)} patients: {error}"
        ) from error


@plain
class EstimatorFit(FittedOutcome):
    """For each option, low + span × its model's prediction; just `low` where it has no model."""

    encoder: Encoder
    models: tuple[Any, ...]
    low: Floats
    span: Floats

    @property
    def uses(self) -> tuple[int, ...]:
        return self.encoder.uses

    def predict(self, features: Features) -> Floats:
        matrix = estimator_input(self.encoder, features)
        predicted = np.zeros((len(matrix), len(self.models)))
        for j, model in enumerate(self.models):
            if hasattr(model, "predict_proba"):
                predicted[:, j] = model.predict_proba(matrix)[:, 1]
            elif model is not None:
                predicted[:, j] = np.ravel(model.predict(matrix))
        return self.low + self.span * predicted


@configuration
class OutcomeEstimator(OutcomeModel):
    """A scikit-learn estimator for each option's patients. A classifier gives probabilities."""

    name = "scikit-learn"

    estimator: Any = setting(kw_only=False, help="A regressor, or a classifier with predict_proba.")

    def fit(self, data: StageData, outcome: Floats, seed: int = 0) -> EstimatorFit:
        from sklearn.base import is_classifier

        classifier = is_classifier(self.estimator)
        if classifier:
            _require_probabilities(self.estimator)
        encoder = Encoder.fit(data.features, data.weights)
        matrix, fits = estimator_input(encoder, data.features), []
        for option in range(data.n_options):
            rows = data.received == option
            x, y, w = matrix[rows], outcome[rows], data.weights[rows]
            if len(y) < 2 or np.ptp(y) == 0:
                fits.append((None, y[0] if len(y) else outcome.mean(), 0.0))
            elif classifier:
                # An outcome between the extremes, as earlier stages have, is part of each class.
                share = (y - y.min()) / np.ptp(y)
                mass = np.concatenate([w * (1 - share), w * share])
                labels, kept = np.repeat([0, 1], len(y)), mass > 0
                model = fit_estimator(
                    self.estimator, np.vstack([x, x])[kept], labels[kept], mass[kept], seed
                )
                fits.append((model, y.min(), np.ptp(y)))
            else:
                fits.append((fit_estimator(self.estimator, x, y, w, seed), 0.0, 1.0))
        models, low, span = zip(*fits, strict=True)
        return EstimatorFit(encoder, models, np.array(low), np.array(span))


@plain
class _ClassifierFit(FittedPropensity):
    encoder: Encoder
    model: Any

    def predict(self, features: Features, open: Bools) -> Floats:
        shares = np.zeros(open.shape)
        shares[:, self.model.classes_] = self.model.predict_proba(
            estimator_input(self.encoder, features)
        )
        return among_open(shares, open)


@configuration
class PropensityEstimator(PropensityModel):
    """A scikit-learn classifier of the treatment."""

    name = "scikit-learn"

    estimator: Any = setting(kw_only=False, help="A classifier with predict_proba.")

    def fit(self, data: StageData, seed: int = 0) -> FittedPropensity:
        _require_probabilities(self.estimator)
        encoder = Encoder.fit(data.features, data.weights)
        matrix = estimator_input(encoder, data.features)
        return _ClassifierFit(
            encoder, fit_estimator(self.estimator, matrix, data.received, data.weights, seed)
        )


def _require_probabilities(estimator: Any) -> None:
    if not hasattr(estimator, "predict_proba"):
        raise SettingError(
            f"{type(estimator).__name__} gives no probabilities. Use a classifier that has "
            "predict_proba, or wrap it in CalibratedClassifierCV."
        )
