import numpy as np
import pandas as pd
import pytest

import dtr
from dtr import FixedPolicy, Stage, Study
from dtr.extend import completers
from dtr.testing.studies import one_stage, patients, two_stages


def test_nobody_lost_means_weights_of_one():
    study = two_stages(patients(200))
    assert completers(study) is study
    frame = patients(400)
    frame.loc[frame.z > 1.2, "y"] = np.nan
    study = two_stages(frame)
    assert [len(points) for points in study.checkpoints] == [0, 0, 1]
    with pytest.raises(dtr.DataError, match="completers"):
        study.total  # noqa: B018


def test_losses_of_every_kind_are_weighted_by_what_preceded_them():
    """Those who leave early have nothing later recorded, and that blank must not explain it."""
    rng, n = np.random.default_rng(0), 40_000
    frame = pd.DataFrame(
        {name: rng.integers(2, size=n).astype(float) for name in ("x", "a1", "r", "m", "a2")}
    )
    frame["y"] = frame.x + frame.r + frame.m + frame.a2 + rng.normal(0, 0.3, n)
    for cause, blanked in (
        ("a2", ["y"]),
        ("m", ["a2", "y"]),
        ("r", ["m", "a2", "y"]),
        ("x", ["r", "m", "a2", "y"]),
    ):
        frame.loc[(frame[cause] == 1) & (rng.random(n) < 0.4), blanked] = np.nan
    stages = [
        Stage("a1", ["x"], probabilities="equal", reward="r"),
        Stage("a2", ["m"], probabilities="equal"),
    ]
    study = Study(frame, stages, "y", better="higher")
    assert [len(points) for points in study.checkpoints] == [0, 3, 1]
    weighted = completers(study)
    assert np.average(weighted.total, weights=weighted.weights) == pytest.approx(2.5, abs=0.04)
    for evaluator in ("dr", "ipw", "regression", "tmle"):
        estimate = dtr.evaluate(study, FixedPolicy({"a1": 0, "a2": 1}), evaluator)
        assert abs(estimate.value - 3) < 3.5 * estimate.se < 0.15


@pytest.mark.parametrize("wrong", [{"dropout_model": "1"}, {"outcome_model": "~ 1"}])
def test_augmentation_survives_one_wrong_model(wrong):
    frame, rng = patients(8000), np.random.default_rng(3)
    frame["y"] = 2 * frame.w + rng.normal(size=8000)
    frame.loc[rng.random(8000) > 1 / (1 + np.exp(-1 - frame.w)), "y"] = np.nan
    estimate = dtr.evaluate(two_stages(frame), FixedPolicy({"a1": "a", "a2": "up"}), **wrong)
    assert abs(estimate.value) < 3 * estimate.se < frame.y.mean()


def test_a_blank_treatment_is_a_loss_only_if_the_outcome_is_blank_too():
    frame = patients(200)
    rows = frame.index[frame.responded == 0][:3]
    frame.loc[rows, "a2"] = None
    with pytest.raises(dtr.DataError, match=f"3 rows .*{rows[0]}.*eligible"):
        two_stages(frame)
    frame.loc[rows, "y"] = np.nan
    flow = dtr.check(two_stages(frame)).tables["Patient flow"].loc["a2"]
    assert (flow["lost"], flow["not eligible"]) == (3, frame.responded.sum())


def test_an_arm_that_was_wholly_lost_has_no_value():
    frame = patients(400)
    arm = frame.a1.iloc[0]
    study = one_stage(frame.assign(y1=frame.y1.mask(frame.a1 == arm)))
    for analyse in (dtr.learn, dtr.evaluate):
        with pytest.raises(dtr.OverlapError, match=f"nobody for whom a1 is {arm} was followed"):
            analyse(study, "q-learning")
    assert "No one can stand for them" in dtr.check(study).warnings[0]


def test_a_small_group_that_was_wholly_lost_is_named():
    frame = patients(400)
    study = one_stage(frame.assign(y1=frame.y1.mask(frame.z > 1.5)))
    notes = dtr.learn(study, "q-learning").notes
    assert any("for whom z > 1.5" in note and "extrapolated" in note for note in notes)


def test_an_arm_whose_follow_up_ends_before_the_horizon_is_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(2, size=600), "death": rng.exponential(5, 600)})
    frame["time"] = np.minimum(frame.death, np.where(frame.a == 1, 2, 6))
    frame["event"] = frame.time == frame.death

    def value(horizon):
        study = Study(frame, [Stage("a")], dtr.Survival("time", "event", horizon), better="higher")
        return dtr.evaluate(study, FixedPolicy({"a": 1}))

    assert value(2).value == pytest.approx(5 * (1 - np.exp(-2 / 5)), abs=0.1)
    with pytest.raises(dtr.OverlapError, match="shorten the horizon"):
        value(4)


@pytest.mark.parametrize(("column", "code"), [("x", 999), ("z", -99), ("y1", 9999)])
def test_a_missing_code_left_among_measurements_is_named(column, code):
    frame = patients(200)
    frame.loc[:2, column] = code
    assert one_stage(frame).notes[0].startswith(f"{column} is {code} for 3 patients")
    assert not one_stage(patients(200).assign(**{column: np.linspace(0, code, 200)})).notes
