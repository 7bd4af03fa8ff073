"""study.toml: its keys, checked before any data are read."""

import inspect
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from dtr.data import long
from dtr.data.stage import Stage, Survival
from dtr.data.study import Study
from dtr.errors import DataError, SettingError, suggest
from dtr.files.layout import Layout
from dtr.files.tables import FilePath, existing, naming
from dtr.interfaces.evaluation import Evaluator
from dtr.interfaces.method import Method
from dtr.plugging.registry import resolve

_STUDY = [key for key in inspect.signature(Study).parameters if key not in ("frame", "stages")]
_LAYOUT = list(attrs.fields_dict(Layout))
_PLACES = {
    "at the top, above every [table]": [
        "data",
        *_STUDY,
        *_LAYOUT,
        "stages",
        "long",
        "methods",
        "evaluator",
    ],
    "under [[stages]]": list(attrs.fields_dict(Stage)),
    "under [long]": long.KEYS,
    "under [outcome]": list(attrs.fields_dict(Survival)),
}
_TOP, _STAGE, _LONG, _OUTCOME = _PLACES
_ONE_COLUMN = ("id", "visit", "sampling_weights", "cluster", "reward")


@attrs.frozen
class StudyFile:
    """What a study file says.

    description: the arguments of `Study` or, if `long`, of `Study.from_long`.
    """

    data: Path
    layout: Layout
    description: dict[str, Any]
    long: bool

    @classmethod
    def read(cls, path: FilePath) -> "StudyFile":
        keys = _parse(path)
        with naming(path):
            _check_keys(keys, _TOP, ["data"])
            if not isinstance(keys["data"], str) or not keys["data"] or "://" in keys["data"]:
                raise SettingError(f'`data` is a local path, as "trial.csv", not {keys["data"]!r}.')
            layout = Layout(**{key: keys[key] for key in _LAYOUT if key in keys})
            return cls(Path(path).parent / keys["data"], layout, _description(keys), "long" in keys)


@attrs.frozen
class Analysis:
    """The methods that a study file configures, by label and in its order, and its evaluator."""

    methods: dict[str, Method]
    evaluator: Evaluator | None


def read_analysis(path: FilePath) -> Analysis:
    """A study file's `[methods.LABEL]` and `[evaluator]` tables, as configured parts."""
    keys = _parse(path)
    with naming(path):
        _check_keys(keys, _TOP, [])
        tables = keys.get("methods", {})
        if isinstance(tables, list) and all(isinstance(name, str) for name in tables):
            tables = {name: {} for name in tables}
        if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
            raise SettingError(
                "`methods` is a list of names, or a table for each, as [methods.c-learning]."
            )
        methods = {label: _part("method", label, table) for label, table in tables.items()}
        evaluator = keys.get("evaluator")
        if isinstance(evaluator, dict):
            return Analysis(methods, _part("evaluator", "dr", evaluator))
        return Analysis(methods, None if evaluator is None else resolve("evaluator", evaluator))


def _part(kind: str, name: str, table: dict[str, Any]) -> Any:
    settings = dict(table)
    name = settings.pop(kind, settings.pop("name", name))
    try:
        return resolve(kind, name, **settings)
    except SettingError as error:
        homes = [_home(key) for key in settings if f"no setting {key!r}" in str(error)]
        raise SettingError(" ".join([str(error), *filter(None, homes)])) from None


def _parse(path: FilePath) -> dict[str, Any]:
    file = existing(path)
    with naming(path):
        try:
            return tomllib.loads(file.read_bytes().decode("utf-8-sig"))
        except UnicodeError:
            raise DataError("A study file is UTF-8 text. Save it with that encoding.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise SettingError(
                f'This is not valid TOML: {error}. Lines read key = "text", with straight quotes '
                "and plain spaces, and with / in paths. `dtr init DATA` writes a study file."
            ) from None


def _description(keys: Mapping[str, Any]) -> dict[str, Any]:
    description = {key: keys[key] for key in _STUDY if key in keys}
    if ("long" in keys) == ("stages" in keys):
        raise SettingError(
            "Describe the decisions in one way: a [[stages]] table for each, or one [long] table "
            "for data with one row a visit."
        )
    if "long" in keys:
        _check_keys(keys["long"], _LONG, [])
        for key in description.keys() & keys["long"].keys():
            raise SettingError(f"`{key}` is given both at the top and under [long]. Keep one.")
        description |= keys["long"]
        _check_keys(description, _LONG, ["id", "visit", "treatment"])
        if description.get("window") == "all":
            description["window"] = None
    else:
        if not isinstance(keys["stages"], list):
            raise SettingError("Start each stage with [[stages]], in double brackets.")
        for stage in keys["stages"]:
            _check_keys(stage, _STAGE, ["treatment"])
        description["stages"] = [Stage(**stage) for stage in keys["stages"]]
    if isinstance(description.get("outcome"), dict):
        _check_keys(description["outcome"], _OUTCOME, ["time", "event", "horizon"])
        description["outcome"] = Survival(**description["outcome"])
    for key in _ONE_COLUMN:
        if not isinstance(description.get(key, ""), str):
            raise SettingError(f"`{key}` is one column name in quotes, not {description[key]!r}.")
    return description


def _check_keys(table: Any, place: str, required: Iterable[str]) -> None:
    if not isinstance(table, dict):
        raise SettingError(f"Expected keys and values {place}, not {table!r}.")
    for key in table:
        if key not in _PLACES[place]:
            hint = _home(key) or suggest(key, _PLACES[place])
            raise SettingError(f"There is no key {key!r} {place}. {hint}")
    for key in required:
        if key not in table:
            raise SettingError(f"The key {key!r} is needed {place}. Add it.")


def _home(key: str) -> str:
    """In TOML a key belongs to the last table above it, so keys are easily misplaced."""
    place = next((place for place, keys in _PLACES.items() if key in keys), None)
    return f"Move {key!r} to its place, {place}." if place else ""
