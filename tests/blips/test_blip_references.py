"""The three linear methods against other packages' results and published ones."""

import json

import numpy as np
import pandas as pd
import pytest

import dtr
from dtr.extend import completers

PLAIN = {"earlier": "sandwich", "small_sample": False, "all_terms": True}


@pytest.fixture(scope="module")
def bmi(shared_data):
    frame = pd.read_csv(shared_data / "reference/bmiData.csv")
    frame["y"] = -100 * (frame.month12BMI - frame.baselineBMI) / frame.baselineBMI
    stages = [
        dtr.Stage("A1", ["gender", "race", "parentBMI", "baselineBMI"]),
        dtr.Stage("A2", ["month4BMI"]),
    ]
    return dtr.Study(frame, stages, "y", better="higher")


def staged(first, second):
    return dtr.per_stage({"A1": first, "A2": second})


def test_q_learning_matches_dyntxregime(bmi, shared_data):
    reference = json.loads((shared_data / "reference/q_learning.json").read_text())
    model = staged(
        "gender + race + parentBMI + baselineBMI + A1 + (gender + parentBMI):A1",
        "gender + (race + parentBMI + month4BMI) * A2",
    )
    policy = dtr.learn(bmi, "q-learning", outcome_model=model)
    table = dtr.coefficients(bmi, policy, **PLAIN).to_frame()
    for stage, expected in (("A1", reference["stage1"]), ("A2", reference["stage2"])):
        ours = table.loc[stage, "estimate"].rename(lambda term: term.replace("[MR]", "MR"))
        assert ours.to_dict() == pytest.approx(expected["coef"], abs=1e-6)
        assert policy.recommend(bmi.frame, stage).tolist() == expected["recommended"]
        gains = dtr.gains(bmi, policy, bmi.frame, stage, earlier="sandwich").to_frame()
        contrast = np.diff(expected["Q_CD_MR"]).ravel()
        assert gains.xs("MR", level="option").gain.to_numpy() == pytest.approx(contrast, abs=1e-6)


@pytest.mark.parametrize(("name", "key"), [("dwols", "dwols"), ("a-learning", "gest")])
@pytest.mark.parametrize("data", ["bmi", "twoStageCont"])
def test_blips_and_errors_match_dtrreg(bmi, shared_data, name, key, data):
    reference = json.loads((shared_data / "reference/dwols_g_estimation.json").read_text())
    if data == "bmi":
        study = bmi
        settings = {
            "blip": staged("gender + parentBMI", "parentBMI + month4BMI"),
            "treatment_free": staged(".", "gender + parentBMI + month4BMI"),
            "propensity_model": staged("parentBMI + baselineBMI", "~ month4BMI"),
        }
    else:
        frame = pd.read_csv(shared_data / "reference/twoStageCont.csv")
        stages = [dtr.Stage("A1", ["X1"]), dtr.Stage("A2", ["X2"])]
        study = dtr.Study(frame, stages, "Y", better="higher")
        keys = ("blip", "treatment_free", "propensity_model")
        settings = dict.fromkeys(keys, staged("~ X1", "~ X2"))
    table = dtr.coefficients(study, dtr.method(name, **settings), **PLAIN).to_frame()
    for k in (1, 2):
        expected = reference[data][key][f"stage{k}"]
        ours = table.loc[f"A{k}"].rename(lambda term: term.partition("[")[0])
        assert ours.estimate.to_dict() == pytest.approx(
            expected["psi"] | expected["beta"], abs=1e-6
        )
        assert ours.se[ours.part == "blip"].to_dict() == pytest.approx(expected["se"], abs=1e-6)


def test_nhefs_g_estimation_with_dropout_weights(shared_data):
    factors, numbers = (
        ["education", "exercise", "active"],
        ["age", "smokeintensity", "smokeyrs", "wt71"],
    )
    stage = dtr.Stage("qsmk", ["sex", "race", *factors, *numbers])
    frame = pd.read_csv(shared_data / "real/nhefs.csv")
    study = dtr.Study(frame, [stage], "wt82_71", better="higher", categorical=factors)
    confounders = " + ".join(["sex", "race", *factors, *(f"{x} + I({x}^2)" for x in numbers)])
    method = dtr.method(
        "a-learning",
        blip="smokeintensity",
        treatment_free="1",
        propensity_model=confounders,
        dropout_model=f"qsmk + {confounders}",
    )
    for patients in (study, completers(study, method.dropout_model)):
        estimates = dtr.coefficients(patients, method).to_frame().estimate
        assert estimates.tolist() == pytest.approx([2.859470, 0.030041], abs=1e-5)
