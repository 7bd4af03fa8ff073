"""Every stage's features and comparisons, laid out for the surrogates that span all stages."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from dtr.extend import Bools, Floats, Ints, margins


@attrs.frozen(eq=False)
class StageDesign:
    """One stage of SOWL. Option a scores vertices[a] · f(h), where f = design @ coefficients.

    rows: the positions of its patients among all patients.
    design: their features; the first column is constant.
    linear: whether the other columns are the covariates themselves.
    """

    rows: Ints
    design: Floats
    received: Ints
    open: Bools
    linear: bool = True

    @cached_property
    def vertices(self) -> Floats:
        """Options one unit apart, so that with two of them the received one leads by A f."""
        return margins.MarginProblem.pairwise(np.zeros(self.open.shape), self.open).vertices

    @property
    def shape(self) -> tuple[int, int]:
        """That of the coefficients: columns of the design × dimensions of f."""
        return self.design.shape[1], self.open.shape[1] - 1


def by_stage(stages: Sequence[StageDesign], flat: Floats) -> list[Floats]:
    """Each stage's coefficients, from a last axis that holds them all."""
    parts, start = [], 0
    for stage in stages:
        end = start + size([stage])
        parts.append(flat[..., start:end].reshape(*flat.shape[:-1], *stage.shape))
        start = end
    return parts


def size(stages: Sequence[StageDesign]) -> int:
    """The number of coefficients."""
    return sum(rows * columns for rows, columns in (stage.shape for stage in stages))
