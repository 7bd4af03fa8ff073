"""The stacked outcome model, and the rule that gives its best option."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from dtr.extend import (
    BLOCK,
    Bools,
    Column,
    Features,
    Floats,
    Ints,
    Outline,
    Rule,
    StageData,
    best_open,
    gram,
    plain,
)
from dtr_auto.smooth import Additive, Kernel, LinearContrasts, SubgroupEffects
from dtr_auto.splines import SEARCH_ROWS, Splines
from dtr_auto.subgroups import Subgroups
from dtr_auto.training import Member, Scaling, Training

_LEAST_WEIGHT = 0.02


@plain
class StackRule(Rule):
    """The open option with the largest of `offsets` plus a weighted sum of members' predictions."""

    scaling: Scaling
    members: tuple[Member, ...]
    weights: Floats
    offsets: Floats

    @property
    def n_options(self) -> int:
        return len(self.offsets)

    @property
    def uses(self) -> tuple[int, ...]:
        terms = self.scaling.encoder.terms
        return tuple(sorted({terms[j].column for member in self.members for j in member.tailors}))

    def choose(self, features: Features, open: Bools) -> Ints:
        scores = np.tile(self.offsets, (len(features), 1))
        for start in range(0, len(features), BLOCK):
            rows = slice(start, start + BLOCK)
            x = self.scaling.rows(features.take(rows))
            for member, weight in zip(self.members, self.weights, strict=True):
                predicted = member.predict(x)
                scores[rows] += weight * (predicted - predicted[:, :1])
        return best_open(scores, open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        names = ", ".join(columns[j].name for j in self.uses) or "no column"
        shares: dict[str, float] = {}
        for member, weight in zip(self.members, self.weights, strict=True):
            shares[member.kind] = shares.get(member.kind, 0.0) + weight / self.weights.sum()
        mix = ", ".join(f"{kind} {share:.0%}" for kind, share in shares.items())
        lines = [f"a stacked model of {names}", f"its weights: {mix or 'none'}"]
        lines.append("it cannot be applied by hand; the setting `interpretable` gives one that can")
        return Outline(
            "give the open option with the best predicted outcome", tuple(map(Outline, lines))
        )


@frozen(eq=False)
class Stack:
    """Spline, additive, linear and kernel or subgroup models, weighted by out-of-fold fit.

    With m(h) a member's mean over the options, the weights α, β ≥ 0 minimise the squared error of
    Σ α m(h) + Σ β (Q(h, A) − m(h)). So a member can be trusted for the main effect and not for the
    contrasts, as in the R-learner's stacking (Nie and Wager 2021).

    The predictions (patients × options) come from members fitted in three ways:
    in_sample: to all the patients.
    without_fold: to the training rows of each of `splits` in turn.
    held_out: for each patient, to those outside their fold.
    """

    rule: StackRule
    splits: Sequence[tuple[Ints, Ints]]
    in_sample: Floats
    without_fold: list[Floats]
    held_out: Floats

    @classmethod
    def fit(cls, data: StageData, outcome: Floats, splits: Sequence[tuple[Ints, Ints]]) -> Self:
        training = Training.of(data, outcome)
        subgroups = Subgroups.find(training.thinned(SEARCH_ROWS).x)
        fits = [_members(training.take(train), subgroups) for train, _ in splits]
        by_fold = np.array([[member.predict(training.x) for member in fit] for fit in fits])
        held_out = np.empty_like(by_fold[0])
        for predicted, (_, test) in zip(by_fold, splits, strict=True):
            held_out[:, test] = predicted[:, test]
        mixings, offsets, contrast = _weights(training, held_out)
        offsets = training.centre + training.scale * offsets

        def mixed(predicted: Floats) -> Floats:
            total: Floats = offsets + training.scale * (predicted @ mixings).sum(axis=0)
            return total

        members = _members(training, subgroups)
        whole = np.array([member.predict(training.x) for member in members])
        # Spline searches differ from sample to sample, so the folds' splines get half the weight.
        whole[0] = (whole[0] + by_fold[:, 0].mean(axis=0)) / 2
        members += [fit[0] for fit in fits]
        weights = np.array(
            [contrast[0] / 2, *contrast[1:], *[contrast[0] / 2 / len(fits)] * len(fits)]
        )
        kept = np.flatnonzero(weights)
        rule = StackRule(
            training.scaling,
            tuple(members[j] for j in kept),
            training.scale * weights[kept],
            offsets,
        )
        return cls(rule, splits, mixed(whole), list(map(mixed, by_fold)), mixed(held_out))


def _members(training: Training, subgroups: Subgroups | None) -> list[Member]:
    splines, additive = Splines.fit(training), Additive.fit(training)
    members = [splines, additive, LinearContrasts.fit(training, splines)]
    if subgroups is not None:
        return [*members, SubgroupEffects.fit(training, subgroups)]
    relevance = splines.relevance(training.x)
    return [*members, Kernel.fit(training, relevance) if relevance.any() else additive]


def _weights(training: Training, held_out: Floats) -> tuple[Floats, Floats, Floats]:
    """Each member's mixing matrix (options × options), each option's offset, and the weights β."""
    from scipy.optimize import nnls

    count, n, options = held_out.shape
    weights, received = training.weights, training.received
    totals = np.bincount(received, weights, options)
    given = totals / totals.sum()
    # Each option's mean is free, so the weights answer only for what varies between patients.
    means = weights @ held_out / weights.sum()
    mains = held_out @ given - (means @ given)[:, None]
    own = held_out[:, np.arange(n), received] - means[:, received]
    table = np.vstack([mains, own - mains, training.y]).T
    levels = np.array([np.bincount(received, weights * column, options) for column in table.T]).T
    levels = levels / np.maximum(totals, 1e-12)[:, None]
    centred, robust = table - levels[received], weights
    errors = centred[:, -1:] - centred[:, :count] - centred[:, count:-1]
    for _ in range(2):
        # A ridge for a prior standard deviation of a half on each weight.
        ridge = 4 * ((robust @ errors**2).min() / robust.sum() + 1e-8)
        products = gram(centred, robust)
        upper = np.linalg.cholesky(products[:-1, :-1] + ridge * np.eye(2 * count)).T
        slopes = nnls(upper, np.linalg.solve(upper.T, products[:-1, -1]))[0]
        robust = training.huber(centred[:, -1] - centred[:, :-1] @ slopes, robust)
    slopes[slopes < _LEAST_WEIGHT] = 0
    main, contrast = slopes.reshape(2, count, 1, 1)
    averaging = np.outer(given, np.ones(options))
    mixings = main * averaging + contrast * (np.eye(options) - averaging)
    offsets = levels[:, -1] - levels[:, :-1] @ slopes - (means[:, None] @ mixings).sum(axis=0)[0]
    return mixings, offsets, slopes[count:]
