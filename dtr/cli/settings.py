"""`--set KEY=VALUE`: changing the settings of configured parts, nested and per-stage ones too."""

import contextlib
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dtr.errors import SettingError, suggest
from dtr.interfaces.settings import Part, PerStage

_UNSET = object()


@dataclass
class _Change:
    """What happens to one setting: a new value, changes inside it, and changes at single stages."""

    value: Any = _UNSET
    inside: dict[str, "_Change"] = field(default_factory=dict)
    stages: dict[str, "_Change"] = field(default_factory=dict)


def pairs(texts: Iterable[str] | None, option: str) -> list[tuple[str, Any]]:
    found = []
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise SettingError(f"{option} takes KEY=VALUE with no spaces, not {text!r}.")
        found.append((key.strip(), read_value(value)))
    return found


def read_value(text: str) -> Any:
    """A value as a study file would have it, except that text needs no quotes."""
    words = {"none": None, "true": True, "false": False}
    if text.lower() in words:
        return words[text.lower()]
    for spelling in (
        text,
        re.sub(r"(?<![\w.])\.(?=\d)", "0.", f"[{text}]" if "," in text else text),
    ):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(f"value = {spelling}")["value"]
    return text


def configure(
    methods: Mapping[str, Part],
    others: Mapping[str, Part],
    texts: Iterable[str] | None,
    stages: Sequence[str],
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Both mappings of parts, with the settings changed.

    A key that starts with a part's label goes to that part. Any other goes to every method that
    has such a setting or, if none does, to the other parts that have it.
    """
    parts = [*methods.items(), *others.items()]
    changes = [_Change() for _ in parts]
    # Keys for one part come last, so that they win over those for all.
    labelled = [(_label(key, parts), key, value) for key, value in pairs(texts, "--set")]
    for label, key, value in sorted(labelled, key=lambda item: bool(item[0])):
        path = _path(key.removeprefix(f"{label}."), stages)
        if label:
            targets = [j for j, (own, _) in enumerate(parts) if own == label]
        else:
            targets = [j for j, (_, part) in enumerate(parts) if path[0][0] in part.settings]
            targets = [j for j in targets if j < len(methods)] or targets
        if not targets:
            known = dict.fromkeys(name for own, part in parts for name in (*part.settings, own))
            raise SettingError(
                f"There is no setting {path[0][0]!r} in {', '.join(p.name for _, p in parts)}. "
                + suggest(path[0][0], known)
            )
        for j in targets:
            change = changes[j]
            for name, stage in path:
                change = change.inside.setdefault(name, _Change())
                change = change.stages.setdefault(stage, _Change()) if stage else change
            change.value = value
    done = [_applied(part, c, stages) for (_, part), c in zip(parts, changes, strict=True)]
    return dict(zip(methods, done, strict=False)), dict(
        zip(others, done[len(methods) :], strict=True)
    )


def _label(key: str, parts: Iterable[tuple[str, Part]]) -> str:
    return max((label for label, _ in parts if key.startswith(f"{label}.")), key=len, default="")


def _path(key: str, stages: Sequence[str]) -> list[tuple[str, str]]:
    """`rule@a2.depth` as [("rule", "a2"), ("depth", "")]. A stage's name may hold dots."""
    names = "|".join(map(re.escape, sorted(stages, key=len, reverse=True)))
    path = re.findall(rf"([^.@]+)(?:@((?:{names})(?=\.|$)|[^.]*))?", key)
    for _, stage in path:
        if stage and stage not in stages:
            raise SettingError(
                f"--set {key}: there is no stage {stage!r}. {suggest(stage, stages)}"
            )
    return [(name.replace("-", "_"), stage) for name, stage in path] or [(key, "")]


def _applied(part: Part, change: _Change, stages: Sequence[str]) -> Part:
    fields = {own.name: own for own, _ in part.fields()}
    part.replace(**{name: None for name in change.inside if name not in fields})
    changed = {
        name: _value(getattr(part, name), inner, fields[name], stages)
        for name, inner in change.inside.items()
    }
    return part.replace(**changed)


def _value(current: Any, change: _Change, setting: Any, stages: Sequence[str]) -> Any:
    convert = setting.converter or (lambda value: value)
    value = current if change.value is _UNSET else convert(change.value)
    if not (change.inside or change.stages):
        return value
    if change.stages or isinstance(value, PerStage):
        held = dict(value.values) if isinstance(value, PerStage) else dict.fromkeys(stages, value)
        by_stage = []
        for stage in dict.fromkeys([*stages, *held]):
            own = change.stages.get(stage, _Change())
            # A stage that is given a part of its own keeps none of the others' nested changes.
            inside = own.inside if own.value is not _UNSET else change.inside | own.inside
            start = held[stage] if stage in held else convert(setting.default)
            by_stage.append((stage, _value(start, _Change(own.value, inside), setting, stages)))
        return PerStage(tuple(by_stage))
    if not isinstance(value, Part):
        inner = next(iter(change.inside))
        raise SettingError(
            f"`{setting.name}` has no settings of its own, such as {inner!r}. Give its whole "
            f'value; a mapping is written "{setting.name}={{{inner}=...}}".'
        )
    return _applied(value, change, stages)
