"""Linear and Gaussian kernels as explicit features, so that one solver serves both."""

from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from dtr.numerics.arrays import Floats

Kernel = Literal["linear", "gaussian"]

MAX_CENTRES = 128
MAX_EXACT_ROWS = 2000
SMALLEST_GROUP = 3

# A wide intercept column is lightly penalised, so a strong penalty tends to the best single option.
_INTERCEPT = 3.0
_BLOCK = 4096


@attrs.frozen(eq=False)
class Basis:
    """Features whose inner products are a kernel's. The first column of `design` is constant.

    `expansion` turns coefficients of `design` into an intercept and the coefficients of the
    covariates or, when there are `centres`, of the bumps exp(-|x * scales - centre|^2).
    """

    design: Floats
    expansion: Floats
    centres: Floats | None = None
    scales: Floats | None = None
    holds_patients: bool = False


def bases(
    x: Floats, kernel: Kernel, seed: int, bandwidths: Sequence[float] | None = None
) -> list[Basis]:
    """Bases that treat all the standardised covariates `x` alike, one for each bandwidth.

    Gaussian bases are Nystrom features on `group_centres`, scaled so that one grid of penalties
    suits them and the linear basis alike. A bandwidth is sigma in exp(-|x - x'|^2 / 2 sigma^2).
    The default is half the root mean square distance between patients.
    """
    if kernel == "linear" or not can_group(x):
        return [linear_basis(x, _INTERCEPT)]
    even = np.ones(x.shape[1])
    return _group_bases(x, even, bandwidths or [_spread(x, even) / np.sqrt(2)], seed)


def stretched_bases(x: Floats, stretch: Floats, seed: int) -> list[Basis]:
    """Gaussian bases of `x * stretch`, with bandwidths 1, 1/2 and 1/4 of its spread."""
    spread = _spread(x, stretch)
    return _group_bases(x, stretch, [spread, spread / 2, spread / 4], seed)


def can_group(x: Floats) -> bool:
    """Whether there are covariates, and patients enough to hide behind a centre."""
    return x.shape[1] > 0 and len(x) >= SMALLEST_GROUP


def linear_basis(x: Floats, intercept: float = 1.0) -> Basis:
    """The covariates themselves, after a constant column."""
    design = np.column_stack([np.full(len(x), intercept), x])
    return Basis(design, np.diag([intercept, *np.ones(x.shape[1])]))


def exact_bases(
    x: Floats, rows: Floats, scales: Floats, bandwidths: Sequence[float], seed: int
) -> list[Basis]:
    """The Gaussian kernel of `x * scales` itself, with a bump at each of the patients' `rows`.

    Past `MAX_EXACT_ROWS` the bumps move to `group_centres`, which keeps memory linear.
    """
    exact = len(rows) <= MAX_EXACT_ROWS
    centres = rows * scales if exact else group_centres(rows * scales, seed)
    found = _nystrom(x, scales, centres, bandwidths)
    return [attrs.evolve(basis, holds_patients=exact) for basis in found]


def relevance(x: Floats, deviations: Floats) -> Floats:
    """How much each standardised covariate alone says about scores centred within patients.

    The scores are projected on x and |x|. The squared projection over its variance is near one for
    an irrelevant covariate, and the result is the root of the excess.
    """
    deviations = deviations - deviations.mean(axis=0)
    straight = _unit_columns(x - x.mean(axis=0))
    bent = np.abs(x) - np.abs(x).mean(axis=0)
    bent = _unit_columns(bent - straight * (straight * bent).sum(axis=0))
    squares = (deviations**2).sum(axis=1)
    signal = sum(((shape.T @ deviations) ** 2).sum(axis=1) for shape in (straight, bent))
    noise = squares @ (straight**2 + bent**2)
    stretch: Floats = np.sqrt(np.maximum(signal / np.maximum(noise, 1e-300) - 1.0, 0.05))
    return stretch


def group_centres(x: Floats, seed: int) -> Floats:
    """The means of disjoint groups of at least `SMALLEST_GROUP` similar patients (k-means)."""
    sample = x[np.random.default_rng(seed).permutation(len(x))[: 20 * MAX_CENTRES]]
    centres = sample[: np.clip(len(x) // 4, 1, MAX_CENTRES)]
    for smallest in (1, SMALLEST_GROUP, SMALLEST_GROUP, SMALLEST_GROUP):
        # Rounding settles ties between equally near centres in the same way in any units.
        nearest = _squared_distances(sample, centres).round(8).argmin(axis=1)
        members = nearest == np.arange(len(centres))[:, None]
        members = members[members.sum(axis=1) >= smallest]
        centres = members @ sample / members.sum(axis=1, keepdims=True)
    return centres


def bumps(x: Floats, centres: Floats, coefficients: Floats) -> Floats:
    """exp(-|x - centre|^2) times `coefficients`, a block of rows at a time."""
    result = np.empty((len(x), coefficients.shape[1]))
    for start in range(0, len(x), _BLOCK):
        block = slice(start, start + _BLOCK)
        result[block] = _gaussian(_squared_distances(x[block], centres)) @ coefficients
    return result


def _spread(x: Floats, scales: Floats) -> float:
    return float(np.sqrt(x.var(axis=0) @ scales**2)) or 1.0


def _group_bases(x: Floats, scales: Floats, bandwidths: Sequence[float], seed: int) -> list[Basis]:
    found = _nystrom(x, scales, group_centres(x * scales, seed), bandwidths)
    for basis in found:
        design, expansion = basis.design, basis.expansion
        means = design[:, 1:].mean(axis=0)
        design[:, 1:] -= means
        expansion[0, 1:] = -means
        largest = np.linalg.eigvalsh(design[:, 1:].T @ design[:, 1:] / len(x))[-1]
        factors = [_INTERCEPT, *np.full(len(means), 1 / np.sqrt(max(largest, 1e-12)))]
        design *= factors
        expansion *= factors
    return found


def _nystrom(
    x: Floats, scales: Floats, centres: Floats, bandwidths: Sequence[float]
) -> list[Basis]:
    distances = _squared_distances(x * scales, centres)
    between = _squared_distances(centres, centres)
    found = []
    for bandwidth in bandwidths:
        rate = 1 / (np.sqrt(2) * bandwidth)
        values, vectors = np.linalg.eigh(_gaussian(rate**2 * between))
        kept = values > 1e-9 * values[-1]
        expansion = np.zeros((1 + len(centres), 1 + kept.sum()))
        expansion[0, 0] = 1.0
        expansion[1:, 1:] = vectors[:, kept] / np.sqrt(values[kept])
        design = _gaussian(rate**2 * distances) @ expansion[1:]
        design[:, 0] = 1.0
        found.append(Basis(design, expansion, rate * centres, rate * scales))
    return found


def _squared_distances(x: Floats, centres: Floats) -> Floats:
    distances: Floats = x @ (-2 * centres.T)
    distances += (x**2).sum(axis=1, keepdims=True)
    distances += (centres**2).sum(axis=1)
    return np.maximum(distances, 0.0, out=distances)


def _gaussian(distances: Floats) -> Floats:
    # The floor keeps subnormal numbers, which are slow, out of the products that follow.
    return np.exp(-np.minimum(distances, 200.0))


def _unit_columns(columns: Floats) -> Floats:
    norms = np.linalg.norm(columns, axis=0)
    return columns / np.where(norms > 1e-7, norms, np.inf)
