"""Small pieces of wording that every format shares."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from dtr.interfaces.settings import Part, PerStage

GLUE = "\ue000"
_TERM = re.compile(
    r"(?<= )[-+] \d[^ ×]*(×\([^()]{1,44}\))?|\((or blank|[\d,]+ patients?)\)| (<=|>) (?=-?\d)"
)
_EVALUATORS = {
    "dr": "doubly robust",
    "ipw": "inverse probability weighting",
    "regression": "outcome regression",
    "tmle": "targeted maximum likelihood",
}
# Controls, line separators, direction overrides, lone surrogates, and what XML forbids.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: object) -> str:
    r"""Text with its control characters spelt out, as `\x1b`, so that none can act."""
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def glued(text: str) -> str:
    """With `GLUE` for the spaces that a line must not break at, as between a sign and its term."""
    return _TERM.sub(lambda term: term[0].replace(" ", GLUE), text)


def mean_of(outcome: str) -> str:
    """A survival outcome is a mean already."""
    averaged = outcome.startswith(("restricted mean of ", "survival probability of "))
    return outcome.replace(outcome[0], outcome[0].upper(), 1) if averaged else f"Mean {outcome}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def joined(names: Iterable[object]) -> str:
    """As "a, b and c"."""
    *first, last = [str(name) for name in names] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?")))


def direction(outcome: str, better: str) -> str:
    return f"{outcome} ({better} is better)"


def favours(better: str) -> str:
    return "Positive" if better == "higher" else "Negative"


def evaluator_name(name: str) -> str:
    return _EVALUATORS.get(name, name)


def settings_text(value: object) -> str:
    """A setting's value as a user would write it. A part shows what differs from its defaults."""
    if isinstance(value, Part):
        changed = [
            f"{field.name} = {settings_text(own)}"
            for field, _ in value.fields()
            if (own := getattr(value, field.name)) is not field.default
            and (field.default is attrs.NOTHING or own != default_of(field))
        ]
        return f"{value.name} ({', '.join(changed)})" if changed else value.name
    if isinstance(value, PerStage):
        return joined(f"{settings_text(one)} at {stage}" for stage, one in value.values)
    if isinstance(value, tuple):
        return f"[{', '.join(map(settings_text, value))}]"
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())


def default_of(field: Any) -> object:
    return field.converter(field.default) if field.converter else field.default


def attributed(notes: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """Each row's notes once, led by the rows that they concern unless that is all of them."""
    holders: dict[str, dict[str, None]] = {}
    for name, own in notes.items():
        for note in own:
            holders.setdefault(note, {})[name] = None
    return tuple(
        note if len(names) == len(notes) else f"{', '.join(names)}: {note}"
        for note, names in holders.items()
    )
