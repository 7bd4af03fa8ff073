"""Methods and policies side by side, against observed care and the best fixed regime."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import DTRError, SettingError, suggest
from dtr.inference.estimate import Estimate, simultaneous
from dtr.inference.evaluation import Plan
from dtr.inference.regimes import BestFixed, Regime
from dtr.inference.validation import Candidate, Scored
from dtr.interfaces.evaluation import Evaluator
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.policy import Policy
from dtr.nuisance.cross_fitting import Nuisance
from dtr.parallel import one_thread
from dtr.plain import plain
from dtr.plugging.registry import registry, resolve

OBSERVED, BEST_FIXED = "observed care", "best fixed regime"
_HINDSIGHT = "best fixed regime in hindsight"


@plain
class Comparison(Displayed):
    """Estimates by name; `comparison["q-learning"] - comparison["c-learning"]` is paired.

    names: the rows in order, the two baselines last.
    policies: each method's policy, learnt from all the patients, and the best fixed regime.
    errors: why a row has no estimate.
    helps: the rows that beat the best fixed regime, allowing for how many were tried.
    """

    names: tuple[str, ...]
    estimates: Mapping[str, Estimate]
    policies: Mapping[str, Policy]
    errors: Mapping[str, str]
    metrics: Mapping[str, Mapping[str, float]]
    helps: tuple[str, ...]
    outcome: str
    better: str
    patients: int
    evaluator: str
    notes: tuple[str, ...]

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.estimates:
            raise SettingError(
                self.errors.get(name) or f"No row is called {name!r}. {suggest(name, self.names)}"
            )
        return self.estimates[name]

    @cached_property
    def verdict(self) -> str:
        if BEST_FIXED not in self.estimates or not differences(self.estimates, BEST_FIXED):
            return "No verdict on tailoring: there is nothing to set against a fixed regime."
        if self.helps:
            *others, last = self.helps
            winners = f"{', '.join(others)} and {last} beat" if others else f"{last} beats"
            return (
                f"Tailoring helps: {winners} the best fixed regime, allowing for the number of "
                "policies compared."
            )
        return (
            "No clear gain from tailoring: no policy was shown to beat the best fixed regime. "
            "A gain inside the intervals is not ruled out."
        )

    def to_frame(self) -> pd.DataFrame:
        """A row a policy, with its paired differences from each baseline.

        The `joint` intervals of the differences from one baseline hold all at once.
        """
        rows: dict[str, dict[str, Any]] = {name: {} for name in self.names}
        for name, estimate in self.estimates.items():
            rows[name] |= estimate.row()
        for prefix, baseline in (("vs_observed", OBSERVED), ("vs_fixed", BEST_FIXED)):
            gaps = differences(self.estimates, baseline)
            for name, joint in simultaneous(gaps).items():
                keys = (f"{prefix}{end}" for end in _ENDINGS)
                rows[name] |= zip(keys, (*gaps[name].row().values(), *joint), strict=True)
        for name, row in rows.items():
            row |= {**self.metrics.get(name, {}), "error": self.errors.get(name)}
            row["reliable"] = name in self.estimates and self.estimates[name].reliable
        gains = [f"vs_{baseline}{end}" for baseline in ("observed", "fixed") for end in _ENDINGS]
        metrics = dict.fromkeys(metric for row in self.metrics.values() for metric in row)
        columns = ["value", "se", "low", "high", *gains, *metrics, "reliable", "error"]
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="policy"), columns)


_ENDINGS = ("", "_se", "_low", "_high", "_joint_low", "_joint_high")


def differences(estimates: Mapping[str, Estimate], baseline: str) -> dict[str, Estimate]:
    if baseline not in estimates:
        return {}
    rows = [name for name in estimates if name not in (OBSERVED, baseline, _HINDSIGHT)]
    return {name: estimates[name] - estimates[baseline] for name in rows}


def compare(
    study: Study,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    evaluator: Evaluator | str = "dr",
    *,
    seed: int = 0,
    workers: int | None = None,
    **settings: Any,
) -> Comparison:
    """Score methods, their names, or policies on the same splits. The default is a quick set.

    `settings` go to the evaluator and to `Validation`, as in `evaluate`.
    """
    plan, rest = Plan.of(study, evaluator, seed, workers, settings)
    plan.evaluator.replace(**rest)
    given = _named(methods)
    subjects: dict[str, Candidate | Method] = {
        name: plan.subject(one) for name, one in given.items()
    }
    policies, errors, notes = _final_policies(study, subjects), {}, list(study.notes)
    with one_thread():
        nuisance = plan.nuisance()
        observed = plan.summarise(plan.observed(nuisance), f"{study.quantity} as treated")
        try:
            best = subjects[BEST_FIXED] = BestFixed.of(nuisance)
            subjects[_HINDSIGHT] = policies[BEST_FIXED] = best(
                study, np.ones(len(study), dtype=bool)
            )
            notes += best.notes
        except DTRError as error:
            errors[BEST_FIXED] = str(error)
    errors |= {name: _message(p) for name, p in policies.items() if isinstance(p, Exception)}
    results, estimands = plan.score_together({n: s for n, s in subjects.items() if n not in errors})
    estimates, metrics = {}, {}
    for name, result in results.items():
        try:
            if isinstance(result, Exception):
                raise result
            estimates[name] = plan.summarise(result[0], estimands[name])
            metrics[name] = _metrics(nuisance, result[0])
        except Exception as error:
            errors[name] = _message(error)
    estimates[OBSERVED] = observed
    final = {name: policy for name, policy in policies.items() if isinstance(policy, Policy)}
    helps = _beating_fixed(study, estimates, final)
    for table in (estimates, metrics, errors):
        table.pop(_HINDSIGHT, None)
    notes += [
        f"{n}: {note}" for n, e in estimates.items() for note in e.notes if note not in study.notes
    ]
    notes += [f"{n}: {note}" for n in given for note in plan.caveats(given[n], subjects[n])]
    names = (*given, BEST_FIXED, OBSERVED)
    outcome, evaluator = study.schema.outcome, plan.evaluator.name
    return Comparison(
        names,
        estimates,
        final,
        errors,
        metrics,
        helps,
        outcome,
        study.better,
        len(study),
        evaluator,
        tuple(notes),
    )


def quick_methods() -> list[str]:
    """The methods that are compared when none is named."""
    parts = (registry().lookup("method", name) for name in registry().names("method"))
    return [part.name for part in parts if getattr(part, "quick", False)]


def _named(methods: Any) -> dict[str, Any]:
    if methods is None:
        methods = quick_methods()
    if isinstance(methods, str | Method | Policy):
        methods = [methods]
    pairs = methods.items() if isinstance(methods, Mapping) else ((_label(m), m) for m in methods)
    named: dict[str, Any] = {}
    for label, method in pairs:
        name, copies = str(label), 1
        while name in (*named, OBSERVED, BEST_FIXED, _HINDSIGHT):
            copies += 1
            name = f"{label} ({copies})"
        named[name] = method
    return named


def _label(method: Any) -> str:
    if isinstance(method, LearntPolicy):
        return f"{method.method.name} policy"
    return str(method) if isinstance(method, Policy) else str(resolve("method", method).name)


def _final_policies(study: Study, subjects: Mapping[str, Any]) -> dict[str, Policy | Exception]:
    policies: dict[str, Policy | Exception] = {}
    for name, subject in subjects.items():
        try:
            with one_thread():
                policies[name] = subject.fit(study) if isinstance(subject, Method) else subject
        except Exception as error:
            policies[name] = error
    return policies


def _message(error: Exception) -> str:
    return str(error) if isinstance(error, DTRError) else f"{type(error).__name__}: {error}"


def _metrics(nuisance: Nuisance, scored: Scored) -> dict[str, float]:
    """Registered metrics of the held-out decisions. They assume that nobody was lost."""
    study, measured = nuisance.study, {}
    for name in () if study.has_dropout else registry().names("metric"):
        metric = resolve("metric", name)
        if not metric.needs_optimum and metric.applies(study):
            chances = [nuisance.propensities(k) for k in range(len(study.decisions))]
            rounds = zip(*scored.decisions, strict=True)
            measured[name] = float(
                np.mean([metric.measure(study, d, chances, None) for d in rounds])
            )
    return measured


def _beating_fixed(
    study: Study, estimates: Mapping[str, Estimate], policies: Mapping[str, Policy]
) -> tuple[str, ...]:
    """The policies that tailor and clearly beat the best fixed regime.

    They must also beat the regime that is best in hindsight, so that an unlucky pick of regime on
    small training sets does not pass for a gain from tailoring.
    """
    if BEST_FIXED not in estimates or _HINDSIGHT not in estimates:
        return ()
    names = [n for n in estimates if n in policies and n != BEST_FIXED]
    for baseline in (BEST_FIXED, _HINDSIGHT):
        rivals = {n: gap for n, gap in differences(estimates, baseline).items() if n != BEST_FIXED}
        joint = simultaneous(rivals)
        names = [n for n in names if min(study.sign * end for end in joint[n]) > 0]
    return tuple(name for name in names if _tailors(policies[name], study))


def _tailors(policy: Policy, study: Study) -> bool:
    stages = range(len(study.decisions))
    return not isinstance(policy, Regime) and any(
        np.ptp(policy.decide(study, k)) > 0 for k in stages
    )
