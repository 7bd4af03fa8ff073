"""The stack's members that are ridge regressions: additive, linear, kernel and subgroups."""

from typing import Self

import numpy as np
from attrs import evolve

from dtr.extend import (
    AutoOutcome,
    CurvedFit,
    Features,
    Floats,
    Ints,
    Moments,
    bumps,
    margins,
    pick,
    plain,
)
from dtr_auto.splines import Splines
from dtr_auto.subgroups import Subgroups
from dtr_auto.training import Member, Training, differing

_MOST_TERMS = 360
_KERNEL_TERMS = 100
_KERNEL_COLUMNS = 6
# The prior size of a branch's effect in a hierarchy, relative to an option's own.
_BRANCH_SCALE = 0.3


@plain
class Additive(Member):
    """The core's sparse additive model, on the standardised terms."""

    kind = "sparse additive"

    fitted: CurvedFit

    @classmethod
    def fit(cls, training: Training) -> Self:
        data = evolve(training.stage, features=Features.of(training.x.T))
        return cls(AutoOutcome().fit(data, training.y))

    @property
    def tailors(self) -> set[int]:
        coefficients = np.zeros_like(self.fitted.coefficients)
        coefficients[differing(self.fitted.coefficients)] = 1
        return set(evolve(self.fitted, coefficients=coefficients).uses)

    def predict(self, x: Floats) -> Floats:
        return self.fitted.predict(Features.of(x.T))


@plain
class LinearContrasts(Member):
    """Options that differ by `lines`, over a `main` effect made of the splines' products.

    Where few patients are, a sparse spline levels off and this carries the trend on.
    """

    kind = "linear"

    main: Splines
    lines: Floats

    @classmethod
    def fit(cls, training: Training, splines: Splines) -> Self:
        lines, heights = _ridge(training, splines.basis(training.x), shared=True)
        return cls(evolve(splines, coefficients=heights), lines)

    @property
    def tailors(self) -> set[int]:
        return set(differing(self.lines[1:]))

    def predict(self, x: Floats) -> Floats:
        return self.main.predict(x) + _along(self.lines, x)


@plain
class Kernel(Member):
    """A Gaussian process in the terms that matter most, beside lines in all of them.

    Its bumps sit at means of several patients. `heights` is centres × options, and `lines` is
    a constant and the terms × options.
    """

    kind = "kernel"

    terms: Ints
    scales: Floats
    centres: Floats
    heights: Floats
    lines: Floats

    @classmethod
    def fit(cls, training: Training, relevance: Floats) -> Self:
        """Distances are weighted by `relevance`, each term's share of the explained variance."""
        terms = np.argsort(-relevance, kind="stable")[:_KERNEL_COLUMNS]
        terms = terms[relevance[terms] > 0]
        stretch = (relevance[terms] / relevance.max()) ** 0.2
        z = training.x[terms].T * stretch
        width = np.sqrt(stretch @ stretch)
        [basis] = margins.bases(z[:: 1 + len(z) // 200], "gaussian", 0, [width])
        assert basis.centres is not None and basis.scales is not None
        # The leading eigenfunctions come last; the more options, the fewer can be told apart.
        count = max(_KERNEL_TERMS // training.codes.shape[1], 8)
        expansion = basis.expansion[1:, 1:][:, -count:]
        functions = bumps(z * basis.scales, basis.centres, expansion)
        means = functions.mean(axis=0)
        lines, heights = _ridge(training, 3 * (functions - means).T)
        lines[0] -= 3 * means @ heights
        return cls(terms, stretch * basis.scales, basis.centres, 3 * expansion @ heights, lines)

    @property
    def tailors(self) -> set[int]:
        return {
            *differing(self.lines[1:]),
            *(self.terms.tolist() if differing(self.heights) else ()),
        }

    def predict(self, x: Floats) -> Floats:
        curved = bumps(x[self.terms].T * self.scales, self.centres, self.heights)
        return curved + _along(self.lines, x)


@plain
class SubgroupEffects(Member):
    """Each option's effect in each latent subgroup (`effects`), beside `lines` that all share.

    A subgroup may have only one patient on an option, which cannot tell effect from noise. So the
    ridge is fixed, at one patient's worth, and the stack's weight does the rest of the shrinking.
    """

    kind = "subgroups"

    subgroups: Subgroups
    effects: Floats
    lines: Floats

    @classmethod
    def fit(cls, training: Training, subgroups: Subgroups) -> Self:
        members, received = subgroups.memberships(training.x), training.received
        options, own = len(training.codes), np.zeros(len(training))
        alike = evolve(training.stage, received=np.zeros_like(received))
        pooled = evolve(training, stage=alike, codes=np.ones((1, 1)), layers=training.layers[:1])
        codes = training.codes * np.array([0.0, 1.0, _BRANCH_SCALE])[training.layers]
        prior = codes @ codes.T
        for _ in range(2):
            lines, shared = _ridge(evolve(pooled, y=training.y - own), members)
            left = training.y - (members.T @ shared + _along(lines, training.x))[:, 0]
            sums = Moments.of([members.T], left, received, training.weights, options)
            system = np.einsum("ab,bgh->agbh", prior, sums.products).reshape(sums.moments.size, -1)
            effects = np.linalg.solve(system + np.eye(len(system)), (prior @ sums.moments).ravel())
            effects = effects.reshape(options, -1).T
            own = pick(members.T @ effects, received)
        return cls(subgroups, effects + shared, lines)

    @property
    def tailors(self) -> set[int]:
        return set(self.subgroups.terms[differing(self.subgroups.centres.T)].tolist())

    def predict(self, x: Floats) -> Floats:
        return self.subgroups.memberships(x).T @ self.effects + _along(self.lines, x)


def _along(lines: Floats, x: Floats) -> Floats:
    values: Floats = x.T @ lines[1:] + lines[0]
    return values


def _ridge(training: Training, functions: Floats, shared: bool = False) -> tuple[Floats, Floats]:
    """The coefficients of a constant and the terms, and those of `functions`.

    If `shared`, the latter are the same for every option.
    """
    basis, size = np.vstack([np.ones(len(training)), training.x, functions]).T, len(training.x)
    codes, layers = training.codes, training.layers
    moments = Moments.of([basis], training.y, training.received, training.weights, len(codes))
    kinds = np.repeat([0, 2, 1], [1, size, len(functions)])
    families = np.where(layers[:, None] == 0, kinds, 3 + 3 * (layers[:, None] - 1) + kinds)
    if shared:
        families[1:, size + 1 :] = -1
    coefficients = moments.fit(codes, families, _MOST_TERMS)
    return coefficients[: size + 1], coefficients[size + 1 :]
