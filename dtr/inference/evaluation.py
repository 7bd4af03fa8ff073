"""The value of one policy."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from dtr.data.study import Study
from dtr.errors import OverlapError, SettingError
from dtr.inference.estimate import Estimate, Influence
from dtr.inference.validation import Candidate, Scored, Validation, decisions_of, narrowed, validate
from dtr.interfaces.evaluation import Contributions, Evaluator
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.policy import FixedPolicy, Policy
from dtr.learning.entry import require_study
from dtr.nuisance.cross_fitting import Nuisance, clipping_note
from dtr.nuisance.settings import NuisanceSettings
from dtr.numerics.arrays import Bools
from dtr.parallel import one_thread
from dtr.plugging.registry import resolve
from dtr.scoring.following import few_events, following_size, unreliability
from dtr.scoring.recursion import walk_back


def evaluate(
    study: Study,
    policy: Policy | Method | str,
    evaluator: Evaluator | str = "dr",
    *,
    seed: int = 0,
    workers: int | None = None,
    **settings: Any,
) -> Estimate:
    """The mean outcome if everyone followed a policy, with its standard error and 95% interval.

    A method, or a policy that these patients taught, is refitted by sequential validation; the
    result's `estimand` says so. `settings` go to the evaluator (`outcome_model`, `folds`, ...), to
    `Validation` (`validation`, `blocks`, `shuffles`) and, failing those, to the method.
    """
    plan, rest = Plan.of(study, evaluator, seed, workers, settings)
    subject = plan.subject(policy, rest)
    scored, estimand = plan.score(subject)
    estimate = plan.summarise(scored[0], estimand)
    return attrs.evolve(estimate, notes=estimate.notes + plan.caveats(policy, subject))


@attrs.frozen
class Refit:
    """A method as a learner."""

    method: Method

    def __call__(self, study: Study, train: Bools) -> Policy:
        return self.method.fit(study.take(train))


@attrs.frozen
class Plan:
    """How policies are to be scored on a study. Every analysis goes through one."""

    study: Study
    evaluator: Evaluator
    validation: Validation
    seed: int
    workers: int | None

    @classmethod
    def of(
        cls,
        study: Study,
        evaluator: Any,
        seed: int,
        workers: int | None,
        settings: Mapping[str, Any],
    ) -> tuple[Self, dict[str, Any]]:
        """The plan, and the settings that it has no use for."""
        require_study(study)
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise SettingError(f"`seed` is a whole number from 0 up, not {seed!r}.")
        rest = dict(settings)
        parts: list[Any] = []
        for part in (resolve("evaluator", evaluator), Validation()):
            parts.append(part.replace(**{k: rest.pop(k) for k in part.settings if k in rest}))
        study.require_overlap()
        return cls(study, parts[0], parts[1], seed, workers), rest

    def subject(self, policy: Any, settings: Mapping[str, Any] | None = None) -> Policy | Method:
        """What is really scored: the policy itself, or the method to refit."""
        scheme = self.validation.validation
        if isinstance(policy, Mapping) and set(policy) <= set(self.study.schema.names):
            raise SettingError(f"To state a regime, write dtr.FixedPolicy({policy!r}).")
        if not isinstance(policy, Policy):
            if scheme == "held-out":
                raise SettingError(
                    "Held-out validation scores a policy. Learn it from another study first."
                )
            seeded = {"seed": self.seed} if isinstance(policy, str) else {}
            method: Method = resolve("method", policy, **seeded, **(settings or {}))
            return method
        self.evaluator.replace(**(settings or {}))
        if not isinstance(policy, LearntPolicy):
            return policy
        rows = policy.fingerprints.recognise(self.study.frame)
        if scheme == "held-out" and rows == "taught":
            raise SettingError(
                "This study is not held out: it holds patients who taught the policy. Remove them, "
                "or drop `validation` so that the method is refitted."
            )
        return (
            policy
            if scheme == "held-out" or (scheme == "auto" and rows == "new")
            else policy.method
        )

    def caveats(self, policy: object, subject: object) -> tuple[str, ...]:
        """Why the refits that stand in for a policy may not resemble it."""
        if not isinstance(policy, LearntPolicy) or subject is policy:
            return ()
        if policy.schema.question != self.study.schema.question:
            return (
                "The policy was learnt for another outcome or from other columns, and its method "
                "was refitted for this study's. This is the value of the refits, which may differ "
                "from the policy; to score the policy itself, use patients who did not teach it.",
            )
        return ()

    def score(
        self, subject: Policy | Method, views: Sequence[Study] = ()
    ) -> tuple[list[Scored], str]:
        """One subject's contributions in each view of the study, and their estimand."""
        if isinstance(subject, Method):
            results, estimands = self.score_together({"it": subject}, views)
            if isinstance(result := results["it"], Exception):
                raise result
            return result, estimands["it"]
        with one_thread():
            decisions = decisions_of(subject, self.study)
            scored = [
                Scored.once(
                    self.evaluator.prepare(view, self.seed), narrowed(decisions, self.study, view)
                )
                for view in views or [self.study]
            ]
        return scored, self.estimand(subject)

    def score_together(
        self, subjects: Mapping[str, Candidate | Method], views: Sequence[Study] = ()
    ) -> tuple[dict[str, list[Scored] | Exception], dict[str, str]]:
        """Several subjects on the same splits; a failure is returned in its subject's place."""
        splits = self.validation.splits(self.study, self.seed)
        candidates = {n: Refit(s) if isinstance(s, Method) else s for n, s in subjects.items()}
        sequential = self.validation.validation != "cross-fit"
        results = validate(
            self.study,
            candidates,
            self.evaluator,
            splits,
            sequential,
            self.seed,
            self.workers,
            views,
        )
        scheme = self.validation.describe(splits)
        return results, {name: self.estimand(subject, scheme) for name, subject in subjects.items()}

    def estimand(self, subject: object, scheme: str = "") -> str:
        outcome = self.study.quantity
        if isinstance(subject, LearntPolicy):
            return f"{outcome} under the learnt policy, on held-out patients"
        if isinstance(subject, FixedPolicy):
            return f"{outcome} under the fixed policy ({subject})"
        if isinstance(subject, Policy):
            return f"{outcome} under the fixed policy"
        name = getattr(subject, "name", "the method")
        return f"{outcome} under the policies that {name} learns when refitted by {scheme}"

    def summarise(self, scored: Scored, estimand: str, within: Bools | None = None) -> Estimate:
        """The estimate from rounds × patients contributions, or from a subgroup's."""
        study, parts = self.study, scored.contributions
        weights = study.weights if within is None else study.weights * within
        mass = parts.mass * weights
        totals = mass.sum(axis=1, keepdims=True)
        if not totals.all():
            raise OverlapError(
                "No patient followed the policy to the end, so weighting cannot estimate its "
                "value. Use fewer stages."
            )
        means = (mass * parts.values).sum(axis=1, keepdims=True) / totals
        influence = study.sign * (mass * (parts.values - means) + parts.correction) / totals
        followed = parts.weights * weights
        followers, size = following_size(followed)
        clipped, notes = int((parts.clipped & (weights > 0)).any(axis=0).sum()), list(study.notes)
        if clipped:
            notes.append(clipping_note(clipped))
        doubts = unreliability(followed, int((weights > 0).sum())) or few_events(study, followed)
        notes += [*doubts, *scored.notes]
        return Estimate.of(
            study.sign * float(means.mean()),
            attrs.evolve(Influence.of(study, influence), inflation=scored.inflation),
            estimand,
            notes=tuple(notes),
            reliable=not doubts,
            followers=followers,
            effective_size=size,
            clipped=clipped,
        )

    def nuisance(self) -> Nuisance:
        """Cross-fitted models, as the evaluator sets them if it does."""
        settings = (
            self.evaluator if isinstance(self.evaluator, NuisanceSettings) else NuisanceSettings()
        )
        folds = self.study.folds(settings.folds, self.seed) if settings.folds > 1 else None
        return Nuisance(self.study, settings, self.seed, folds)

    def observed(self, nuisance: Nuisance) -> Scored:
        """The care that patients really got, had none been lost."""
        values = walk_back(nuisance, lambda k, value, target: (value, target))[0][None]
        ones = np.ones(values.shape)
        followed, clipped = ones * ~np.isnan(self.study.final), nuisance.clipped[None].copy()
        return Scored(Contributions(values, ones, 0 * ones, followed, clipped))
