"""The linear and forest outcome models."""

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.features import Features
from dtr.data.stage_data import StageData
from dtr.interfaces.models import FittedOutcome, OutcomeModel
from dtr.interfaces.settings import configuration, setting
from dtr.numerics.arrays import Floats, Ints, snapped, weighted_sd
from dtr.numerics.forest import Forest
from dtr.numerics.linear import least_squares
from dtr.plain import plain


@plain
class LinearFit(FittedOutcome):
    """A line for each option: `slopes` is terms × options."""

    encoder: Encoder
    intercept: Floats
    slopes: Floats

    @property
    def uses(self) -> tuple[int, ...]:
        return self.encoder.uses

    def predict(self, features: Features) -> Floats:
        return self.encoder.matrix(features) @ self.slopes + self.intercept

    def design(self, features: Features, options: Ints) -> Floats:
        matrix = self.encoder.matrix(features, intercept=True)
        return np.hstack([matrix * (options == j)[:, None] for j in range(len(self.intercept))])


@configuration
class LinearOutcome(OutcomeModel):
    """Least squares on the history, the treatment and their products."""

    name = "linear"
    parametric = True

    def fit(self, data: StageData, outcome: Floats, seed: int = 0) -> LinearFit:
        encoder = Encoder.fit(data.features, data.weights)
        matrix = encoder.matrix(data.features)
        lines = []
        for option in range(data.n_options):
            rows = np.flatnonzero(data.received == option)
            # An option that nobody received gets the pooled line.
            rows = rows if len(rows) else np.arange(len(data))
            lines.append(
                least_squares(matrix.T.take(rows, axis=1).T, outcome[rows], data.weights[rows])
            )
        intercept, slopes = zip(*lines, strict=True)
        return LinearFit(encoder, np.array(intercept), np.column_stack(slopes))


@plain
class ForestFit(FittedOutcome):
    encoder: Encoder
    forest: Forest
    n_options: int
    centre: float
    scale: float

    @property
    def uses(self) -> tuple[int, ...]:
        terms = self.encoder.terms
        return tuple(sorted({terms[j].column for j in self.forest.uses if j < len(terms)}))

    def predict(self, features: Features) -> Floats:
        matrix = snapped(self.encoder.matrix(features))
        predicted = [
            self.forest.predict(np.column_stack([matrix, np.tile(option, (len(matrix), 1))]))
            for option in np.eye(self.n_options)
        ]
        return self.centre + self.scale * np.hstack(predicted)


@configuration
class ForestOutcome(OutcomeModel):
    """A random forest on the history and the treatment."""

    name = "forest"

    trees: int = setting(default=100, minimum=1, help="The number of trees.")
    min_leaf: int = setting(default=5, minimum=2, help="The fewest patients in a leaf.")

    def fit(self, data: StageData, outcome: Floats, seed: int = 0) -> ForestFit:
        encoder = Encoder.fit(data.features, data.weights)
        centre = float(np.average(outcome, weights=data.weights))
        scale = weighted_sd(outcome, data.weights) or 1.0
        matrix = np.column_stack(
            [snapped(encoder.matrix(data.features)), np.eye(data.n_options)[data.received]]
        )
        growth = {"min_samples_leaf": self.min_leaf, "max_features": 0.7}
        target = snapped((outcome - centre) / scale)[:, None]
        forest = Forest.fit(matrix, target, data.weights, self.trees, seed, **growth)
        return ForestFit(encoder, forest, data.n_options, centre, scale)
