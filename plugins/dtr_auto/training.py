"""One stage's patients in the form that the stack's members learn from."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from attrs import evolve, frozen

from dtr.extend import (
    Encoder,
    Features,
    Floats,
    Ints,
    Plain,
    StageData,
    effective_weights,
    plain,
    snapped,
    stage_codes,
    weighted_sd,
)

_TAIL = 0.02


def bounds(x: Floats) -> Floats:
    """Each row's least and greatest value, rounded outwards so as not to be a patient's."""
    return np.array([np.floor(2 * x.min(axis=1)) / 2, np.ceil(2 * x.max(axis=1)) / 2])[:, :, None]


@plain
class Scaling(Plain):
    """The history's terms, standardised and kept within `limits`."""

    encoder: Encoder
    limits: Floats

    @classmethod
    def of(cls, data: StageData) -> Self:
        encoder = Encoder.fit(data.features, data.weights)
        # By name, so that a tie between columns does not depend on their order.
        names = [data.features.columns[term.column].name for term in encoder.terms]
        order = sorted(range(len(names)), key=names.__getitem__)
        terms = tuple(encoder.terms[j] for j in order)
        centre, scale = encoder.centre[order], encoder.scale[order]
        x = encoder.matrix(data.features).T[order]
        # One mistyped number must not squash the rest of its column.
        for j in np.flatnonzero([term.kind == "number" for term in terms]):
            ordered, tail = np.sort(x[j]), int(np.ceil(_TAIL * (len(data) - 1)))
            low, high = ordered[tail], ordered[-1 - tail]
            if high > low:
                kept = x[j].clip(2 * low - high, 2 * high - low)
                level = np.average(kept, weights=data.weights)
                spread = weighted_sd(kept, data.weights) or 1.0
                centre[j], scale[j] = centre[j] + level * scale[j], scale[j] * spread
                x[j] = (kept - level) / spread
        return cls(Encoder(terms, centre, scale), bounds(snapped(x)))

    def rows(self, features: Features) -> Floats:
        """Terms × patients. A change of units leaves these very numbers."""
        return snapped(self.encoder.matrix(features).T.clip(*self.limits))


@frozen(eq=False)
class Training:
    """`x` is terms × patients, and the outcome is `centre + scale * y`.

    stage: the patients' options and weights; its history is in `x`.
    codes, layers: the options' effects, from `stage_codes`.
    """

    scaling: Scaling
    stage: StageData
    x: Floats
    y: Floats
    codes: Floats
    layers: Ints
    centre: float
    scale: float

    @classmethod
    def of(cls, data: StageData, outcome: Floats) -> Self:
        scaling = Scaling.of(data)
        centre = float(np.average(outcome, weights=data.weights))
        scale = max(weighted_sd(outcome, data.weights), 1e-9 * abs(centre)) or 1.0
        x, y = scaling.rows(data.features), snapped((outcome - centre) / scale)
        weights = snapped(effective_weights(data.weights)) + 2.0**-30
        stage = evolve(data, features=data.features.select([]), weights=weights)
        return cls(scaling, stage, x, y, *stage_codes(data), centre, scale)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def received(self) -> Ints:
        return self.stage.received

    @property
    def weights(self) -> Floats:
        return self.stage.weights

    def take(self, rows: Ints) -> Self:
        return evolve(
            self, stage=self.stage.take(rows), x=self.x.take(rows, axis=1), y=self.y[rows]
        )

    def huber(self, residuals: Floats, current: Floats) -> Floats:
        """Huber's weights, whose cut-off grows with the sample so that fits tend to the mean."""
        spread = np.sqrt(current @ residuals**2 / self.weights.sum())
        cut = max(3, (len(self) / 10) ** 0.25) * spread + 1e-9
        weights: Floats = self.weights * cut / np.maximum(np.abs(residuals), cut)
        return weights

    def thinned(self, most: int) -> Self:
        """A random sample of the patients, if there are over `most`."""
        if len(self) <= most:
            return self
        return self.take(np.random.default_rng(0).permutation(len(self))[:most])


class Member(Plain, ABC):
    """A fitted model of `Training.y`."""

    kind: ClassVar[str]

    @property
    @abstractmethod
    def tailors(self) -> set[int]:
        """The terms that the differences between options depend on."""

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Patients × options, from terms × patients."""


def differing(coefficients: Floats) -> list[int]:
    """The rows of a table of functions × options that are not the same for every option."""
    return [int(row) for row in np.flatnonzero(np.ptp(coefficients, axis=1) > 1e-12)]
