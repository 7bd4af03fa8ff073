"""How people and programs spell numbers and blanks."""

import re
from collections.abc import Iterable

from dtr.files.layout import Mark

MARKS: tuple[Mark, ...] = (".", ",")

MARKERS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", ".", "\\n"})
"""What programs write for a blank."""

BLANKS = MARKERS | {"-", "--", "–", "—", "?", "n.a.", "nd", "nr", "missing", "unknown"}
"""Those, and what people type for one."""

_ZEROS = re.compile(r"[+-]?0[0-9]|[0-9]{16,}$")


def _pattern(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+"
    return re.compile(
        rf"[-+−]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )


_NUMBER: dict[Mark, re.Pattern[str]] = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN: dict[Mark, dict[int, int | None]] = {
    ".": str.maketrans("−", "-", ", '’"),
    ",": str.maketrans("−,", "-.", ". '’"),
}


def number(text: str, mark: Mark) -> float | None:
    """The number that `text` spells when `mark` is the decimal mark."""
    return float(text.translate(_PLAIN[mark])) if _NUMBER[mark].fullmatch(text) else None


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def is_code(text: str) -> bool:
    """Whether a number would lose something: the zero of 01, or a long identifier's last digits."""
    return bool(_ZEROS.match(text))


def is_blank(text: str) -> bool:
    """In a number column. SAS and Stata tell kinds of blank apart as .a to .z."""
    return text.casefold() in BLANKS or (len(text) == 2 and text[0] == "." and text[1].isalpha())


def other(mark: Mark) -> Mark:
    return "," if mark == "." else "."


def proofs(texts: Iterable[str]) -> dict[Mark, str]:
    """For each decimal mark, a number that can be read with no other. 1,234 proves neither."""
    found: dict[Mark, str] = {}
    for text in texts:
        for mark in MARKS:
            if (
                mark not in found
                and (mark in text or text.count(other(mark)) > 1)
                and _NUMBER[mark].fullmatch(text)
                and not _NUMBER[other(mark)].fullmatch(text)
            ):
                found[mark] = text
    return found
