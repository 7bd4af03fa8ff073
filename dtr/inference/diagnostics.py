"""`check`: whether a study, and a policy on it, can bear an analysis."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import OverlapError
from dtr.inference import design_checks
from dtr.inference.design_checks import Rows
from dtr.inference.validation import decisions_of
from dtr.interfaces.method import Method
from dtr.interfaces.policy import Policy
from dtr.learning.entry import learn, require_study
from dtr.nuisance.cross_fitting import Nuisance
from dtr.nuisance.settings import NuisanceSettings
from dtr.numerics.arrays import Floats, pick
from dtr.plain import plain
from dtr.scoring.following import effective_size, inverse_weights, unreliability
from dtr.scoring.recursion import walk_back

FLOW, COUNTS, PROBABILITIES = "Patient flow", "Treatments by history", "Declared probabilities"
OVERLAP, BALANCE, FIT, FOLLOWERS = "Overlap", "Covariate balance", "Out-of-fold fit", "Followers"


@plain
class Check(Displayed):
    """Diagnostic tables by title. `warnings` are what needs attention; `notes`, the assumptions.

    propensities: each stage's out-of-fold probabilities, patients × options.
    """

    tables: Mapping[str, pd.DataFrame]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    propensities: tuple[Floats, ...]


def check(
    study: Study, policy: Policy | Method | str | None = None, *, seed: int = 0, **settings: Any
) -> Check:
    """Diagnose a study and, if given, its support for a policy. `settings` choose the models."""
    require_study(study)
    models = NuisanceSettings.configured(settings)
    nuisance = Nuisance(study, models, seed, study.folds(max(models.folds, 2), seed))
    stages, warnings = list(enumerate(study.decisions)), []
    rows = {
        FLOW: list(design_checks.flow(study)),
        COUNTS: [row for k, _ in stages for row in design_checks.counts(study, k)],
        PROBABILITIES: [
            row for _, d in stages for row in design_checks.probability_tests(study, d)
        ],
        OVERLAP: [
            row for k, d in stages for row in design_checks.overlap(d, nuisance.raw_propensities(k))
        ],
        BALANCE: [
            row for k, d in stages for row in design_checks.balance(d, nuisance.propensities(k))
        ],
        FIT: list(_fit(nuisance)),
    }
    try:
        study.require_overlap()
        if policy is not None:
            given = policy if isinstance(policy, Policy) else learn(study, policy)
            weights = inverse_weights(nuisance, decisions_of(given, study))
            rows[FOLLOWERS] = list(_followers(nuisance, weights))
            warnings += unreliability(study.weights * weights[-1][None], len(study))
    except OverlapError as error:
        warnings.append(str(error))
    tables = {
        title: pd.DataFrame(table).set_index("stage") for title, table in rows.items() if table
    }
    propensities = tuple(nuisance.raw_propensities(k) for k, _ in stages)
    return Check(
        tables,
        (*warnings, *_warnings(study, rows)),
        (*study.notes, *nuisance.notes()),
        propensities,
    )


def _fit(nuisance: Nuisance) -> Rows:
    """The share of squared error that each model removes, against a model with no history."""
    study, explained = nuisance.study, {}

    def share(observed: Floats, predicted: Floats, baseline: Floats, weights: Floats) -> float:
        error, idle = (float((weights @ (observed - p) ** 2).sum()) for p in (predicted, baseline))
        return 1 - error / idle if idle else 0.0

    def step(k: int, value: Floats, target: Floats) -> tuple[Floats, Floats]:
        data = study.decisions[k]
        fitted = pick(nuisance.outcomes(k, target), data.received)
        explained[k] = share(
            target, fitted, np.asarray(np.average(target, weights=data.weights)), data.weights
        )
        return value, target

    walk_back(nuisance, step)
    for k, data in enumerate(study.decisions):
        yield {
            "stage": data.name,
            "model": "outcome",
            "patients": len(data),
            "explained": explained[k],
        }
        if data.known is None:
            got = np.eye(data.n_options)[data.received]
            idle = got.mean(axis=0) * data.open
            fit = share(
                got,
                nuisance.raw_propensities(k),
                idle / idle.sum(axis=1, keepdims=True),
                data.weights,
            )
            yield {
                "stage": data.name,
                "model": "propensity",
                "patients": len(data),
                "explained": fit,
            }
    for k, points in enumerate(study.checkpoints):
        for point in (point for point in points if point.duration is None):
            stayed, name = point.stayed.astype(np.float64), [*study.schema.names, "(end)"][k]
            fit = share(
                stayed, nuisance.staying(k, point), np.asarray(stayed.mean()), point.data.weights
            )
            yield {"stage": name, "model": "dropout", "patients": len(point.data), "explained": fit}


def _followers(nuisance: Nuisance, path: list[Floats]) -> Rows:
    study = nuisance.study
    for name, weights in zip([*study.schema.names, "(end)"], path, strict=True):
        yield {
            "stage": name,
            "followers": int((weights > 0).sum()),
            "effective_size": effective_size(study.weights * weights),
            "largest_weight": float(weights.max()),
            "clipped": int((nuisance.clipped & (weights > 0)).sum()),
        }


def _warnings(study: Study, rows: Mapping[str, list[dict[str, Any]]]) -> Iterator[str]:
    for row in rows[PROBABILITIES]:
        if row["p"] < 0.01 / len(rows[PROBABILITIES]):
            yield (
                f"At {row['stage']} the data contradict the declared probabilities: the test that "
                f"{row['hypothesis']} gives p = {row['p']:.1g}. Correct them, or leave them to "
                "be estimated."
            )
    for schema in study.schema.stages:
        for exclusion in schema.exclusions:
            if exclusion.sharp and exclusion.group.conditions:
                yield (
                    f"At {schema.name}, patients for whom {exclusion.group.text(schema.columns)} "
                    f"practically never received {schema.treatment.labels[exclusion.option]}. "
                    "If that is by design, set `options_by`."
                )
    for row in rows[OVERLAP]:
        if row["rare"]:
            yield "At {stage}, {rare:,} patients had hardly any chance of {option}.".format(**row)
    for data in study.decisions:
        # Under randomisation, and in small studies, some imbalance is chance.
        limit = max(0.1, 3.5 * np.sqrt(2 * data.n_options / len(data)))
        names = [
            r["covariate"]
            for r in rows[BALANCE]
            if r["stage"] == data.name and r["weighted"] > limit
        ]
        if names:
            yield f"At {data.name}, weighting leaves these unbalanced: {', '.join(names)}."
    for row in rows[FIT]:
        if row["explained"] < -0.1:
            yield (
                f"At {row['stage']} the {row['model']} model predicts worse than a constant. "
                "Try a simpler one."
            )
