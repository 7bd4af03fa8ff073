"""The factors whose products make the terms of the adaptive splines."""

from typing import TypeAlias

import numpy as np

from dtr.extend import Floats

Direction: TypeAlias = tuple[tuple[int, float], ...]
"""A weighted sum of terms; most often a single one."""

Factor: TypeAlias = tuple[Direction, float, int, int]
"""A shape along a direction, about a knot; and the two-valued term that reverses it, or -1.

A gate that a treatment reverses marks the patients who did not follow a threshold rule. Multiples
of it are a regret function (Murphy 2003), which would take twice the terms otherwise.
"""

Product: TypeAlias = tuple[Factor, ...]

# The first three are gates: they switch at the knot.
SIGN, ABOVE, BELOW, RISE, FALL, LINE, SQUARE = range(7)


def along(direction: Direction, x: Floats) -> Floats:
    (first, weight), *rest = direction
    line: Floats = sum((w * x[j] for j, w in rest), weight * x[first])
    return line


def shaped(shape: int, offset: Floats) -> Floats:
    """A shape's values at these distances past its knot."""
    if shape <= BELOW:
        low, high = levels(shape)
        return np.where(offset > 0, high, low)
    if shape <= FALL:
        return np.maximum(offset if shape == RISE else -offset, 0.0)
    return offset if shape == LINE else offset * offset


def levels(gate: int) -> tuple[float, float]:
    """A gate's values below and above its knot."""
    return ((-1.0, 1.0), (0.0, 1.0), (1.0, 0.0))[gate]


class Values(dict[Product, Floats]):
    """Each product's value for every patient of `x`, computed when first asked for."""

    def __init__(self, x: Floats) -> None:
        super().__init__({(): np.ones(x.shape[1])})
        self.x = x

    def __missing__(self, product: Product) -> Floats:
        if len(product) > 1:
            self[product] = self[product[:-1]] * self[product[-1:]]
        else:
            direction, knot, shape, switch = product[0]
            self[product] = shaped(shape, (along(direction, self.x) - knot) * self.signs(switch))
        return self[product]

    def signs(self, switch: int) -> Floats | float:
        return 1.0 if switch < 0 else self[(single(switch, SIGN),)]


def single(term: int, shape: int) -> Factor:
    """A shape about 0, which is also where a two-valued term parts."""
    return ((term, 1.0),), 0.0, shape, -1


def without(product: Product, position: int) -> Product:
    return product[:position] + product[position + 1 :]


def terms_of(product: Product) -> list[int]:
    """The terms that a product reads."""
    switches = [factor[3] for factor in product if factor[3] >= 0]
    return [*switches, *(j for factor in product for j, _ in factor[0])]
