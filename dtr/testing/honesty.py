"""Checks that a method learns, stays within the data, and is scored fairly."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dtr
from dtr.interfaces.method import Method
from dtr.testing.studies import (
    advice,
    expect,
    expect_mostly,
    expect_same,
    most_options,
    one_stage,
    patients,
    refusal,
    two_stages,
)


def check_learns_a_clear_rule(method: Method) -> None:
    options = most_options(method)
    policy, new = method.fit(one_stage(patients(600, 0, options))), patients(400, 1, options)
    expect_mostly(policy.recommend(new), new["best"], "under a strong effect")


def check_learns_both_stages_for_the_eligible(method: Method) -> None:
    policy, new = method.fit(two_stages(patients(800))), patients(400, 1)
    expect_mostly(policy.recommend(new[["x", "z", "site"]], "a1"), new["best"], "at stage one")
    second, eligible = policy.recommend(new, "a2"), new["responded"] == 0
    expect(second.notna().equals(eligible), "exactly the eligible patients must get an option")
    expect_mostly(second[eligible], np.where(new["w"][eligible] > 0, "up", "down"), "at stage two")


def check_uses_only_tailoring_columns(method: Method) -> None:
    frame = patients(240)
    policy = method.fit(one_stage(frame, tailoring=["z"]))
    expect_same(
        advice(policy, frame),
        advice(policy, frame.assign(x=-frame["x"])),
        "a column outside `tailoring`",
    )


def check_is_not_scored_on_rows_that_taught_it(method: Method) -> None:
    frame = patients(200)
    policy = method.fit(one_stage(frame))
    for taught in (frame, frame.iloc[::-1].iloc[:150], frame.assign(y1=frame["y1"] + 1)):
        estimand = dtr.evaluate(one_stage(taught), policy, blocks=2, shuffles=1).estimand
        expect("sequential validation" in estimand, f"training rows were scored as: {estimand}")
    estimand = dtr.evaluate(one_stage(patients(200, 1)), policy).estimand
    expect("held-out" in estimand, f"new rows were scored as: {estimand}")


def check_keeps_to_the_options_that_such_patients_received(method: Method) -> None:
    frame = patients(400)
    north = frame["site"] == "north"
    frame.loc[north, "a1"] = "a"
    frame["y1"] = 3.0 * (frame["a1"] == "b") + frame["z"]
    for design in ({"options_by": "site"}, {}, {"probabilities": None}):
        study = one_stage(frame, **design)
        given = method.fit(study).recommend(frame)
        expect(
            (given[north] == "a").all(),
            f"an option that nobody there received is recommended ({design})",
        )
        expect_mostly(given[~north], "b", "where there is a choice")
        expect(
            "'b'" in refusal(dtr.evaluate, study, dtr.FixedPolicy({"a1": "b"})),
            "the option is not named",
        )


def check_refuses_options_that_do_not_overlap(method: Method) -> None:
    frame = patients(300)
    for index in (frame["x"], frame["x"] + frame["z"]):
        study = one_stage(frame.assign(a1=np.where(index > 0, "a", "b")), probabilities=None)
        expect("overlap" in refusal(method.fit, study), "the error does not mention overlap")


def check_counts_clipped_probabilities(method: Method) -> None:
    frame = patients(200).assign(a=0.5)
    frame.loc[frame.index[frame["a1"] == "a"][:2], "a"] = 0.001
    study = one_stage(frame.assign(b=1 - frame["a"]), probabilities={"a": "a", "b": "b"})
    policy = method.fit(study)
    floors = [p.propensities.min() for p in policy.problems if p.propensities is not None]
    if min(floors, default=0) > 0.001:
        expect(any("clipped for 2 " in note for note in policy.notes), "clipping is not counted")
    expect(
        dtr.evaluate(study, dtr.FixedPolicy({"a1": "a"})).clipped == 2, "clipping is not counted"
    )


def check_gives_the_same_answer_every_time(method: Method) -> None:
    frame = patients(200)
    study = two_stages(frame)
    expect_same(advice(method.fit(study), frame), advice(method.fit(study), frame), "fitting again")
    values = {dtr.evaluate(study, method, blocks=2, shuffles=1, workers=w).value for w in (1, 2)}
    expect(len(values) == 1, f"one and two workers disagree: {values}")


def check_is_saved_and_loaded_whole(method: Method) -> None:
    policy, new = method.fit(two_stages(patients(200))), patients(200, 1)
    with TemporaryDirectory() as folder:
        dtr.save(policy, path := Path(folder, "policy.dtr"))
        loaded = dtr.load(path)
    assert isinstance(loaded, dtr.LearntPolicy)
    expect_same(advice(policy, new), advice(loaded, new), "saving")
    expect(
        str(loaded.outline("a2")) == str(policy.outline("a2")), "saving changed the printed rule"
    )
