"""One stage's estimating equations, solved for the study or for many resamples at once."""

from typing import Literal

import numpy as np

from dtr.blips.assignment import FLOOR, Assignment
from dtr.blips.identification import Directions, projected
from dtr.blips.layout import Layout
from dtr.blips.sums import sums_by_option
from dtr.data.stage_data import StageData
from dtr.numerics.arrays import Floats

Estimator = Literal["least squares", "overlap weights", "g-estimation"]


class Equations:
    """Σ w z (y − dᵀθ) = 0, where d is a patient's row of the model under the option received.

    least squares: z = d. The best fitted value goes back a stage.
    overlap weights: z = d, and w is multiplied by (1/π(A)) / Σ 1/π(a), which is |A − π| with two
        options. The outcome plus its fitted regret goes back.
    g-estimation: z is d with 1{A = a} − π(a) in place of 1{A = a}. The same goes back.

    `parameters` solves them for `outcome`, along `directions.seen` and about the mean `level`.
    """

    def __init__(
        self,
        data: StageData,
        layout: Layout,
        estimator: Estimator,
        assignment: Assignment | None,
        outcome: Floats,
    ) -> None:
        self.data, self.layout, self.outcome = data, layout, outcome
        self.estimator, self.assignment = estimator, assignment
        # A model without an intercept cannot absorb the mean.
        constant = (layout.loadings[:, 0] == 1).all(axis=0) & ~layout.loadings[:, 1:].any(
            axis=(0, 1)
        )
        self.level = float(data.weights @ outcome / data.weights.sum()) if constant.any() else 0.0
        weights, offsets = self._weighting(None)
        centred = outcome[None] - self.level
        products, moments = self._sums(weights, centred)
        self.directions = Directions.of(layout, weights[0], products[0])
        left, right = self._system(products, moments, weights, offsets, centred)
        self.inverse: Floats = (
            np.eye(left.shape[1]) if offsets is None else np.linalg.pinv(left[0], rcond=1e-11)
        )
        self.parameters: Floats = self.inverse @ right[0]

    @property
    def notes(self) -> tuple[str, ...]:
        notes, where = [], f"At stage {self.data.name!r}"
        if self.assignment is not None and self.assignment.clipped:
            notes.append(
                f"{where} a probability was clipped at {FLOOR:g} for {self.assignment.clipped:,} "
                "patients, who say next to nothing about the blip."
            )
        if unseen := self.directions.unseen.shape[2]:
            notes.append(
                f"{where} the data leave {unseen:,} of the model's coefficients undetermined: some "
                "kinds of patient never received some option. Use fewer terms, or set `tailoring`."
            )
        return tuple(notes)

    def resolve(self, weights: Floats, outcome: Floats) -> Floats:
        """The parameters under other weights and outcomes; all three lead with an axis of draws."""
        weights, offsets = self._weighting(weights)
        centred = outcome - self.level
        left, right = self._system(*self._sums(weights, centred), weights, offsets, centred)
        # A resample can miss a rare category altogether.
        left += 1e-10 * np.eye(left.shape[1])
        return np.linalg.solve(left, right[..., None])[..., 0].astype(np.float64)

    def lines(self, parameters: Floats) -> Floats:
        """Draws × options × columns: each option's coefficients on the layout's matrix."""
        lines = np.tensordot(parameters, self.directions.seen, axes=(1, 2))
        lines[:, :, 0] += self.level
        return lines

    def carried(self, parameters: Floats, outcome: Floats) -> Floats:
        """Draws × patients: what each would have earned under the best option that may be given."""
        lines, supported = self.lines(parameters), self.data.supported
        best = np.full(outcome.shape, -np.inf)
        residual = None if self.estimator == "least squares" else outcome.copy()
        for option in range(self.data.n_options):
            fitted = lines[:, option] @ self.layout.matrix.T
            allowed = supported[:, option]
            np.maximum(
                best, fitted if allowed.all() else np.where(allowed, fitted, -np.inf), out=best
            )
            if residual is not None:
                residual -= fitted * (self.data.received == option)
        return best if residual is None else best + residual

    def rows(self) -> tuple[Floats, Floats, Floats]:
        """Each patient's d, their w z times the equations' inverse, and their residual."""
        matrix, seen = self.layout.matrix, self.directions.seen
        weights, offsets = self._weighting(None)
        design = np.empty((len(matrix), seen.shape[2]))
        for option, loadings in enumerate(seen):
            members = self.data.received == option
            design[members] = matrix[members] @ loadings
        instruments = design.copy()
        for option, offset in enumerate(() if offsets is None else offsets[0]):
            instruments += (matrix @ seen[option]) * offset[:, None]
        instruments *= weights[0, :, None]
        return (
            design,
            instruments @ self.inverse.T,
            self.outcome - self.level - design @ self.parameters,
        )

    def _weighting(self, resampled: Floats | None) -> tuple[Floats, Floats | None]:
        """The weights, and under g-estimation how much of each option's row z adds to d."""
        weights = self.data.weights[None] if resampled is None else resampled
        if self.assignment is None:
            return weights, None
        propensities, open = self.assignment.propensities(resampled), self.layout.open
        choices = open.sum(axis=0)
        if self.estimator == "g-estimation":
            # The mean row over the open options stands for the treatment-free terms, which span it.
            return weights, open / choices - propensities
        inverse = open / np.where(open, propensities, 1)
        own = inverse[:, self.data.received, np.arange(len(self.data))]
        return weights * (own / inverse.sum(axis=1) * (choices > 1)), None

    def _sums(self, weights: Floats, outcome: Floats) -> tuple[Floats, Floats]:
        data = self.data
        return sums_by_option(self.layout.matrix, data.received, data.n_options, weights, outcome)

    def _system(
        self,
        products: Floats,
        moments: Floats,
        weights: Floats,
        offsets: Floats | None,
        outcome: Floats,
    ) -> tuple[Floats, Floats]:
        seen = self.directions.seen
        left, right = projected(seen, products, seen), np.tensordot(moments, seen, axes=2)
        for option in range(0 if offsets is None else len(seen)):
            assert offsets is not None
            products, moments = self._sums(weights * offsets[:, option], outcome)
            left += seen[option].T @ (products @ seen).sum(axis=1)
            right += moments.sum(axis=1) @ seen[option]
        return left, right
