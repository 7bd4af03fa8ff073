"""A loss with its grid of penalties, on a scale that does not depend on the outcome's units."""

from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from dtr.margins.closed_forms import solve_restricted
from dtr.margins.problems import MarginProblem
from dtr.margins.solving import solve
from dtr.numerics.arrays import Floats

Loss = Literal["linear", "weighted-linear", "hinge", "logistic", "lum"]
Penalty = Literal["l2", "l1"]

_SPARSITIES = (1.0, 0.5, 0.25, 0.12, 0.06, 0.02)
# The l1 penalty comes with a light l2 one, without which the linear loss has no minimum.
_RIDGE_UNDER_L1 = 0.02


@attrs.frozen
class Objective:
    """The candidates that tuning chooses among, from the strongest penalty to the weakest.

    The loss is divided by its total weight. Under "l1" the `lambdas` are shares of the penalty
    that would drop every covariate.
    """

    loss: Loss
    penalty: Penalty
    lambdas: tuple[float, ...]
    gammas: tuple[float, ...] = ()

    @classmethod
    def of(
        cls,
        loss: Loss,
        penalty: Penalty,
        patients: int,
        lambdas: Sequence[float] | None = None,
        gammas: Sequence[float] | None = None,
    ) -> "Objective":
        """Fill in the default grids; the weakest l2 penalty falls as n^(-2/3)."""
        if lambdas is None:
            weakest = 0.06 * max(patients, 50) ** (-2 / 3)
            lambdas = _SPARSITIES if penalty == "l1" else np.geomspace(2, weakest, 5).tolist()
        powers = tuple(gammas or (1.0,)) if loss == "weighted-linear" else ()
        return cls(loss, penalty, tuple(sorted(lambdas, reverse=True)), powers)

    def __len__(self) -> int:
        return len(self.lambdas) * max(len(self.gammas), 1)

    def path(
        self, design: Floats, problem: MarginProblem, weights: Floats, tolerance: float = 1e-3
    ) -> Floats:
        """Candidates × columns of `design` × options: the coefficients of each option's score."""
        total = problem.total_gain(weights)
        if total == 0:
            return np.zeros((len(self), design.shape[1], len(problem.vertices)))
        sparsities = self.lambdas if self.penalty == "l1" else None
        lambdas = self.lambdas if sparsities is None else [_RIDGE_UNDER_L1] * len(sparsities)
        arguments = design, problem, weights / total
        if self.loss == "linear" or self.loss == "weighted-linear":
            # With |W|^2 unhalved, as under the other losses, one grid serves them all.
            doubled = [2 * penalty for penalty in lambdas]
            path = solve_restricted(*arguments, doubled, self.gammas, sparsities=sparsities)
        else:
            path = solve(*arguments, self.loss, lambdas, sparsities=sparsities, tolerance=tolerance)
        return path @ problem.vertices.T

    def candidate(
        self, design: Floats, problem: MarginProblem, weights: Floats, index: int
    ) -> Floats:
        """One entry of `path`, solved more precisely than tuning needs."""
        step, power = divmod(index, max(len(self.gammas), 1))
        chosen = attrs.evolve(
            self, lambdas=self.lambdas[step : step + 1], gammas=self.gammas[power : power + 1]
        )
        coefficients: Floats = chosen.path(design, problem, weights, tolerance=1e-7)[0]
        return coefficients
