"""Users' labels: tidying, ordering and matching them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from dtr.errors import DataError

Label: TypeAlias = str | int | float | bool


def as_label(value: object) -> Label:
    """The label for a cell. A blank turns 1 into 1.0 in pandas, so whole numbers become ints."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value).strip()


def natural_key(label: Label) -> list[tuple[float, str]]:
    """Sorts numbers by size, and x2 before x10."""
    if not isinstance(label, str):
        return [(label, "")]
    parts = re.findall(r"[0-9]+|[^0-9]+", label)
    return [(float(p), p) if "0" <= p[0] <= "9" else (np.inf, p) for p in parts]


def find_label(value: object, labels: Sequence[Label]) -> int | None:
    """A label's position. Files and command lines blur 1 and "1", so text is the second try."""
    label = as_label(value)
    if label in labels:
        return labels.index(label)
    spelt = [_spelling(known) for known in labels]
    return spelt.index(_spelling(label)) if spelt.count(_spelling(label)) == 1 else None


def refuse_near_twins(name: str, labels: Iterable[Label]) -> None:
    """Labels that differ only by case or spacing are nearly always one label typed twice."""
    seen: dict[str, Label] = {}
    for label in labels:
        if (twin := seen.setdefault(_spelling(label), label)) != label:
            raise DataError(
                f"Column {name!r} holds both {twin!r} and {label!r}, which differ only by case, "
                "spacing or the like. Spell them alike if they are the same, or rename one."
            )


def _spelling(label: Label) -> str:
    text = "".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    return text.removesuffix(".") or text
