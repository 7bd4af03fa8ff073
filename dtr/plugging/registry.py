"""Finding parts by name, among installed plugins and those registered at run time."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from inspect import isabstract
from typing import Any

import attrs
import pluggy

from dtr.errors import PluginError, SettingError, suggest
from dtr.interfaces.evaluation import Evaluator, Metric
from dtr.interfaces.method import Method
from dtr.interfaces.models import ContrastEstimator, OutcomeModel, PropensityModel
from dtr.interfaces.rule import RuleLearner
from dtr.interfaces.scenario import Scenario
from dtr.interfaces.settings import Part
from dtr.plugging import hookspecs

KINDS: dict[str, type[Part]] = {
    "method": Method,
    "rule learner": RuleLearner,
    "propensity model": PropensityModel,
    "outcome model": OutcomeModel,
    "contrast estimator": ContrastEstimator,
    "evaluator": Evaluator,
    "metric": Metric,
    "scenario": Scenario,
}


@attrs.frozen
class Entry:
    kind: str
    part: type[Part]
    plugin: str


class Registry:
    """Every registered part, and why any installed plugin could not be loaded."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], Entry] = {}
        self.broken: dict[str, str] = {}

    def load_installed(self) -> None:
        # Bundled plugins go first, so that a clash is charged to the newcomer.
        points = entry_points(group="dtr")
        for point in sorted(
            points, key=lambda p: (getattr(p.dist, "name", "") != "dtrkit", p.name)
        ):
            try:
                self.register(point.load())
            except Exception as error:
                self.broken[point.value] = f"{type(error).__name__}: {error}"

    def register(self, plugin: Any) -> None:
        """Add all of a plugin's parts, or none of them."""
        entries = dict(self.entries)
        for entry in _entries(plugin):
            key = entry.kind, entry.part.name
            held = entries.get(key)
            # A notebook cell that is run again defines a new class with the old one's name.
            if held is not None and _path(held.part) != _path(entry.part):
                raise PluginError(
                    f"The {entry.kind} name {entry.part.name!r} is taken by {_path(held.part)}. "
                    f"Give {_path(entry.part)} another `name`."
                )
            entries[key] = entry
        self.entries = entries

    def names(self, kind: str) -> list[str]:
        return sorted(name for held, name in self.entries if held == kind)

    def lookup(self, kind: str, name: str) -> type[Part]:
        if (kind, name) not in self.entries:
            broken = "".join(
                f" Plugin {p} failed to load ({why})." for p, why in self.broken.items()
            )
            hint = suggest(name, self.names(kind))
            raise SettingError(f"There is no {kind} {name!r}. {hint}{broken}")
        return self.entries[kind, name].part


@cache
def registry() -> Registry:
    """The process's registry, loaded on first use."""
    loaded = Registry()
    loaded.load_installed()
    return loaded


def register(plugin: Any) -> None:
    """Register a part's class, or a module or object that implements hooks."""
    registry().register(plugin)


def resolve(kind: str, spec: Any, /, **settings: Any) -> Any:
    """A configured part, from one, its name, or a mapping of `name` and settings."""
    if isinstance(spec, Mapping) and "name" in spec:
        spec, settings = spec["name"], {k: v for k, v in spec.items() if k != "name"} | settings
    if isinstance(spec, str):
        spec = registry().lookup(kind, spec)
    if isinstance(spec, type) and issubclass(spec, KINDS[kind]):
        return spec.configured(settings)
    if isinstance(spec, KINDS[kind]):
        return spec.replace(**settings)
    raise SettingError(f"{spec!r} is not a {kind}. {suggest(spec, registry().names(kind))}")


def _path(part: type) -> str:
    return f"{part.__module__}.{part.__qualname__}"


def _entries(plugin: Any) -> list[Entry]:
    if isinstance(plugin, type) and issubclass(plugin, Part):
        offered = [(kind, plugin) for kind, base in KINDS.items() if issubclass(plugin, base)]
    else:
        manager = pluggy.PluginManager("dtr")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(plugin() if isinstance(plugin, type) else plugin)
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(f"{error}. The hooks are listed in docs/plugins.md.") from None
        hooks = {kind: getattr(manager.hook, f"dtr_{kind.replace(' ', '_')}s") for kind in KINDS}
        offered = [(kind, part) for kind in KINDS for parts in hooks[kind]() for part in parts]
    if not offered:
        raise PluginError(f"{plugin!r} offers no parts. Mark its hooks with @dtr.extend.hookimpl.")
    for kind, part in offered:
        if not (isinstance(part, type) and issubclass(part, KINDS[kind])) or isabstract(part):
            raise PluginError(f"{part!r} is not a complete subclass of {KINDS[kind].__name__}.")
        if not isinstance(getattr(part, "name", None), str):
            raise PluginError(f"{_path(part)} has no `name` to be registered under.")
    source = getattr(plugin, "__name__", type(plugin).__name__)
    return [Entry(kind, part, source) for kind, part in offered]
