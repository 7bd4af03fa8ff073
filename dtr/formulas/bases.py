"""Transformations that learn something from the training rows: centres, polynomials, splines."""

from collections.abc import Sequence

import numpy as np

from dtr.formulas.expressions import Expression, apply
from dtr.numerics.arrays import Floats, weighted_sd

USAGE = (
    "Write poly(x, 2), with a degree of 1 to 10, or bs(x, df=5) or bs(x, knots=[40, 60]), with a "
    "degree of 1 to 5 and at most 50 knots"
)


def centred(inner: Expression, values: Floats, weights: Floats, scaled: bool) -> Expression:
    deviation = apply("-", inner, np.average(values, weights=weights))
    if not scaled or not np.ptp(values):
        return deviation
    n = len(values)
    return apply("/", deviation, weighted_sd(values, weights) * np.sqrt(n / (n - 1)))


def polynomials(
    inner: Expression, values: Floats, weights: Floats, degree: int = 1, *, raw: bool = False
) -> list[Expression]:
    """Powers, or orthonormal polynomials as in R; fewer if the values cannot tell them apart."""
    if degree not in range(1, 11):
        raise ValueError(degree)
    if raw:
        return [apply("^", inner, power) for power in range(1, degree + 1)]
    degree = min(degree, len(np.unique(values[weights > 0])) - 1)
    if not degree:
        return []
    centre, spread = np.average(values, weights=weights), weighted_sd(values, weights)
    powers = np.vander((values - centre) / spread, degree + 1, increasing=True)
    triangle = np.linalg.qr(powers * np.sqrt(weights / weights.mean())[:, None], mode="r")
    coefficients = np.linalg.inv(triangle) * np.sign(np.diag(triangle))
    z = apply("/", apply("-", inner, centre), spread)
    return [
        apply("+", c[0], *(apply("×", c[p], apply("^", z, p)) for p in range(1, j + 1)))
        for j, c in enumerate(coefficients.T[1:], start=1)
    ]


def splines(
    inner: Expression,
    values: Floats,
    weights: Floats,
    df: int | None = None,
    *,
    knots: Sequence[float] = (),
    degree: int = 3,
) -> list[Expression]:
    """B-splines without the first, on the given knots or on df - degree quantiles."""
    if degree not in range(1, 6) or len(knots) > 50:
        raise ValueError(degree)
    if df is not None:
        if df - degree not in range(51) or knots:
            raise ValueError(df)
        # The nudge keeps rounding in the weights from choosing between two neighbours.
        shares = np.linspace(0, 1, df - degree + 2)[1:-1] - 1e-10
        knots = [np.quantile(values, q, weights=weights, method="inverted_cdf") for q in shares]
    low, high = float(values.min()), float(values.max())
    if low == high:
        return []
    every = (low, *sorted({float(knot) for knot in knots if low < knot < high}), high)
    count = len(every) + degree - 1
    return [Expression("spline", (inner,), (j, degree, *every)) for j in range(1, count)]
