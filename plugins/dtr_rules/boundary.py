"""Fitting linear scores, one for each option, so that the highest open score earns most."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from attrs import frozen

from dtr.extend import Bools, Floats, best_open, fit_logistic, gram, pick, softmax, solve_symmetric
from dtr_rules.arrays import TOLERANCE, first_best

_SHORTLIST = 4
_RIDGE = 0.1
_LINE_SEARCHES = 12
# Directions are compared on about this many patients; the step is then found on all of them.
_SCOUTING_ROWS = 2000


@frozen(eq=False)
class Boundary:
    """A design is patients × standardised terms, a constant first; a fit is terms × options.

    gains: patients × options, weighted; 0 for a patient's worst open option and for closed ones.
    """

    gains: Floats
    open: Bools

    def forward(self, candidates: Floats) -> Iterator[tuple[list[int], Floats, Floats]]:
        """Add candidate terms one at a time, from none; yield them, their design and a smooth fit.

        The term added is the one whose fit earns most as a random policy. Unlike the value of its
        hard decisions, that also rises for a term that changes no decision until it has a partner.
        """
        chosen: list[int] = []
        design = np.ones((len(candidates), 1))
        fit = self._smooth(design, np.zeros((1, self.open.shape[1])))
        yield chosen, design, fit
        while shortlist := self._shortlist(design, fit, candidates):
            start = np.vstack([fit, np.zeros_like(fit[0])])
            designs = [np.column_stack([design, candidates[:, j]]) for j in shortlist]
            fits = [self._smooth(each, start) for each in designs]
            shares = (softmax(x @ b, self.open) for x, b in zip(designs, fits, strict=True))
            best = first_best(np.array([(each * self.gains).sum() for each in shares]))
            chosen, design, fit = [*chosen, shortlist[best]], designs[best], fits[best]
            yield chosen, design, fit

    def refined(self, design: Floats, coefficients: Floats) -> tuple[Floats, float]:
        """Climb the total gain itself, a step function, by exact line searches; return it too.

        Each step moves one option's score along one term, or the sum or difference of two.
        """
        size, options = coefficients.shape
        axes = np.eye(size)
        pairs = [a + sign * b for a, b in combinations(axes, 2) for sign in (1, -1)]
        directions = np.column_stack([*axes, *pairs])
        scouts = slice(None, None, 1 + len(design) // _SCOUTING_ROWS)
        few, moves = Boundary(self.gains[scouts], self.open[scouts]), design[scouts] @ directions
        value = self._value(design @ coefficients)
        for _ in range(_LINE_SEARCHES):
            scores, trials = design @ coefficients, []
            # With two options, raising one score is lowering the other.
            for option in range(options == 2, options):
                best, step = few._line_search(scores[scouts], option, moves)
                direction = directions[:, best]
                if len(moves) < len(design):
                    finalists = directions[:, [0, best]]
                    best, step = self._line_search(scores, option, design @ finalists)
                    direction = finalists[:, best]
                trials.append(coefficients + step * np.outer(direction, np.eye(options)[option]))
            values = np.array([self._value(design @ trial) for trial in trials])
            best = first_best(values)
            if values[best] <= value + TOLERANCE:
                break
            coefficients, value = trials[best], float(values[best])
        return coefficients - coefficients[:, :1], value

    def _value(self, scores: Floats) -> float:
        return float(pick(self.gains, best_open(scores, self.open)).sum())

    def _smooth(self, design: Floats, start: Floats) -> Floats:
        """Logistic regression in which each patient votes for each option with its gain.

        The fitted shares are proportional to the expected gains, so the largest is the best option.
        """
        rows, votes = np.nonzero(self.gains)
        if not len(rows):
            return start
        weights, penalty = self.gains[rows, votes], np.full(len(start), _RIDGE)
        return fit_logistic(design[rows], votes, self.open[rows], weights, penalty, start, 1e-6)

    def _shortlist(self, design: Floats, fit: Floats, candidates: Floats) -> list[int]:
        """The candidates with the largest score statistics, leaving out those already spanned."""
        shares, stakes = softmax(design @ fit, self.open), self.gains.sum(axis=1)
        weights = stakes * (shares * (1 - shares)).sum(axis=1)
        overlap = (design.T * weights) @ candidates
        explained = solve_symmetric(gram(design, weights), overlap)
        whole = np.einsum("i,ij,ij->j", weights, candidates, candidates)
        fresh = whole - (overlap * explained).sum(axis=0)
        residuals = self.gains - stakes[:, None] * shares
        slopes = candidates.T @ residuals - explained.T @ (design.T @ residuals)
        promise = (slopes**2).sum(axis=1) / (fresh + _RIDGE)
        promise[fresh <= TOLERANCE * (1 + whole)] = -np.inf
        shortlist: list[int] = []
        for _ in range(min(_SHORTLIST, np.isfinite(promise).sum())):
            shortlist.append(first_best(promise))
            promise[shortlist[-1]] = -np.inf
        return shortlist

    def _line_search(self, scores: Floats, option: int, moves: Floats) -> tuple[int, float]:
        """The column of `moves`, and the multiple of it, that is best added to an option's score.

        Each patient changes treatment at one step, so sorting those gives the value of all steps.
        """
        others = self.open & (np.arange(self.open.shape[1]) != option)
        torn = self.open[:, option] & others.any(axis=1)
        if torn.sum() < 2:
            return 0, 0.0
        rival = best_open(scores, others)
        lead = (scores[:, option] - pick(scores, rival))[torn]
        stake = (self.gains[:, option] - pick(self.gains, rival))[torn]
        speed = np.ascontiguousarray(moves[torn].T)
        speed[np.abs(speed) < 1e-9] = 1e-9
        crossings = -lead / speed
        order = crossings.argsort(axis=1)
        crossings = np.take_along_axis(crossings, order, axis=1)
        changes = np.take_along_axis(stake * np.sign(speed), order[:, :-1], axis=1)
        values = changes.cumsum(axis=1) + ((speed < 0) @ stake)[:, None]
        steps = (crossings[:, 1:] + crossings[:, :-1]) / 2
        # A step must fall between patients, and not so far off that it erases the other terms.
        values[(np.diff(crossings, axis=1) < 1e-6) | (np.abs(steps) > 1e3)] = -np.inf
        best = first_best(values.ravel())
        return best // values.shape[1], float(steps.flat[best]) if values.max() > -np.inf else 0.0
