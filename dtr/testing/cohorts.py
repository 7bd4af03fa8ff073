"""Checks on dropout, survival, weights and clusters. In each, the naive answer is the wrong one."""

import numpy as np

import dtr
from dtr.interfaces.method import Method
from dtr.testing.studies import expect, expect_mostly, patients, two_stages


def check_weights_for_dropout(method: Method) -> None:
    frame, rng = patients(2000), np.random.default_rng(1)
    # Under "b" the patients who do badly leave, so those who remain flatter it.
    frame["w"] = rng.choice([-1.0, 1.0], len(frame))
    frame["y"] = 2 * frame["w"] + 0.7 * (frame["a1"] == "a") + rng.normal(0, 0.3, len(frame))
    lost = (frame["a1"] == "b") & (frame["w"] < 0) & (rng.random(len(frame)) < 0.7)
    frame.loc[lost, "y"] = np.nan
    frame.loc[lost & (frame["z"] > 0), "a2"] = None
    policy = method.fit(two_stages(frame, []))
    expect_mostly(policy.recommend(frame, "a1"), "a", "under informative dropout", 1)
    expect(
        any(f"{lost.sum():,} of" in note for note in policy.notes), "the losses are not reported"
    )


def check_weights_for_censoring(method: Method) -> None:
    frame, rng = patients(1500), np.random.default_rng(1)
    better = frame["a1"] == "a"
    death = rng.exponential(np.where(better, 2.0, 1.0))
    censoring = rng.exponential(np.where(better, 1.5, 30.0))
    frame = frame.assign(time=np.minimum(death, censoring), died=death <= censoring)
    stage = dtr.Stage("a1", ["site"], probabilities="equal", tailoring=[])
    study = dtr.Study(frame, [stage], dtr.Survival("time", "died", 2), better="higher")
    expect_mostly(method.fit(study).recommend(frame), "a", "when it is censored more", 1)


def check_honours_sampling_weights(method: Method) -> None:
    frame = patients(800)
    undersampled = frame["x"] > 0.7
    gain = np.where(undersampled, -2.0, 2.0)
    frame["y"] = gain * (frame["a1"] == "b") + frame["z"] / 3
    frame["weight"] = np.where(undersampled, 10, 1)
    stage = dtr.Stage("a1", ["x"], probabilities="equal", tailoring=[])
    study = dtr.Study(frame, [stage], "y", better="higher", sampling_weights="weight")
    expect_mostly(method.fit(study).recommend(frame), "a", "in the weighted population", 1)


def check_keeps_clusters_whole(method: Method) -> None:
    frame = patients(600)
    frame["clinic"] = np.resize(list("pqrs"), len(frame))
    policy = method.fit(two_stages(frame, cluster="clinic"))
    expect_mostly(policy.recommend(frame, "a1"), frame["best"], "with four clinics")
    if policy.problems and len(folds := policy.problems[0].folds) == len(frame):
        spans = frame.assign(fold=folds).groupby("clinic")["fold"].nunique()
        expect((spans == 1).all(), "a clinic spans two folds")
