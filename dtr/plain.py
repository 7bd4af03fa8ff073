"""Plain data: what a saved policy may be made of."""

from typing import TypeVar, dataclass_transform

import attrs

T = TypeVar("T")


class Plain:
    """Marks a frozen class whose fields are numbers, text, tuples, arrays or other plain data."""


@dataclass_transform(frozen_default=True, field_specifiers=(attrs.field,))
def plain(cls: type[T]) -> type[T]:
    """Make a frozen attrs class that compares by identity, since its fields may be arrays."""
    return attrs.frozen(cls, eq=False, slots=False)
