"""Configurations: frozen attrs classes whose fields carry their own help and validation."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import attrs

from dtr.errors import SettingError, suggest
from dtr.plain import Plain

T = TypeVar("T")


@attrs.frozen
class PerStage(Plain):
    """A setting's value at each stage, by treatment name."""

    values: tuple[tuple[str, Any], ...]

    def map(self, function: Callable[[Any], Any]) -> "PerStage":
        return PerStage(tuple((stage, function(value)) for stage, value in self.values))


def per_stage(values: Mapping[str, Any]) -> Any:
    """Give a setting another value at each stage. A stage left out keeps the default."""
    return PerStage(tuple(values.items()))


def setting(
    *,
    help: str,
    default: Any = attrs.NOTHING,
    converter: Callable[[Any], Any] | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    staged: bool = True,
    kw_only: bool = True,
) -> Any:
    """Declare a setting. Its annotation is checked; `converter` turns a name into a part.

    It also takes `per_stage(...)` unless `staged` is false. In a study file that is written
    `{per_stage = {...}}`.
    """

    def convert(value: Any) -> Any:
        if isinstance(value, Mapping) and list(value) == ["per_stage"]:
            value = per_stage(value["per_stage"])
        one = converter or _frozen
        return value.map(one) if isinstance(value, PerStage) else one(value)

    metadata = {"help": help, "minimum": minimum, "maximum": maximum, "staged": staged}
    return attrs.field(default=default, converter=convert, metadata=metadata, kw_only=kw_only)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(setting,))
def configuration(cls: type[T]) -> type[T]:
    """Make a part's class: frozen, and equal to another with the same settings."""
    return attrs.frozen(cls, slots=False)


class Part(Plain):
    """Anything that is registered under a name and configured by settings."""

    name: ClassVar[str]

    def __attrs_post_init__(self) -> None:
        for field, annotation in self.fields():
            value = getattr(self, field.name)
            if isinstance(value, PerStage) and not field.metadata.get("staged"):
                raise SettingError(f"{self.name}: `{field.name}` takes one value for all stages.")
            for one in _each(value):
                _check(f"{self.name}: `{field.name}`", one, annotation, field.metadata)

    @classmethod
    @cache
    def fields(cls) -> "list[tuple[attrs.Attribute[Any], Any]]":
        """Each setting with its annotation."""
        hints = get_type_hints(cls)
        return [(field, hints[field.name]) for field in getattr(cls, "__attrs_attrs__", ())]

    @classmethod
    def configured(cls, settings: Mapping[str, Any]) -> Self:
        """The constructor, with errors for users who type settings by name."""
        known = {field.name: field for field, _ in cls.fields()}
        for key in settings:
            if key not in known:
                raise SettingError(f"{cls.name} has no setting {key!r}. {suggest(key, known)}")
        for key, field in known.items():
            if field.default is attrs.NOTHING and key not in settings:
                raise SettingError(f"{cls.name} needs the setting {key!r}.")
        return cls(**settings)

    @property
    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field, _ in self.fields()}

    def replace(self, **settings: Any) -> Self:
        return self.configured(self.settings | settings) if settings else self

    def at_stage(self, stage: str) -> Self:
        """This part with every per-stage setting, nested ones too, fixed at one stage's value."""
        changes = {}
        for field, _ in self.fields():
            value = chosen = getattr(self, field.name)
            if isinstance(value, PerStage):
                chosen = dict(value.values).get(stage, field.default)
                if chosen is attrs.NOTHING:
                    raise SettingError(f"{self.name}: give `{field.name}` a value for {stage!r}.")
            if isinstance(chosen, Part):
                chosen = chosen.at_stage(stage)
            if chosen is not value:
                changes[field.name] = chosen
        return self.replace(**changes)

    def check_stages(self, stages: Iterable[str]) -> None:
        """Refuse a per-stage setting that names no stage of the study."""
        stages = list(stages)
        for key, value in self.settings.items():
            for stage, _ in value.values if isinstance(value, PerStage) else ():
                if stage not in stages:
                    hint = suggest(stage, stages)
                    raise SettingError(f"`{key}` names {stage!r}, which is not a stage. {hint}")
            for one in _each(value):
                if isinstance(one, Part):
                    one.check_stages(stages)


def type_name(annotation: Any) -> str:
    """An annotation in words, for errors and the settings reference."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin in (Union, UnionType):
        return " or ".join(map(type_name, arguments))
    if origin is tuple:
        return f"a list, each {type_name(arguments[0])}"
    words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return words.get(annotation, "None" if annotation is NoneType else annotation.__name__)


def _each(value: Any) -> Iterator[Any]:
    yield from (one for _, one in value.values) if isinstance(value, PerStage) else [value]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple | range) else value


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        return True
    if origin is Literal:
        return any(type(value) is type(choice) and value == choice for choice in arguments)
    if origin in (Union, UnionType):
        return any(_fits(value, choice) for choice in arguments)
    if origin is tuple and arguments[-1] is Ellipsis:
        return isinstance(value, tuple) and all(_fits(item, arguments[0]) for item in value)
    if annotation in (int, float):
        kind = Integral if annotation is int else Real
        return isinstance(value, kind) and not isinstance(value, bool)
    return isinstance(value, origin or annotation)


def _check(where: str, value: Any, annotation: Any, limits: Mapping[str, Any]) -> None:
    if not _fits(value, annotation):
        raise SettingError(f"{where} is {type_name(annotation)}, not {value!r}.")
    low, high = limits.get("minimum"), limits.get("maximum")
    for number in value if isinstance(value, tuple) else [value]:
        if isinstance(number, Real):
            if low is not None and not number >= low:
                raise SettingError(f"{where} is at least {low:g}, not {number}.")
            if high is not None and not number <= high:
                raise SettingError(f"{where} is at most {high:g}, not {number}.")
