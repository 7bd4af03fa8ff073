import attrs
import numpy as np
import pandas as pd
import pytest

import dtr
from dtr.extend import resolve

METHODS = ["bowl", "iowl", "sowl"]


def mean_value(scenario, n, method, **settings):
    scenario = resolve("scenario", scenario)
    studies = [scenario.draw(n, seed) for seed in range(4)]
    return np.mean([scenario.value(dtr.learn(study, method, **settings)) for study in studies])


@pytest.mark.parametrize(("method", "published"), [("bowl", 3.10), ("iowl", 3.05), ("sowl", 3.21)])
def test_defaults_reach_the_published_value(method, published):
    assert mean_value("two-stage-2", 400, method) > published


def test_the_weightings_rank_as_published():
    original, modified, residual = (
        mean_value("three-stage", 800, "bowl", weighting=weighting)
        for weighting in ("original", "modified", "residual")
    )
    assert original < modified < residual


@pytest.mark.parametrize("weighting", ["original", "modified"])
def test_the_classification_data_are_the_published_weights(weighting):
    rng, n = np.random.default_rng(0), 300
    frame = pd.DataFrame({"x": rng.normal(size=n), "r": rng.normal(size=n)})
    frame["a1"], frame["a2"] = 1 * (rng.random(n) < 0.5), 1 * (rng.random(n) < 0.75)
    frame["y"] = np.where(frame["a2"] == 1, 3, -3) + rng.normal(size=n)
    stages = [
        dtr.Stage("a1", ["x"], probabilities="equal", reward="r"),
        dtr.Stage("a2", probabilities={0: 0.25, 1: 0.75}, tailoring=[]),
    ]
    policy = dtr.learn(dtr.Study(frame, stages, "y", better="higher"), "bowl", weighting=weighting)
    first, second = policy.problems
    followed, total = frame["a2"] == 1, frame["r"] + frame["y"]
    shift = weighting == "original"
    chance = np.where(followed, 0.75, 0.25)
    assert second.scores.sum(axis=1) == pytest.approx(
        (frame["y"] - shift * frame["y"].min()) / chance
    )
    assert first.scores.sum(axis=1) == pytest.approx(2 * (total - shift * total.min())[followed])
    assert f"Stage 'a1': {followed.sum()} of 300 patients remain" in " ".join(policy.notes)


def test_patients_who_skip_a_stage_remain_and_are_not_reweighted():
    study = resolve("scenario", "cd4").draw(400, 0)
    stages = [attrs.evolve(stage, probabilities="equal") for stage in study.stages]
    first = dtr.learn(study.replace(stages=stages), "bowl").problems[0]
    skipped = len(study) - len(study.decisions[1])
    lightest = first.weights.min()
    assert np.isclose(first.weights, lightest).sum() == skipped
    assert first.weights.max() == pytest.approx(2 * lightest)


def test_iowl_tailors_a_later_rule_to_those_who_reach_it():
    # No linear rule suits both first options, and only option 1 is ever worth giving.
    rng, n = np.random.default_rng(0), 1500
    x, a1, a2 = rng.normal(size=n), rng.choice([-1, 1], n), rng.choice([-1, 1], n)
    y = 4 * a1 + np.where(a1 == 1, 1, -2) * x * a2 + rng.normal(size=n)
    frame = pd.DataFrame({"x": x, "a1": a1, "a2": a2, "y": y})
    stages = [dtr.Stage("a1", ["x"], probabilities="equal"), dtr.Stage("a2", probabilities="equal")]
    study, reached = dtr.Study(frame, stages, "y", better="higher"), frame.assign(a1=1)
    right = [
        (dtr.learn(study, method).recommend(reached, "a2") == np.sign(x)).mean()
        for method in ("bowl", "iowl")
    ]
    assert right[0] < 0.7
    assert right[1] > 0.9


def test_a_stage_that_nobody_reaches_is_reported():
    rng, names = np.random.default_rng(0), [f"a{k}" for k in range(8)]
    frame = pd.DataFrame(rng.integers(2, size=(60, 8)), columns=names).assign(y=rng.normal(size=60))
    stages = [dtr.Stage(name, probabilities="equal") for name in names]
    policy = dtr.learn(dtr.Study(frame, stages, "y", better="higher"), "bowl")
    assert "Stage 'a0': fewer than 5 of 60 patients remain" in " ".join(policy.notes)


@pytest.mark.parametrize("method", METHODS)
def test_the_gaussian_kernel_finds_a_ring(method, tmp_path):
    rng, n = np.random.default_rng(0), 400
    frame = pd.DataFrame(rng.normal(size=(n, 2)), columns=["u", "v"]).assign(
        a=rng.choice([-1, 1], n)
    )
    best = np.sign(1.4 - frame["u"] ** 2 - frame["v"] ** 2)
    frame["y"] = best * frame["a"] + rng.normal(size=n)
    study = dtr.Study(frame, [dtr.Stage("a", ["u", "v"])], "y", better="higher")
    dtr.save(dtr.learn(study, method, kernel="gaussian"), tmp_path / "policy.dtr")
    assert (dtr.load(tmp_path / "policy.dtr").recommend(frame) == best).mean() > 0.85


@pytest.mark.parametrize("method", METHODS)
def test_many_options_of_which_some_are_closed(method):
    rng, n = np.random.default_rng(0), 1500
    x, frail = rng.uniform(-1.5, 1.5, n), rng.random(n) < 0.3
    given = np.where(frail, rng.integers(2, size=n), rng.integers(3, size=n))
    best = np.minimum(np.digitize(x, [-0.5, 0.5]), 2 - frail)
    y = np.choose(given, [-2 * x - 1, 0, 2 * x - 1]) + rng.normal(0, 0.5, n)
    frame = pd.DataFrame({"x": x, "frail": frail, "a": given, "y": y})
    stage = dtr.Stage("a", ["x", "frail"], options_by="frail", probabilities="equal")
    recommended = dtr.learn(dtr.Study(frame, [stage], "y", better="higher"), method).recommend(
        frame
    )
    assert (recommended[frail] < 2).all()
    assert (recommended == best).mean() > 0.85


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        *((method, {}) for method in METHODS),
        ("bowl", {"weighting": "original", "kernel": "gaussian"}),
        ("sowl", {"surrogate": "hinge"}),
    ],
)
def test_units_and_shifts_change_nothing(method, settings):
    scenario = resolve("scenario", "three-stage")
    frame = scenario.table(150, 3)

    def learnt(frame):
        policy = dtr.learn(scenario.describe(frame), method, **settings)
        return [policy.recommend(frame, stage).tolist() for stage in ("a1", "a2", "a3")]

    assert learnt(frame.assign(y=frame["y"] / 70 - 1000, x2=frame["x2"] * 1.8 + 32)) == learnt(
        frame
    )


def test_residuals_rescue_the_hinge_surrogate():
    original, residual = (
        mean_value("two-stage-2", 200, "sowl", surrogate="hinge", weighting=weighting)
        for weighting in ("original", "residual")
    )
    assert original < 2 and residual > 2.8


def test_sowl_says_when_the_hinge_decides_nothing():
    study = resolve("scenario", "three-stage").draw(300, 0)
    policy = dtr.learn(study, "sowl", surrogate="hinge", weighting="original")
    assert "largest at f = 0" in policy.notes[-1]


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("bowl", {"weighting": "original", "outcome_model": "forest"}),
        ("sowl", {"weighting": "original", "outcome_model": "linear"}),
        ("sowl", {"lambdas": []}),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(method, settings):
    with pytest.raises(dtr.SettingError):
        dtr.method(method, **settings)
