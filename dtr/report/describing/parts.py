"""The registered parts and their settings, from the classes' own fields."""

import inspect
import re
from typing import Any

import attrs
import pandas as pd

from dtr.errors import SettingError, suggest
from dtr.inference.blip_intervals import IntervalSettings
from dtr.inference.validation import Validation
from dtr.interfaces.settings import Part, type_name
from dtr.plugging.registry import KINDS, Entry, registry
from dtr.report.blocks import Block, Bullets, Document, Heading, Paragraph, listed
from dtr.report.numbers import headed, tabulate
from dtr.report.words import default_of, settings_text

_UNREGISTERED = [Entry("analysis setting", part, "dtr") for part in (Validation, IntervalSettings)]
_HOW_TO_SET = (
    "A setting is a keyword in Python, a key of its part's table in a study file, or --set "
    'KEY=VALUE on the command line. "dtr plugins --settings" writes this list from the installed '
    "parts."
)


def overview() -> Document:
    """Every part in one line, and the plugins that could not be loaded."""
    rows = [(e.kind, e.part.name, e.plugin, _paragraphs(e.part)[0]) for e in _entries()]
    frame = pd.DataFrame(rows, columns=["kind", "name", "plugin", "summary"])
    broken = tuple(f"{name} could not be loaded. {why}" for name, why in registry().broken.items())
    blocks = listed("Broken plugins", broken, "warning")
    for kind, parts in frame.groupby("kind", sort=False):
        shown = headed(parts.drop(columns="kind").set_index("name"))
        blocks.append(tabulate("parts", f"{str(kind).capitalize()}s", shown))
    blocks.append(Paragraph("`dtr plugins NAME` explains one part and lists its settings."))
    facts = {"broken": registry().broken}
    return Document("Installed parts", blocks, {"parts": frame}, facts=facts, warnings=broken)


def explained(name: str) -> Document:
    """The help and settings of every part that is called `name`."""
    entries = [*_entries(), *_UNREGISTERED]
    if not (found := [entry for entry in entries if entry.part.name == name]):
        names = dict.fromkeys(entry.part.name for entry in entries)
        raise SettingError(f"No part is called {name!r}. {suggest(name, names)}")
    blocks: list[Block] = []
    for entry in found:
        blocks.append(Heading(f"The {entry.kind} {name}, from {entry.plugin}", 0))
        blocks += map(Paragraph, _paragraphs(entry.part))
        lines = (
            f"{row.setting} (default: {row.default}; takes {row.takes}). {row.help}"
            for row in _settings(entry.part).itertuples()
        )
        blocks += listed("Settings", lines)
    frame = pd.concat([_settings(entry.part).assign(kind=entry.kind) for entry in found])
    return Document("", blocks, {"settings": frame}, spare=(tabulate("settings", "", frame),))


def reference() -> Document:
    """Every part's settings. One that parts share is explained only where it comes first."""
    blocks: list[Block] = [Paragraph(_HOW_TO_SET)]
    frames, kinds = [], set()
    first: dict[tuple[str, ...], str] = {}
    for entry in _entries() + _UNREGISTERED:
        if entry.kind not in kinds:
            kinds.add(entry.kind)
            blocks.append(Heading(f"{entry.kind.capitalize()}s"))
        name, frame = entry.part.name, _settings(entry.part)
        frames.append(frame.assign(kind=entry.kind, part=name))
        rows = list(frame.itertuples(index=False, name=None))
        homes = pd.Series([first.setdefault((entry.kind, *row), name) for row in rows], dtype=str)
        blocks += [Heading(name, 2), Paragraph(_paragraphs(entry.part)[0])]
        if (own := homes == name).any():
            blocks.append(tabulate("settings", "", headed(frame[own].set_index("setting"))))
        shared = frame["setting"][~own].groupby(homes[~own], sort=False)
        if len(shared):
            blocks.append(Bullets(tuple(f"As in {h}: {', '.join(keys)}." for h, keys in shared)))
    return Document("Settings", blocks, {"settings": pd.concat(frames)})


def _entries() -> list[Entry]:
    found = registry()
    return [found.entries[kind, name] for kind in KINDS for name in found.names(kind)]


def _paragraphs(part: type[Part]) -> list[str]:
    texts = inspect.cleandoc(part.__doc__ or "").replace("`", "").split("\n\n")
    return [" ".join(text.split()) for text in texts]


def _settings(part: type[Part]) -> pd.DataFrame:
    rows = [
        (
            field.name,
            "required" if field.default is attrs.NOTHING else _default(field),
            _takes(annotation, field.metadata),
            field.metadata.get("help", "").replace("`", ""),
        )
        for field, annotation in part.fields()
    ]
    return pd.DataFrame(rows, columns=["setting", "default", "takes", "help"])


def _default(field: Any) -> str:
    default = default_of(field)
    return settings_text(None if default == () else default)


def _takes(annotation: Any, limits: Any) -> str:
    # A mapping is held as pairs, so that its part stays hashable.
    text = re.sub(r"a list, each a list, each .*", "a mapping", type_name(annotation))
    for kind, base in KINDS.items():
        text = text.replace(base.__name__, f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}")
    bounds = [("from", limits.get("minimum")), ("up to", limits.get("maximum"))]
    range_ = " ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
    optional = "; or none" * text.endswith(" or None")
    return ", ".join(filter(None, [text.removesuffix(" or None"), range_])) + optional
