"""Agreement with other packages' results and with published analyses of real data."""

import json

import numpy as np
import pandas as pd
import pytest

import dtr
from dtr import FixedPolicy, Stage, Study


def reference(shared_data, name):
    return json.loads((shared_data / "reference" / name).read_text())


@pytest.mark.parametrize(
    ("case", "propensity", "contrast"),
    [
        ("aipw_const", "1", "aipw"),
        ("aipw_logit", "parentBMI + month4BMI", "aipw"),
        ("ipw_const", "1", {"name": "ipw", "centred": False}),
    ],
)
def test_contrasts_match_dyntxregime(shared_data, case, propensity, contrast):
    frame = pd.read_csv(shared_data / "reference/bmiData.csv")
    frame["y"] = -100 * (frame.month12BMI - frame.baselineBMI) / frame.baselineBMI
    stage = Stage("A2", ["gender", "race", "parentBMI", "month4BMI"])
    policy = dtr.learn(
        Study(frame, [stage], "y", better="higher"),
        "c-learning",
        outcome_model="A2 * (race + parentBMI + month4BMI)",
        propensity_model=propensity,
        contrast=contrast,
        folds=1,
        clip=0,
    )
    scores = pd.DataFrame(policy.problems[0].scores, columns=policy.problems[0].treatment.labels)
    expected = reference(shared_data, "aipw_contrasts.json")[case]["contrast"]
    np.testing.assert_allclose(scores["MR"] - scores["CD"], expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("regime", ["static_always_1", "threshold_C_gt_0"])
@pytest.mark.parametrize(
    ("key", "evaluator", "settings"),
    [
        ("dr", "dr", {}),
        ("ipw", "ipw", {"normalised": False, "adjusted": False}),
        ("or", "regression", {}),
    ],
)
def test_values_match_polle(shared_data, regime, key, evaluator, settings):
    frame = pd.read_csv(shared_data / "reference/polle_sim_two_stage.csv")
    frame["early"] = frame.U_1 + frame.U_2
    stages = [Stage("A_1", ["B", "L_1", "C_1"], reward="early"), Stage("A_2", ["L_2", "C_2"])]
    rules = {f"A_{k}": lambda h, k=k: (h[f"C_{k}"] > 0).astype(int) for k in (1, 2)}
    estimate = dtr.evaluate(
        Study(frame, stages, "U_3", better="higher"),
        FixedPolicy({"A_1": 1, "A_2": 1} if regime == "static_always_1" else rules),
        evaluator,
        propensity_model=dtr.per_stage({f"A_{k}": f"L_{k} + C_{k}" for k in (1, 2)}),
        outcome_model=dtr.per_stage({f"A_{k}": f"A_{k} * (B + L_{k} + C_{k})" for k in (1, 2)}),
        folds=1,
        clip=0,
        **settings,
    )
    for name, expected in reference(shared_data, "policy_value.json")[regime][key].items():
        assert getattr(estimate, name) == pytest.approx(expected, abs=1e-6)


@pytest.fixture(scope="module")
def ctn(shared_data):
    frame = pd.read_csv(shared_data / "real/ctn0030.csv")
    tests = ["p1_neg", "p1_pos", "p1_missed"]
    stages = [
        Stage("a1", list(frame.columns[1:9]), probabilities="equal"),
        Stage("a2", tests, eligible={"rerandomised": 1}, probabilities="equal"),
    ]
    return Study(frame, stages, "negative_share", better="higher", id="who")


def test_ctn0030_embedded_regimes(ctn):
    values = dtr.embedded_regimes(ctn, "ipw").to_frame()["value"].round(4).to_dict()
    assert values == {
        "a1: EMM; a2: EMM": 0.3328,
        "a1: EMM; a2: SMM": 0.3093,
        "a1: SMM; a2: EMM": 0.3470,
        "a1: SMM; a2: SMM": 0.3637,
    }
    one = dtr.evaluate(ctn, FixedPolicy({"a1": "SMM", "a2": "EMM"}), "ipw")
    assert round(one.value, 4) == 0.3470


def test_ctn0030_shows_no_gain_from_tailoring(ctn):
    comparison = dtr.compare(ctn, ["q-learning", "c-learning"], shuffles=1)
    assert not comparison.errors and not comparison.helps


CONFOUNDERS = (
    "sex + race + C(education) + C(exercise) + C(active) + age + I(age**2) + smokeintensity"
    " + I(smokeintensity**2) + smokeyrs + I(smokeyrs**2) + wt71 + I(wt71**2)"
)


def test_nhefs_matches_hernan_and_robins(shared_data):
    frame = pd.read_csv(shared_data / "real/nhefs.csv").dropna(subset="wt82_71")
    study = Study(frame, [Stage("qsmk", list(frame.columns[2:11]))], "wt82_71", better="lower")

    def arms(evaluator, **model):
        return [dtr.evaluate(study, FixedPolicy({"qsmk": a}), evaluator, **model) for a in (0, 1)]

    untreated, treated = arms("ipw", propensity_model=CONFOUNDERS)
    assert untreated.value == pytest.approx(1.779978, abs=1e-6)
    assert (treated - untreated).value == pytest.approx(3.440535, abs=1e-6)
    assert any("no unmeasured confounding" in note for note in treated.notes)
    untreated, treated = arms(
        "regression", outcome_model=f"{CONFOUNDERS} + qsmk + qsmk:smokeintensity"
    )
    assert [untreated.value, treated.value] == pytest.approx([1.756213, 5.273587], abs=1e-6)


@pytest.mark.parametrize("refusers", ["not eligible", "lost"])
def test_calgb8923_survival_at_a_year(shared_data, refusers):
    frame = pd.read_csv(shared_data / "real/calgb8923_long.csv")
    frame = frame.assign(died=frame.status == 1, A1=frame.A1.where(frame.consent == 1))
    study = Study.from_long(
        frame.assign(wbc=frame.wbc.where(frame.wbc > 0)),
        id="id",
        visit="Count2",
        treatment=["A0", "A1"],
        baseline=["age", "sex", "wbc"],
        eligible={"consent": 1} if refusers == "not eligible" else None,
        time="start",
        probabilities="equal",
        outcome=dtr.Survival("time", "died", 12, "probability"),
        better="higher",
    )
    values = dtr.embedded_regimes(study).to_frame()["value"]
    np.testing.assert_allclose(values, [0.4252, 0.4564, 0.4533, 0.5033], atol=0.043)


@pytest.mark.parametrize("outcome", ["cd420", "cd496", dtr.Survival("days", "cens", 900)])
def test_actg175_finds_zidovudine_alone_worst(shared_data, outcome):
    frame = pd.read_csv(shared_data / "real/actg175.csv")
    baseline = ["age", "wtkg", "karnof", "cd40", "cd80", "preanti", "symptom", "zprior"]
    study = Study(frame, [Stage("arms", baseline, probabilities="equal")], outcome, better="higher")
    table = dtr.embedded_regimes(study).to_frame()
    assert table["value"].idxmin() == "arms: 0" and not table["in_best_set"]["arms: 0"]
    assert (
        dtr.learn(study, "c-learning").counts[0][study.decisions[0].treatment.labels.index(0)] < 200
    )
    if outcome == "cd420":
        means = dtr.embedded_regimes(study, "ipw").to_frame()["value"]
        np.testing.assert_allclose(means, [336.139, 403.172, 372.038, 374.324], atol=1e-3)
