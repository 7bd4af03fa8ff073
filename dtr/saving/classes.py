"""The classes that a saved policy may name, and whether a value fits one of their fields."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs
import numpy as np

from dtr.errors import PluginError
from dtr.plain import Plain
from dtr.plugging.registry import registry

_KINDS = {"f": "fiub", "i": "iu", "u": "u", "b": "b"}


def saved_name(cls: type) -> str:
    """Such as "dtr_rules.TreeRule": the top package and the class, so that modules may move.

    A class that is renamed, or moves to another package, keeps its old name in `saved_as`.
    """
    return str(vars(cls).get("saved_as", f"{_package(cls)}.{cls.__qualname__}"))


@cache
def annotations(cls: Any) -> dict[str, Any]:
    return get_type_hints(cls)


def find_class(name: str) -> type[Any]:
    """The plain class of that name, in dtr or a plugin. The name itself is never imported."""
    packages = {"dtr", *(_package(entry.part) for entry in registry().entries.values())}
    for _ in _importing(sorted(packages & {name.partition(".")[0]})):
        found = [cls for cls in _subclasses(Plain) if saved_name(cls) == name and attrs.has(cls)]
        if len({cls.__module__ for cls in found}) > 1:
            raise PluginError(f"Two classes are saved as {name!r}. Give one another `saved_as`.")
        if found:
            # A notebook cell that is run again defines its class again.
            return found[-1]
    raise PluginError(
        f"The policy needs {name!r}, which is not a plain class of dtr or of any plugin here. "
        "Install or register the plugin that made it, or upgrade."
    )


def fits(value: Any, annotation: Any) -> bool:
    """Whether a loaded value is what a field's annotation says."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return isinstance(value, str | int | None) and value in arguments
    if origin in (Union, UnionType):
        return any(fits(value, choice) for choice in arguments)
    if origin is tuple and isinstance(value, tuple):
        each = arguments[:1] * len(value) if arguments[-1:] == (...,) else arguments
        return len(each) == len(value) and all(map(fits, value, each))
    if origin is np.ndarray and isinstance(value, np.ndarray):
        scalar = get_args(arguments[-1])[:1]
        return (
            not scalar
            or scalar[0] not in np.sctypeDict.values()
            or (value.dtype.kind in _KINDS.get(np.dtype(scalar[0]).kind, ""))
        )
    if annotation is float:
        return isinstance(value, int | float)
    kind = origin or annotation
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)


def _package(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def _subclasses(cls: type[object]) -> Iterator[type]:
    for child in cls.__subclasses__():
        yield child
        yield from _subclasses(child)


def _importing(packages: list[str]) -> Iterator[None]:
    """Pause once at the start, and after each module of `packages` that is imported on use."""
    yield
    for package in packages:
        paths = getattr(sys.modules.get(package), "__path__", [])
        for module in pkgutil.walk_packages(paths, f"{package}.", onerror=lambda _: None):
            if module.name not in sys.modules and "__" not in module.name:
                with suppress(ImportError):
                    import_module(module.name)
                yield
        yield
