"""Diagnostics of the design: patient flow, counts, declared probabilities, overlap and balance."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from dtr.data.assembly import FATES
from dtr.data.encoding import Encoder
from dtr.data.stage_data import StageData
from dtr.data.study import Study
from dtr.data.support import rarity
from dtr.numerics.arrays import Floats
from dtr.numerics.linear import solve_symmetric

Rows: TypeAlias = Iterator[dict[str, Any]]


def flow(study: Study) -> Rows:
    """Every patient's standing at each decision, and at the end. Losses and deaths accumulate."""
    shown = len(FATES) if len(study.times) else 3
    for name, fates in zip(study.schema.names, study.fates, strict=True):
        counts = np.bincount(fates, minlength=len(FATES)).tolist()
        yield {
            "stage": name,
            **dict(zip(FATES[:shown], counts[:shown], strict=True)),
            "outcome known": 0,
        }
    lost = int(np.isnan(study.final).sum())
    yield {
        "stage": "(end)",
        **dict.fromkeys(FATES[:shown], 0),
        "lost": lost,
        "outcome known": len(study) - lost,
    }


def counts(study: Study, k: int) -> Rows:
    """Patients by option, within each previous treatment and `options_by` group."""
    data, schema = study.decisions[k], study.schema.stages[k]
    previous = np.full(len(study), np.nan)
    if k:
        previous[study.decisions[k - 1].rows] = study.decisions[k - 1].received
    earlier, before = study.decisions[k - 1].treatment, previous[data.rows]
    for value in [*earlier.order, np.nan]:
        for menu in schema.menus:
            inside = (np.isnan(before) if np.isnan(value) else before == value) & menu.group.holds(
                data.features
            )
            parts = [f"{earlier.name} is {earlier.show(value)}"] * (k > 0) + [
                menu.group.text(schema.columns)
            ]
            history = (
                " and ".join(dict.fromkeys(filter(None, " and ".join(parts).split(" and "))))
                or "everyone"
            )
            for j in data.treatment.order if inside.any() else ():
                if j in menu.options:
                    patients = int((data.received[inside] == j).sum())
                    yield {
                        "stage": data.name,
                        "history": history,
                        "option": data.treatment.labels[j],
                        "patients": patients,
                    }


def probability_tests(study: Study, data: StageData) -> Rows:
    """Score tests of the declared probabilities: overall, and as a function of the history."""
    from scipy.special import chdtrc

    if data.known is None:
        return
    surprise = np.eye(data.n_options)[data.received] - data.known
    matrix = Encoder.fit(data.features).matrix(data.features)
    tests = {"the counts match": np.ones((len(data), 1)), "the history has no influence": matrix}
    for claim, terms in tests.items():
        if not 0 < terms.shape[1] * data.n_options < min(len(data), 1000):
            continue
        scores = (surprise[:, :, None] * terms[:, None, :]).reshape(len(data), -1)
        if study.clusters is not None:
            # Whole clusters may have been randomised together.
            sums = np.zeros((study.clusters.max() + 1, scores.shape[1]))
            np.add.at(sums, study.clusters[data.rows], scores)
            scores = sums
        products, total = scores.T @ scores, scores.sum(axis=0)
        freedom = int(np.linalg.matrix_rank(products, rtol=1e-10, hermitian=True))
        statistic = float(total @ solve_symmetric(products, total))
        p = float(chdtrc(freedom, statistic)) if freedom else 1.0
        yield {
            "stage": data.name,
            "hypothesis": claim,
            "chi_square": statistic,
            "df": freedom,
            "p": p,
        }


def overlap(data: StageData, propensities: Floats) -> Rows:
    for j in data.treatment.order:
        if len(chances := propensities[data.open[:, j], j]):
            yield {
                "stage": data.name,
                "option": data.treatment.labels[j],
                "received": int((data.received == j).sum()),
                "expected": float(chances.sum()),
                **dict(
                    zip(
                        ("smallest", "median", "largest"),
                        np.quantile(chances, [0, 0.5, 1]),
                        strict=True,
                    )
                ),
                "rare": int((chances < rarity(data.n_options)).sum()),
            }


def balance(data: StageData, propensities: Floats) -> Rows:
    """The largest standardised difference between options, before and after weighting.

    Each option's patients are set against all those to whom it was open.
    """
    encoder = Encoder.fit(data.features, data.weights)
    matrix = encoder.matrix(data.features)
    spread = np.sqrt(np.average(matrix**2, axis=0, weights=data.weights))
    got = np.eye(data.n_options)[data.received]
    seen = got.any(axis=0)

    def means(mass: Floats) -> Floats:
        mass = mass[:, seen] * data.weights[:, None]
        averages: Floats = mass.T @ matrix / mass.sum(axis=0)[:, None]
        return averages

    everyone = means(data.open.astype(np.float64))
    before, after = (
        np.ptp(np.subtract(means(m), everyone), axis=0) / spread for m in (got, got / propensities)
    )
    for term, raw, weighted in zip(encoder.terms, before, after, strict=True):
        name = (
            term.name(data.features.columns).removeprefix("(").removesuffix(")")
            if term.kind != "number"
            else term.name(data.features.columns)
        )
        yield {"stage": data.name, "covariate": name, "unweighted": raw, "weighted": weighted}
