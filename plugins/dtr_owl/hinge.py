"""The published hinge surrogate: a quadratic programme, solved by an interior-point method.

Patient i's loss is the least ξ_i ≥ 0 with ξ_i ≥ 1 − lead for each of their comparisons. Eliminating
ξ leaves Newton systems the size of the coefficients, so the time is linear in the patients.
"""

from collections.abc import Sequence

import numpy as np

from dtr import SettingError
from dtr.extend import Floats
from dtr_owl.designs import StageDesign, size

_STEPS = 100
# Keeps a free intercept finite when every patient who has weight received the same option.
_INTERCEPT_RIDGE = 1e-10


def hinge_path(stages: Sequence[StageDesign], weights: Floats, lambdas: Sequence[float]) -> Floats:
    """Penalties × fits × coefficients: for each row W of `weights`, the maximum of

        Σ_i W_i min(A_1i f_1i, ..., A_Ki f_Ki, 1) − λ‖slopes‖².

    With more than two options the minimum runs over the received option's lead on each other.
    """
    path = np.zeros((len(lambdas), len(weights), size(stages)))
    for fit, row in enumerate(weights):
        if row.any():
            programme = _Programme(stages, row)
            path[:, fit] = [programme.solve(penalty) for penalty in lambdas]
    return path


def without_negative_weights(
    stages: Sequence[StageDesign], weights: Floats
) -> tuple[list[StageDesign], Floats]:
    """Stand-in patients whose weights are not negative, and who rank all regimes the same way.

    A regime that a patient does not follow departs from their treatments at exactly one first
    stage, to one other option. So weight −W on following is, but for a constant, weight W on each
    such departure. With one stage this is the reversed label of modified BOWL.
    """
    negative = weights.min(axis=0) < 0
    patients = [np.flatnonzero(~negative)]
    options = [np.zeros(len(patients[0]), np.intp)]
    for stage in stages:
        others = np.arange(stage.open.shape[1]) != stage.received[:, None]
        members, departures = np.nonzero(negative[stage.rows, None] & stage.open & others)
        patients.append(stage.rows[members])
        options.append(departures)
    source, option = np.concatenate(patients), np.concatenate(options)
    # The stage at which each stand-in departs; those who are kept as they were never do.
    ends = np.repeat([len(stages), *range(len(stages))], [len(part) for part in patients])
    expanded = []
    for k, stage in enumerate(stages):
        rows = np.flatnonzero(np.isin(source, stage.rows) & (ends >= k))
        members = np.searchsorted(stage.rows, source[rows])
        received = np.where(ends[rows] == k, option[rows], stage.received[members])
        expanded.append(StageDesign(rows, stage.design[members], received, stage.open[members]))
    return expanded, np.abs(weights[:, source])


