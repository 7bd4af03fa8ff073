"""A user's own family of regimes, searched by differential evolution."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from dtr import SettingError
from dtr.extend import (
    Bools,
    Column,
    Features,
    Floats,
    Ints,
    Outline,
    Rule,
    StageData,
    first_open,
    listing,
    plain,
    suggest,
)
from dtr_value_search.values import Values

RuleFunction: TypeAlias = Callable[[Mapping[str, Any], Mapping[str, Any]], Any]


class Parametrised:
    """A function for each stage, and the range of each parameter that they share.

    A function gets the history, one array a column, and the parameters, one column vector each. It
    returns options that broadcast to candidates × patients, which numpy's operations do unaided.

    >>> def start(history, parameters):
    ...     return np.where(history["cd4"] < parameters["cut"], "treat", "wait")
    >>> Parametrised({"a1": start}, {"cut": (100, 600)})
    Parametrised(a1; cut)
    """

    def __init__(
        self, rules: Mapping[str, RuleFunction], bounds: Mapping[str, tuple[float, float]]
    ) -> None:
        if not (isinstance(rules, Mapping) and all(map(callable, rules.values()))):
            raise SettingError("`rules` maps each stage to a function of (history, parameters).")
        if not (isinstance(bounds, Mapping) and bounds and all(map(_is_range, bounds.values()))):
            raise SettingError(
                f'`bounds` gives each parameter a finite range, as {{"b": (0, 1)}}, not {bounds!r}.'
            )
        self.rules, self.bounds = dict(rules), dict(bounds)

    def __repr__(self) -> str:
        return f"Parametrised({', '.join(self.rules)}; {', '.join(self.bounds)})"


def _is_range(pair: Any) -> bool:
    numbers = isinstance(pair, list | tuple) and all(isinstance(end, Real) for end in pair)
    return numbers and len(pair) == 2 and -np.inf < pair[0] < pair[1] < np.inf


class _History(Mapping[str, Any]):
    """Columns in the user's own labels. It notes which ones are read."""

    def __init__(self, features: Features) -> None:
        self.features, self.read = features, dict[int, Any]()
        self.positions = {name: j for j, name in enumerate(features.names)}

    def __getitem__(self, name: str) -> Any:
        j = self.positions[name]
        if j not in self.read:
            cells, levels = self.features.values[:, j].copy(), self.features.columns[j].levels
            if levels is not None:
                blank = np.nan if all(isinstance(level, Real) for level in levels) else None
                cells = np.array([*levels, blank])[np.nan_to_num(cells, nan=-1).astype(np.intp)]
            self.read[j] = cells
        return self.read[j]

    def __iter__(self) -> Iterator[str]:
        return iter(self.positions)

    def __len__(self) -> int:
        return len(self.positions)


@plain
class FunctionRule(Rule):
    """A user's function at fixed parameters. It holds code, so it cannot be saved.

    Where the function names a closed option, the first open one of `fallback` is given.
    """

    function: RuleFunction
    treatment: Column
    fallback: tuple[int, ...]
    parameters: dict[str, float]
    columns: tuple[int, ...]

    @property
    def n_options(self) -> int:
        return len(self.fallback)

    @property
    def uses(self) -> tuple[int, ...]:
        return self.columns

    def choose(self, features: Features, open: Bools) -> Ints:
        parameters = {name: np.array([[value]]) for name, value in self.parameters.items()}
        chosen: Ints = self.decisions(_History(features), open, parameters)[0]
        return chosen

    def decisions(self, history: _History, open: Bools, parameters: Mapping[str, Floats]) -> Ints:
        """Candidates × patients."""
        shape = max(map(len, parameters.values())), len(open)
        where = f"The function for {self.treatment.name!r}"
        try:
            named = np.broadcast_to(self.function(history, parameters), shape)
        except KeyError as error:
            raise SettingError(
                f"{where} asked for {error}. It has the columns {listing(history)} and the "
                f"parameters {listing(parameters)}."
            ) from error
        except ValueError as error:
            raise SettingError(
                f"{where} failed ({error}). Columns are arrays and parameters are column vectors, "
                "so write it with numpy's operations, such as np.where."
            ) from error
        chosen, known = (
            np.tile(first_open(self.fallback, open), (shape[0], 1)),
            np.zeros(shape, bool),
        )
        for option, label in enumerate(self.treatment.labels):
            given = named == label
            known |= given
            chosen[given & open[:, option]] = option
        if not known.all():
            [label] = named[~known][:1].tolist()
            hint = suggest(label, self.treatment.labels)
            raise SettingError(f"{where} gave {label!r}, which is not an option there. {hint}")
        return chosen

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        lines = [f"{name} = {value!r}" for name, value in self.parameters.items()]
        options = ", ".join(map(treatment.show, self.fallback))
        lines.append(f"if its option is not open, give the first open one of: {options}")
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return Outline(f"the function {name}", tuple(map(Outline, lines)))


def search_parametrised(
    values: Values, regime: Parametrised, population: int, generations: int, seed: int
) -> list[Rule]:
    from scipy.optimize import Bounds, differential_evolution

    stages = [gains.data for gains in values.stages]
    if set(regime.rules) != {data.name for data in stages}:
        raise SettingError(
            f"The regime has functions for {listing(regime.rules)}, but the stages are "
            f"{listing(data.name for data in stages)}. Give one for each."
        )
    histories = [_History(data.rule_features) for data in stages]

    def rule(data: StageData, history: _History, parameters: dict[str, float]) -> FunctionRule:
        common = np.argsort(-np.bincount(data.received, minlength=data.n_options), kind="stable")
        fallback, read = tuple(common.tolist()), tuple(sorted(history.read))
        return FunctionRule(regime.rules[data.name], data.treatment, fallback, parameters, read)

    drafts = [(rule(d, h, {}), h, d.supported) for d, h in zip(stages, histories, strict=True)]

    def loss(candidates: Floats, /) -> Any:
        merits = []
        for block in values.blocks(candidates.shape[1], len(stages)):
            parameters = dict(zip(regime.bounds, candidates[:, block, None], strict=True))
            merits.append(values.merit([r.decisions(h, open, parameters) for r, h, open in drafts]))
        return -np.concatenate(merits).round(12)

    found = differential_evolution(
        loss,
        Bounds(*np.array(list(regime.bounds.values()), np.float64).T),
        maxiter=generations,
        popsize=-(-population // len(regime.bounds)),
        tol=0,
        polish=False,
        updating="deferred",
        vectorized=True,
        seed=seed,
    )
    best = dict(zip(regime.bounds, found.x.tolist(), strict=True))
    return [rule(data, history, best) for data, history in zip(stages, histories, strict=True)]
