"""A methods paragraph, each sentence of which follows from the analysis that was run."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version

from dtr.data.stage import Survival
from dtr.data.study import Study
from dtr.inference.comparison import BEST_FIXED, OBSERVED, Comparison
from dtr.interfaces.evaluation import Evaluator
from dtr.interfaces.method import LearntPolicy
from dtr.report.words import counted, evaluator_name, joined, settings_text


def paragraph(study: Study, result: Comparison, evaluator: Evaluator, seed: int) -> str:
    software = f"The software was dtr {version('dtrkit')}, with seed {seed}."
    sentences = *_design(study), *_policies(result), *_inference(study, result, evaluator), software
    return " ".join(sentences)


def _design(study: Study) -> Iterator[str]:
    stages = (
        f"{data.name} ({data.n_options} options, {counted(len(data), 'patient')})"
        for data in study.decisions
    )
    yield (
        f"We analysed {counted(len(study), 'patient')} at "
        f"{counted(len(study.decisions), 'decision')}: {joined(stages)}."
    )
    yield f"The outcome was {study.schema.outcome}, of which {study.better} values are better."
    if known := [data.name for data in study.decisions if data.known is not None]:
        yield f"Treatment probabilities at {joined(known)} were taken as declared."
    if unknown := [data.name for data in study.decisions if data.known is None]:
        yield (
            f"Treatment at {joined(unknown)} was assumed to depend only on the recorded history "
            "(no unmeasured confounding)."
        )
    if study.has_dropout:
        loss = "Censoring" if isinstance(study.outcome, Survival) else "Loss to follow-up"
        yield f"{loss} was assumed to depend only on what was recorded before it."
    if study.sampling_weights is not None:
        yield f"Patients were weighted by {study.sampling_weights}."


def _policies(result: Comparison) -> Iterator[str]:
    """Each estimand says how its row was kept apart from the patients who scored it."""
    refitted: dict[str, dict[str, str]] = {}
    given = []
    for name, estimate in result.estimates.items():
        policy = result.policies.get(name)
        _, found, scheme = estimate.estimand.rpartition("when refitted by ")
        if found and isinstance(policy, LearntPolicy):
            refitted.setdefault(scheme, {})[name] = settings_text(policy.method)
        elif name not in (BEST_FIXED, OBSERVED):
            given.append(name)
    for scheme, methods in refitted.items():
        yield (
            f"Regimes were learnt by {_listed(methods)}; settings that are not stated were the "
            f"defaults. Each method, with its tuning, was refitted by {scheme} and scored on "
            "patients who had not taught it, so its value is the mean over the refitted regimes."
        )
    if given:
        yield f"These policies were scored as given: {joined(given)}."
    if result.errors:
        yield f"No value could be estimated for {joined(result.errors)}."


def _listed(methods: Mapping[str, str]) -> str:
    return joined(
        text if text.startswith(name) else f"{text} as {name!r}" for name, text in methods.items()
    )


def _inference(study: Study, result: Comparison, evaluator: Evaluator) -> Iterator[str]:
    changed = settings_text(evaluator).removeprefix(evaluator.name)
    clusters = f", allowing for clustering by {study.cluster}" if study.cluster else ""
    yield (
        f"Values came from the {evaluator_name(evaluator.name)} estimator{changed}, with 95% "
        f"intervals from influence values{clusters}."
    )
    baselines = "observed care"
    if BEST_FIXED in result.estimates:
        baselines += ", and from the best fixed regime as picked on the same training sets,"
    yield (
        f"Differences from {baselines} were paired, and their intervals hold simultaneously over "
        "the policies compared."
    )