class _Programme:
    """Slot 0 of a patient is the bound ξ ≥ 0, and so is any slot that has no comparison."""

    def __init__(self, stages: Sequence[StageDesign], weights: Floats) -> None:
        n, dimensions = len(weights), sum(stage.shape[1] for stage in stages)
        directions = np.zeros((n, 1 + dimensions, dimensions))
        columns, owners, penalised, first = [], [], [], 0
        for stage in stages:
            width, count = stage.shape
            rivals = (stage.received[:, None] + np.arange(1, count + 1)) % (count + 1)
            leads = stage.vertices[stage.received, None] - stage.vertices[rivals]
            leads *= np.take_along_axis(stage.open, rivals, axis=1)[:, :, None]
            directions[stage.rows, 1 + first : 1 + first + count, first : first + count] = leads
            columns.append(np.zeros((n, width * count)))
            columns[-1][stage.rows] = np.repeat(stage.design, count, axis=1)
            owners.append(first + np.tile(np.arange(count), width))
            penalised.append(np.arange(width * count) >= count)
            first += count
        kept = weights > 0
        self.total = float(weights.sum())
        self.weights, self.directions = weights[kept] / self.total, directions[kept]
        # The search starts from f = 0 and ξ = 2.
        self.slack: Floats = np.where(self.directions.any(axis=2), 1.0, 2.0)
        # Coefficient j multiplies columns[:, j] in dimension owners[j] of f.
        self.columns, self.owners = np.hstack(columns)[kept], np.concatenate(owners)
        self.membership = np.eye(dimensions)[self.owners]
        self.penalised = np.concatenate(penalised)

    def solve(self, penalty: float) -> Floats:
        """Mehrotra's predictor and corrector, from a point that satisfies every constraint."""
        ridge = 2 * np.where(self.penalised, penalty / self.total, _INTERCEPT_RIDGE)
        coefficients, slack = np.zeros(len(ridge)), self.slack
        duals = np.broadcast_to(self.weights[:, None] / slack.shape[1], slack.shape)
        for _ in range(_STEPS):
            residual, gap = ridge * coefficients - self._pull(duals), (duals * slack).sum()
            if gap < 1e-8 and np.abs(residual).max(initial=0) < 1e-6:
                return coefficients
            ratios = duals / slack
            matrix = self._curvature(ratios)
            # Near the end the curvature dwarfs the ridge, which rounding would then lose.
            matrix += np.diag(ridge + 1e-13 * np.diag(matrix))
            _, to_slack, to_duals = self._newton(matrix, ratios, residual, -duals)
            reach = _reach(slack, to_slack, duals, to_duals)
            left = ((duals + reach * to_duals) * (slack + reach * to_slack)).sum()
            # Aiming at products in proportion to the weights treats a row like its repeats.
            centre = (left / gap) ** 3 * gap * self.weights[:, None] / slack.shape[1]
            aim = (centre - to_slack * to_duals) / slack - duals
            move, to_slack, to_duals = self._newton(matrix, ratios, residual, aim)
            reach = 0.99 * _reach(slack, to_slack, duals, to_duals)
            coefficients = coefficients + reach * move
            slack, duals = slack + reach * to_slack, duals + reach * to_duals
        raise SettingError(
            f"The hinge surrogate did not converge with lambda = {penalty:g}. Use larger "
            "`lambdas`, or surrogate='product'."
        )

    def _newton(
        self, matrix: Floats, ratios: Floats, residual: Floats, aim: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The changes in coefficients, slacks and duals, with Δdual + ratio Δslack = aim."""
        shares = ratios / ratios.sum(axis=1, keepdims=True)
        spare = aim.sum(axis=1, keepdims=True)
        move = np.asarray(np.linalg.solve(matrix, self._pull(aim - shares * spare) - residual))
        f = self.columns @ (move[:, None] * self.membership)
        leads = np.einsum("isd,id->is", self.directions, f)
        to_slack = leads - (shares * leads).sum(axis=1, keepdims=True)
        to_slack += spare / ratios.sum(axis=1, keepdims=True)
        return move, to_slack, aim - ratios * to_slack

    def _pull(self, duals: Floats) -> Floats:
        """The gradient of Σ dual × lead in the coefficients."""
        by_dimension = self.columns.T @ np.einsum("is,isd->id", duals, self.directions)
        pull: Floats = (by_dimension * self.membership).sum(axis=1)
        return pull

    def _curvature(self, ratios: Floats) -> Floats:
        shares = ratios / ratios.sum(axis=1, keepdims=True)
        centred = self.directions - np.einsum("is,isd->id", shares, self.directions)[:, None]
        local = (centred * ratios[:, :, None]).transpose(0, 2, 1) @ centred
        matrix = np.empty((len(self.owners), len(self.owners)))
        for dimension in range(local.shape[1]):
            own = self.owners == dimension
            matrix[own] = self.columns[:, own].T @ (self.columns * local[:, dimension, self.owners])
        return matrix


def _reach(slack: Floats, to_slack: Floats, duals: Floats, to_duals: Floats) -> float:
    """The longest step, up to 1, that leaves no slack or dual negative."""
    return 1 / float(max(1.0, (-to_slack / slack).max(), (-to_duals / duals).max()))
