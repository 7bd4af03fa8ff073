import numpy as np
import pandas as pd
import pytest

import dtr
from dtr.testing.studies import one_stage, patients


def exclusions(study):
    return study.schema.stages[0].exclusions


@pytest.mark.parametrize("probabilities", ["equal", None])
def test_randomised_trials_show_no_exclusions(probabilities):
    found = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        frame = (
            pd.DataFrame(rng.normal(size=(150, 21))).add_prefix("x").rename(columns={"x20": "y1"})
        )
        frame.iloc[:, :10] = frame.iloc[:, :10].gt(0.5) * 1.0
        frame["a1"] = rng.integers(2 + seed % 3, size=150)
        found += len(exclusions(one_stage(frame, frame.columns[:20], probabilities=probabilities)))
    assert found == 0


@pytest.mark.parametrize(
    "barred",
    [lambda f: f.z > 1, lambda f: (f.site == "north") & (f.responded == 1), lambda f: f.w.isna()],
)
def test_an_undeclared_contraindication_is_respected(barred):
    frame = patients(1500)
    frame.loc[:99, "w"] = np.nan
    frame.loc[barred(frame), "a1"] = "a"
    frame["y1"] = frame.x / 4 + (frame.a1 == "b")
    study = one_stage(frame, ["x", "z", "w", "site", "responded"])
    policy = dtr.learn(study, "q-learning")
    assert (policy.recommend(frame)[barred(frame)] == "a").all()
    assert "never b where" in str(policy.outline())
    with pytest.raises(dtr.OverlapError, match="practically never"):
        dtr.evaluate(study, dtr.FixedPolicy({"a1": "b"}))
    # Their probability of "a" was 1, not the declared half.
    assert study.decisions[0].known[barred(frame).to_numpy()].max(axis=1).min() == 1


def test_a_protocol_violation_does_not_open_an_option():
    frame = patients(900)
    north = frame.index[frame.site == "north"]
    frame.loc[north, "a1"] = ["b"] + ["a"] * (len(north) - 1)
    [exclusion] = exclusions(one_stage(frame))
    assert (exclusion.receivers, exclusion.patients, exclusion.sharp) == (1, len(north), True)


def test_a_lone_receiver_does_not_open_a_declared_groups_option():
    frame = patients(900)
    north = frame.index[frame.site == "north"]
    frame.loc[north, "a1"] = ["b"] + ["a"] * (len(north) - 1)
    frame["y1"] = 1.0 * (frame.a1 == "b")
    policy = dtr.learn(one_stage(frame, options_by="site"), "q-learning")
    assert (policy.recommend(frame)[north] == "a").all()


def test_treatment_dictated_by_a_band_has_no_overlap():
    frame = patients(600)
    study = one_stage(frame.assign(a1=np.where(frame.x.abs() > 0.7, "a", "b")), probabilities=None)
    with pytest.raises(dtr.OverlapError, match="do not overlap"):
        dtr.learn(study, "q-learning")
