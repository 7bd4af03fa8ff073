"""The paper's estimator: raw outcomes as weights, and one set of tuning values for the tree."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from dtr import SettingError
from dtr.extend import Bools, DecisionProblem, Encoder, Floats, Ints, Rule, margins
from dtr_hoal.forks import Fork, descend

GRID = tuple(np.logspace(2, -2, 11).tolist())
BANDWIDTHS = tuple(np.logspace(0, -2, 6).tolist())

Pose = Callable[[Floats, Bools, Floats, int], margins.MarginProblem]


@attrs.frozen
class Grid:
    """The candidates of problem (2.9) or (2.12).

    The closed forms fix lambda = 1 and vary lambda' and gamma; the others fix lambda' = 1.
    """

    loss: margins.Loss
    lambdas: tuple[float, ...]
    intercept_penalties: tuple[float, ...]
    gammas: tuple[float, ...]

    def path(self, design: Floats, problem: margins.MarginProblem, weights: Floats) -> Floats:
        """Candidates × columns × children."""
        return self._solve(design, problem, weights, self.lambdas, 1e-4)

    def candidate(
        self, design: Floats, problem: margins.MarginProblem, weights: Floats, index: int
    ) -> Floats:
        """One entry of `path`, solved more precisely than tuning needs."""
        path = self._solve(design, problem, weights, self.lambdas[: index + 1], 1e-8)
        coefficients: Floats = path[index]
        return coefficients

    def _solve(
        self,
        design: Floats,
        problem: margins.MarginProblem,
        weights: Floats,
        lambdas: Sequence[float],
        tolerance: float,
    ) -> Floats:
        arguments = design, problem, weights / (weights.sum() or 1.0)
        if self.loss == "linear" or self.loss == "weighted-linear":
            gammas = self.gammas if self.loss == "weighted-linear" else ()
            path = margins.solve_linear(*arguments, self.intercept_penalties, gammas)
        else:
            path = margins.solve(*arguments, self.loss, lambdas, tolerance=tolerance)
        return path @ problem.vertices.T


def learn_published(
    problem: DecisionProblem,
    forks: Sequence[Fork],
    grid: Grid,
    pose: Pose,
    bandwidths: Sequence[float] | None,
    validation: float | None,
) -> list[Rule]:
    """Each fork's rule, under the candidate with the best held-out layer-averaged value.

    Siblings' points differ only in their parent's own coordinates, so the objective separates into
    one problem for each fork. `bandwidths` are None for the linear kernel.
    """
    if problem.outcome is None or problem.received is None or problem.propensities is None:
        raise SettingError(
            "estimator='paper' needs outcomes, treatments and propensities, not scores alone. "
            "Learn from a Study, or leave `estimator` out."
        )
    held = margins.held_out_rows(problem, validation)
    rows = np.concatenate(held)
    weights = margins.without(problem.weights, rows) if validation else problem.weights
    posed, matches = [], np.zeros((len(rows), problem.n_options))
    for fork in forks:
        chances = fork.totals(problem.propensities)
        inverse = fork.members.T[problem.received] / np.maximum(chances, 1e-300)
        scores = inverse * problem.outcome[:, None]
        posed.append(pose(scores, fork.open(problem.open), chances, fork.depth))
        matches += (inverse[rows] @ fork.members) * problem.weights[rows, None]

    encoder = Encoder.fit(problem.features, weights)
    bases = _bases(problem, encoder, weights, bandwidths)
    values = []
    for basis in bases:
        chosen = np.hstack([_choices(basis, forks, posed, grid, problem.weights, h) for h in held])
        followed = matches[np.arange(len(rows)), chosen]
        values.append(followed @ problem.outcome[rows] / np.maximum(followed.sum(axis=1), 1e-300))
    best, index = np.unravel_index(np.argmax(values), np.shape(values))
    basis = bases[best]
    return [
        margins.rule_from(encoder, basis, grid.candidate(basis.design, one, weights, int(index)))
        for one in posed
    ]


def _bases(
    problem: DecisionProblem, encoder: Encoder, weights: Floats, bandwidths: Sequence[float] | None
) -> list[margins.Basis]:
    """The paper's tables need standardised covariates if linear, and raw ones if Gaussian."""
    x = encoder.matrix(problem.features)
    if bandwidths is None or not weights.any():
        return [margins.linear_basis(x)]
    margins.check_gaussian_size(len(x))
    return margins.exact_bases(x, x[weights > 0], encoder.scale, bandwidths, problem.seed)


def _choices(
    basis: margins.Basis,
    forks: Sequence[Fork],
    posed: Sequence[margins.MarginProblem],
    grid: Grid,
    weights: Floats,
    held: Ints,
) -> Ints:
    """Candidates × held-out patients: the option under a fit to the other patients."""
    training, design = margins.without(weights, held), basis.design[held]
    children = [
        np.where(one.open[held], design @ grid.path(basis.design, one, training), -np.inf).argmax(2)
        for one in posed
    ]
    return descend(forks, children[0].shape, lambda place, here: children[place][here])
