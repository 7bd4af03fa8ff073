import numpy as np
import pytest
from scipy import stats

import dtr
from dtr.extend import resolve
from dtr.testing.studies import one_stage, patients, two_stages


def test_a_sound_trial_raises_no_warning_and_its_counts_are_right():
    frame = patients(500, 1)
    result = dtr.check(two_stages(frame), dtr.FixedPolicy({"a1": "a", "a2": "up"}))
    assert result.warnings == ()
    counts = result.tables["Treatments by history"].loc["a2"]
    assert counts.patients.tolist() == frame.groupby(["a1", "a2"]).size().tolist()
    followers = (frame.a1 == "a") & (frame.a2 != "down")
    assert result.tables["Followers"].followers["(end)"] == followers.sum()
    p = result.tables["Declared probabilities"].p.iloc[0]
    assert p == pytest.approx(stats.chisquare(frame.a1.value_counts()).pvalue)


def test_wrong_probabilities_are_caught():
    frame = patients(500)
    skewed = dtr.check(one_stage(frame, probabilities={"a": 0.7, "b": 0.3}))
    assert "the counts match" in skewed.warnings[0]
    chosen = frame.assign(a1=np.where(frame.x + 2 * frame.w > 0, "a", "b"))
    assert "the history has no influence" in dtr.check(one_stage(chosen)).warnings[0]


def test_weighting_restores_balance():
    result = dtr.check(resolve("scenario", "cd4").draw(4000, 0))
    row = result.tables["Covariate balance"].loc["a1"]
    assert row.unweighted > 0.7 and row.weighted < 0.1
    assert (result.tables["Out-of-fold fit"].explained > 0).all()
    assert any("no unmeasured confounding" in note for note in result.notes)


def test_the_flow_tells_death_from_loss():
    study = resolve("scenario", "survival").draw(600, 0)
    frame, flow = study.frame, dtr.check(study).tables["Patient flow"]
    early = frame.a2.isna()
    expected = [
        (~early).sum(),
        (early & (frame.died == 1)).sum(),
        (early & (frame.died == 0)).sum(),
    ]
    assert flow.loc["a2", ["treated", "died", "lost"]].tolist() == expected
    assert (flow.sum(axis=1) == 600).all()


def test_no_overlap_is_diagnosed_not_raised():
    frame = patients(300)
    result = dtr.check(one_stage(frame.assign(a1=frame.best), probabilities=None))
    assert "do not overlap" in result.warnings[0]
