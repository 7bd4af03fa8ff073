"""Plain data: what a saved policy may be made of."""

from functools import partial
from typing import TYPE_CHECKING

import attrs

__all__ = ["Plain", "plain"]


class Plain:
    """Marks a frozen class whose fields are numbers, text, tuples, arrays or other plain data."""


if TYPE_CHECKING:
    from attrs import frozen as plain
else:
    # Compared by identity, since the fields may be arrays.
    plain = partial(attrs.frozen, eq=False, slots=False)
