"""Choosing the basis and the penalty by held-out value, on features that are built once."""

from collections.abc import Sequence

import attrs
import numpy as np

from dtr.data.encoding import Encoder
from dtr.errors import LimitError
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Rule
from dtr.margins import kernels
from dtr.margins.objectives import Objective
from dtr.margins.problems import MarginProblem, centred
from dtr.margins.rules import rule_from
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.numerics.logistic import softmax

MAX_CROSS_VALIDATED_ROWS = 20_000
MAX_GAUSSIAN_ROWS = 400_000


@attrs.frozen(eq=False)
class Tuned:
    """A tuned rule, and the position of its basis among the candidates.

    `preferences` are its scores for each patient and option, from the fit that left the patient's
    fold out where there is one. `error` is their standard error by the jackknife over folds.
    """

    rule: Rule
    basis: int
    preferences: Floats
    error: float


def held_out_rows(problem: DecisionProblem, validation: float | None = None) -> list[Ints]:
    """The rows that score the candidates: each fold in turn, or one validation set.

    That set is a share of the patients, taken fold by fold. A large study gets one unasked, and it
    never has more than `MAX_CROSS_VALIDATED_ROWS`.
    """
    folds = [held for _, held in problem.splits()]
    if validation is None and len(problem) <= MAX_CROSS_VALIDATED_ROWS:
        return folds
    size = len(folds[0]) if validation is None else max(round(validation * len(problem)), 1)
    return [np.concatenate(folds)[:size][:: (size - 1) // MAX_CROSS_VALIDATED_ROWS + 1]]


def without(weights: Floats, rows: Ints) -> Floats:
    """The weights, with zero at `rows`."""
    remaining = weights.copy()
    remaining[rows] = 0.0
    return remaining


def check_gaussian_size(rows: int) -> None:
    if rows > MAX_GAUSSIAN_ROWS:
        raise LimitError(
            f"The Gaussian kernel takes at most {MAX_GAUSSIAN_ROWS:,} patients, not {rows:,}. "
            "Use kernel='linear', or learn from a random sample."
        )


def soft_choice(preferences: Floats, open: Bools) -> Floats:
    """Chances in proportion to exp(preference); all zero for a patient with nothing open."""
    return softmax(preferences, open | ~open.any(axis=-1, keepdims=True)) * open


class Tuner:
    """One decision problem's folds and bases, shared by every margin problem posed on it.

    Without given `bandwidths`, the Gaussian candidates are three that stretch each covariate by
    its relevance to the scores, and one that does not, for effects that no covariate shows alone.
    With `validation`, that share of the patients chooses among fits to the others, with no refit.
    """

    def __init__(
        self,
        problem: DecisionProblem,
        kernel: kernels.Kernel,
        bandwidths: Sequence[float] | None = None,
        validation: float | None = None,
    ) -> None:
        if kernel == "gaussian":
            check_gaussian_size(len(problem))
        self.encoder = Encoder.fit(problem.features, problem.weights)
        self.held, self.validation = held_out_rows(problem, validation), validation
        x = self.encoder.matrix(problem.features)
        even = kernels.bases(x, kernel, problem.seed, bandwidths)
        self.bases, self.fold_bases = even, [even] * len(self.held)
        if kernel == "linear" or bandwidths or not kernels.can_group(x):
            return
        deviations = centred(problem.scores, problem.open) * problem.weights[:, None]

        def stretched(rows: Ints | slice) -> list[kernels.Basis]:
            stretch = kernels.relevance(x[rows], deviations[rows])
            return kernels.stretched_bases(x, stretch, problem.seed) + even

        # Relevance looks at the scores, so the held-out rows must not enter it.
        self.fold_bases = [stretched(np.delete(np.arange(len(x)), held)) for held in self.held]
        self.bases = stretched(slice(None)) if len(self.held) > 1 else self.fold_bases[0]

    def fit(
        self,
        problem: MarginProblem,
        weights: Floats,
        objective: Objective,
        basis: int | None = None,
    ) -> Tuned:
        """The candidate of best held-out value, among all bases or on the given one."""
        positions = range(len(self.bases)) if basis is None else [basis]
        paths = [self._paths(problem, weights, objective, position) for position in positions]
        earned = np.vstack(
            [self._earned(problem, weights, *both) for both in zip(positions, paths, strict=True)]
        )
        # Selecting variables is the point of l1, so a sparser rule may give up a standard error.
        best = _first_adequate(earned, 1.0 if objective.penalty == "l1" else 0.0)
        which, index = divmod(best, len(objective))
        position = positions[which]
        chosen = self.bases[position]
        if self.validation:
            coefficients = paths[which][0][index]
        else:
            coefficients = objective.candidate(chosen.design, problem, weights, index)
        by_fold = np.stack(
            [
                fold[position].design @ path[index]
                for fold, path in zip(self.fold_bases, paths[which], strict=True)
            ]
        )
        preferences = by_fold[0].copy()
        for fold_scores, held in zip(by_fold, self.held, strict=True):
            preferences[held] = fold_scores[held]
        variance = (len(by_fold) - 1) * float((by_fold.var(axis=0).mean(axis=1) * weights).sum())
        error = np.sqrt(variance / (weights.sum() or 1.0))
        return Tuned(rule_from(self.encoder, chosen, coefficients), position, preferences, error)

    def _paths(
        self, problem: MarginProblem, weights: Floats, objective: Objective, position: int
    ) -> list[Floats]:
        return [
            objective.path(fold[position].design, problem, without(weights, held))
            for fold, held in zip(self.fold_bases, self.held, strict=True)
        ]

    def _earned(
        self, problem: MarginProblem, weights: Floats, position: int, paths: list[Floats]
    ) -> Floats:
        """Candidates × held-out patients: the weighted score of a slightly randomised decision.

        The value of the decisions themselves jumps with each patient who crosses the boundary,
        which makes it a noisy guide. The smoothing fades as n^(-1/5).
        """
        parts = [
            fold[position].design[held] @ path
            for fold, held, path in zip(self.fold_bases, self.held, paths, strict=True)
        ]
        preferences, rows = np.concatenate(parts, axis=1), np.concatenate(self.held)
        open = problem.open[rows]
        sizes = np.sqrt((preferences**2).mean(axis=(1, 2), keepdims=True))
        chances = soft_choice(preferences / (2 * len(weights) ** -0.2 * sizes + 1e-300), open)
        scores = centred(problem.scores[rows], open) * weights[rows, None]
        earned: Floats = np.einsum("cik,ik->ci", chances, scores)
        return earned


def _first_adequate(earned: Floats, margin: float) -> int:
    """The first candidate whose total is within `margin` paired standard errors of the best."""
    gaps = earned[earned.sum(axis=1).argmax()] - earned
    allowed = margin * gaps.std(axis=1) * np.sqrt(gaps.shape[1]) + 1e-9 * np.abs(earned[0]).sum()
    return int(np.argmax(gaps.sum(axis=1) <= allowed))
