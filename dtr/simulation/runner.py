"""The Monte Carlo runner."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from dtr import parallel
from dtr.data.study import Study
from dtr.errors import SettingError
from dtr.interfaces.evaluation import Metric
from dtr.interfaces.method import Method
from dtr.interfaces.models import PropensityModel
from dtr.interfaces.policy import Policy
from dtr.interfaces.scenario import Scenario, check_count
from dtr.nuisance.cross_fitting import completers
from dtr.plain import plain
from dtr.plugging.registry import registry, resolve
from dtr.simulation.journal import Journal, Record
from dtr.simulation.result import Simulation

Contender = Method | Policy | Callable[[Study], Policy]
TEST_PATIENTS = 2_000


def simulate(
    scenario: Any,
    methods: Any,
    *,
    n: int = 200,
    replications: int = 100,
    seed: int = 0,
    workers: int | None = None,
    out: str | PathLike[str] | None = None,
) -> Simulation:
    """Draw studies of `n` patients, fit every method to each, and take each policy's true value.

    scenario: one, or its name.
    methods: one, a list, or a mapping from a label to each. Each is a method, its name, a policy,
        or a function from a study to a policy.
    out: a file that receives each replication as it finishes. The same call resumes from it, and
        so does a call for more replications.

    Registered metrics that apply are measured on 2,000 new patients in each replication.
    """
    for name, number, least in (("n", n, 2), ("replications", replications, 1), ("seed", seed, 0)):
        check_count(name, number, least)
    plan = Plan.of(resolve("scenario", scenario), _contenders(methods), int(n), int(seed))
    journal = Journal(out, plan.identity)
    _check_resumable(plan, journal, workers)
    pending = [r for r in range(replications) if r not in journal.finished]
    for position, records in parallel.as_finished(plan.replicate, pending, "Simulating", workers):
        journal.add(pending[position], records)
    metrics = tuple(metric.name for metric in plan.metrics)
    numbers = ["value", *metrics, "seconds"]
    table = pd.DataFrame(
        [
            {"replication": r} | record
            for r in range(replications)
            for record in journal.finished[r]
        ],
        columns=["replication", "method", *numbers, "error"],
    ).astype(dict.fromkeys(numbers, float))
    return Simulation(plan.scenario, n, replications, seed, plan.optimum, metrics, table)


@plain
class Plan:
    """All that a worker needs, with every name already resolved."""

    scenario: Scenario
    contenders: dict[str, Contender]
    n: int
    seed: int
    optimum: float | None
    metrics: tuple[Metric, ...]
    propensity_model: PropensityModel

    @classmethod
    def of(cls, scenario: Scenario, contenders: dict[str, Contender], n: int, seed: int) -> "Plan":
        sample = scenario.draw(TEST_PATIENTS)
        for contender in contenders.values():
            if isinstance(contender, Method):
                contender.check_stages(sample.schema.names)
        knows_best = scenario.best_options(sample) is not None
        metrics = tuple(
            metric
            for metric in (resolve("metric", name) for name in registry().names("metric"))
            if metric.applies(sample) and (knows_best or not metric.needs_optimum)
        )
        linear = resolve("propensity model", "linear")
        return cls(scenario, contenders, n, seed, scenario.optimum, metrics, linear)

    @property
    def identity(self) -> dict[str, Any]:
        def text(thing: object) -> str:
            return re.sub(r" at 0x\w+", "", repr(thing))

        return {
            "scenario": text(self.scenario),
            "methods": [[label, text(contender)] for label, contender in self.contenders.items()],
            "n": self.n,
            "seed": self.seed,
            "metrics": [metric.name for metric in self.metrics],
        }

    def replicate(self, replication: int) -> list[Record]:
        """A record for each contender. A replication depends only on its number and the seed."""
        seeds = np.random.SeedSequence([self.seed, replication]).generate_state(2).tolist()
        try:
            study, measure = self.scenario.draw(self.n, seeds[0]), self._measurer(seeds[1])
        except Exception as error:
            return [_failure(label, error) for label in self.contenders]
        records = []
        for label, contender in self.contenders.items():
            try:
                start = time.thread_time()
                policy = _learn(contender, study)
                seconds = time.thread_time() - start
                if not np.isfinite(value := float(self.scenario.value(policy))):
                    raise SettingError(f"The scenario gives this policy the value {value}.")
                found = {"method": label, "value": value, "seconds": seconds}
                records.append(found | measure(policy))
            except Exception as error:
                records.append(_failure(label, error))
        return records

    def _measurer(self, seed: int) -> Callable[[Policy], dict[str, float]]:
        if not self.metrics:
            return lambda policy: {}
        test = completers(self.scenario.draw(TEST_PATIENTS, seed))
        best = self.scenario.best_options(test)
        propensities = [
            self.propensity_model.fit(data).predict(data.features, data.open)
            if data.known is None
            else data.known
            for data in test.decisions
        ]

        def measure(policy: Policy) -> dict[str, float]:
            chosen = [policy.decide(test, k) for k in range(len(test.decisions))]
            return {
                m.name: float(m.measure(test, chosen, propensities, best)) for m in self.metrics
            }

        return measure


def _learn(contender: Contender, study: Study) -> Policy:
    if isinstance(contender, Policy):
        return contender
    return contender.fit(study) if isinstance(contender, Method) else contender(study)


def _failure(label: str, error: Exception) -> Record:
    return {"method": label, "error": f"{type(error).__name__}: {error}"}


def _check_resumable(plan: Plan, journal: Journal, workers: int | None) -> None:
    """Repeat one finished replication: no name shows that a function or a version has changed."""
    if not journal.finished:
        return
    finished = journal.finished
    number = min(finished, key=lambda r: sum("error" in record for record in finished[r]))
    [again] = parallel.run(plan.replicate, [number], "Resuming", workers)
    for old, new in zip(finished[number], again, strict=True):
        if not np.isclose(old.get("value", np.nan), new.get("value", np.nan), equal_nan=True):
            raise journal.refusal(
                f"holds another simulation: {old['method']} no longer gives the result recorded "
                f"for replication {number}"
            )


def _contenders(methods: Any) -> dict[str, Contender]:
    def contender(spec: Any) -> Contender:
        stated = isinstance(spec, Policy) or (callable(spec) and not isinstance(spec, type))
        found: Contender = spec if stated else resolve("method", spec)
        return found

    if isinstance(methods, Mapping):
        named = {str(label): contender(spec) for label, spec in methods.items()}
    else:
        named = {}
        several = isinstance(methods, Iterable) and not isinstance(methods, str)
        for one in map(contender, methods if several else [methods]):
            label = one.name if isinstance(one, Method) else getattr(one, "__name__", repr(one))
            if label in named:
                raise SettingError(f"Two methods are called {label!r}. Map a label to each.")
            named[label] = one
    if not named:
        raise SettingError("Name at least one method to simulate.")
    return named
