"""From coefficients on a basis to a rule."""

from collections.abc import Sequence

import numpy as np

from dtr.data.encoding import Encoder
from dtr.data.features import Column, Features
from dtr.interfaces.rule import Outline, Rule
from dtr.learning.rules import LinearRule
from dtr.margins.kernels import SMALLEST_GROUP, Basis, bumps
from dtr.numerics.arrays import Bools, Floats, Ints, best_open
from dtr.plain import plain


@plain
class KernelRule(Rule):
    """The open option with the largest intercept + sum_j heights_j exp(-|x * scales - centre_j|^2).

    x is the encoder's matrix. The centres are means of groups of patients, unless `on_patients`.
    """

    encoder: Encoder
    scales: Floats
    centres: Floats
    intercept: Floats
    heights: Floats
    on_patients: bool

    @property
    def n_options(self) -> int:
        return len(self.intercept)

    @property
    def uses(self) -> tuple[int, ...]:
        return self.encoder.uses

    @property
    def holds_patients(self) -> bool:
        return self.on_patients

    def choose(self, features: Features, open: Bools) -> Ints:
        x = self.encoder.matrix(features) * self.scales
        return best_open(self.intercept + bumps(x, self.centres, self.heights), open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        each = "a patient" if self.on_patients else f"the mean of {SMALLEST_GROUP} or more patients"
        bandwidths = self.encoder.scale / (np.sqrt(2) * self.scales)
        widths = ", ".join(
            f"{self.encoder.terms[j].name(columns)} {bandwidths[j]:.3g}"
            for j in np.argsort(-self.scales, kind="stable")
        )
        lines = [
            f"{len(self.centres)} centres, each {each}; it cannot be applied by hand",
            f"bandwidths, the most influential first: {widths}",
        ]
        heading = "give the open option with the largest Gaussian kernel score"
        return Outline(heading, tuple(map(Outline, lines)))


def rule_from(encoder: Encoder, basis: Basis, coefficients: Floats) -> Rule:
    """The rule whose scores are `basis.design @ coefficients`, one column for each option."""
    expanded = basis.expansion @ coefficients
    intercept, slopes = expanded[0], expanded[1:]
    if basis.centres is None or basis.scales is None:
        return LinearRule.of(encoder, intercept, slopes)
    return KernelRule(encoder, basis.scales, basis.centres, intercept, slopes, basis.holds_patients)
