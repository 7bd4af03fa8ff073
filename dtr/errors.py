"""The errors that a user's mistake raises, and the phrases they share."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class DTRError(Exception):
    """A mistake in the input. The message names the cause and the remedy."""


class DataError(DTRError):
    """The table, or its description, cannot be analysed as it stands."""


class SettingError(DTRError):
    """A name or a setting is unknown or out of range."""


class OverlapError(DTRError):
    """The data hold too few patients who got what the policy recommends."""


class LimitError(DTRError):
    """The job is past a stated size limit."""


class PluginError(DTRError):
    """A plugin cannot be registered."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """The first few items, quoted where they are text."""
    shown = [repr(item) if isinstance(item, str) else str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    known = list(known)
    folded = {str(item).casefold(): item for item in known}
    nearest = get_close_matches(str(name).casefold(), folded, n=1)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {listing(known, 20)}." if known else "There are none to choose from."
