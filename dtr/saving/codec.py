"""The one walk between plain objects and JSON. Arrays and estimators become zip members."""

import io
import math
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import attrs
import numpy as np

from dtr.errors import DataError, SettingError
from dtr.interfaces.rule import Rule
from dtr.interfaces.settings import Part
from dtr.nuisance.estimators import is_estimator
from dtr.plain import Plain
from dtr.saving import estimators
from dtr.saving.archive import Archive
from dtr.saving.checks import check
from dtr.saving.classes import annotations, find_class, fits, saved_name

_NUMBERS = "fiub"
_FACTORY: type[Any] = type(attrs.Factory(tuple))


class Writer:
    """Gathers the members, the types that need trust, and whatever may hold patients' rows."""

    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}
        self.foreign: set[str] = set()
        self.holders: list[str] = []

    def encode(self, value: Any, where: str, setting: bool = False) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, int | str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, tuple | list):
            return [self.encode(item, where, setting) for item in value]
        if isinstance(value, Mapping):
            return {"mapping": self.encode(list(value.items()), where, setting)}
        if isinstance(value, np.ndarray) and value.dtype.kind in _NUMBERS:
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": self._add("npy", buffer.getvalue())}
        if isinstance(value, Plain) and attrs.has(type(value)):
            return self._object(value, setting or isinstance(value, Part))
        if is_estimator(value):
            content, types = estimators.dump(value, fitted=not setting)
            self.foreign.update(types)
            self.holders += [] if setting else [type(value).__name__]
            return {"estimator": self._add("skops", content)}
        raise SettingError(
            f"This policy cannot be saved: {where} holds a {type(value).__name__}, and a saved "
            "policy holds only numbers, text, arrays, `Plain` objects and scikit-learn estimators."
        )

    def _object(self, value: Any, setting: bool) -> dict[str, Any]:
        name = saved_name(type(value))
        fields = {
            field.name: self.encode(getattr(value, field.name), f"{name}.{field.name}", setting)
            for field in attrs.fields(type(value))
            if field.metadata.get("saved", True)
        }
        if isinstance(value, Rule) and value.holds_patients:
            self.holders.append(type(value).__name__)
        return {"class": name, "fields": fields}

    def _add(self, suffix: str, content: bytes) -> str:
        name = f"{len(self.members)}.{suffix}"
        self.members[name] = content
        return name


class Reader:
    """Raises ValueError, or another built-in error, for content that no `Writer` wrote."""

    def __init__(self, archive: Archive, trusted: Collection[str]) -> None:
        self.archive, self.trusted = archive, trusted
        self.find = cache(find_class)
        self.unread = set(archive.zip.namelist())

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return tuple(map(self.decode, node))
            case {"class": str(name), "fields": dict(fields)}:
                values = {key: self.decode(value) for key, value in fields.items()}
                return _build(self.find(name), values)
            case {"float": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"mapping": list(pairs)}:
                return dict(self.decode(pairs))
            case {"array": str(name)}:
                array = np.lib.format.read_array(io.BytesIO(self._take(name)), allow_pickle=False)
                if array.dtype.kind not in _NUMBERS:
                    raise ValueError(f"{name} does not hold numbers")
                return array
            case {"estimator": str(name)}:
                return estimators.restore(self._take(name), self.trusted)
            case dict():
                raise ValueError(f"an entry has the unknown keys {sorted(node)[:3]}")
        return node

    def _take(self, name: str) -> bytes:
        """Each member is read once, so a small file cannot ask for endless memory."""
        self.unread.remove(name)
        return self.archive.read(name)


def _build(cls: Any, values: dict[str, Any]) -> Any:
    """A field that the file lacks, being older than it, takes its default."""
    name, fields = saved_name(cls), attrs.fields_dict(cls)
    for key in values.keys() - fields.keys():
        raise DataError(
            f"The policy's {name} has a field {key!r} that this release does not know. It was "
            "probably saved by a newer one: upgrade dtrkit and its plugins."
        )
    if issubclass(cls, Part):
        return cls.configured(values)
    # Constructors take users' input, which is not always the fields themselves.
    built = object.__new__(cls)
    for key, field in fields.items():
        value = values.get(key, field.default)
        if value is attrs.NOTHING:
            raise ValueError(f"{name} lacks {key}")
        if isinstance(value, _FACTORY):
            value = value.factory(built) if value.takes_self else value.factory()
        if key in values and not fits(value, annotations(cls).get(key, Any)):
            raise ValueError(f"{name}.{key} is not of its declared type")
        object.__setattr__(built, key, value)
    check(built)
    return built
