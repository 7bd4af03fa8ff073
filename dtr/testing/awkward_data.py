"""Checks on data as they really come."""

import numpy as np

from dtr.errors import DTRError
from dtr.interfaces.method import Method
from dtr.testing.studies import (
    COVARIATES,
    expect,
    expect_mostly,
    most_options,
    one_stage,
    patients,
    refusal,
)


def check_fits_constant_duplicated_and_collinear_columns(method: Method) -> None:
    frame = patients(400)
    frame = frame.assign(one=1, twin=frame["x"], total=frame["x"] + frame["z"], empty=np.nan)
    policy = method.fit(one_stage(frame, [*COVARIATES, "one", "twin", "total", "empty"]))
    expect_mostly(policy.recommend(frame), frame["best"], "beside redundant columns")


def check_fits_a_stage_with_no_covariates(method: Method) -> None:
    frame = patients(200)
    frame["y1"] = 2.0 * (frame["a1"] == "b") + frame["z"]
    expect_mostly(method.fit(one_stage(frame, [])).recommend(frame), "b", "with no covariates", 1)


def check_keeps_patients_with_blank_covariates(method: Method) -> None:
    frame = patients(400)
    frame.loc[3, "z"] = frame.loc[10:30, "x"] = np.nan
    frame.loc[25:40, "site"] = None
    policy = method.fit(one_stage(frame))
    expect(sum(policy.counts[0]) == len(frame), "patients were dropped")
    expect_mostly(policy.recommend(frame), frame["best"], "with some blanks")
    for blanks in (frame, frame.assign(x=np.nan, z=np.nan, site=None)):
        expect(policy.recommend(blanks).notna().all(), "a patient with a blank got no option")


def check_names_an_unseen_category_that_it_uses(method: Method) -> None:
    frame = patients(400)
    frame["y1"] = 3.0 * ((frame["a1"] == "b") == (frame["site"] == "north")) + frame["z"] / 3
    new = frame.assign(site="west")
    expect(
        "'west'" in refusal(method.fit(one_stage(frame)).recommend, new),
        "the category is not named",
    )
    unused = method.fit(one_stage(frame, tailoring=["x"]))
    expect(unused.recommend(new).notna().all(), "a column that the rule does not use was read")


def check_copes_with_a_rare_option(method: Method) -> None:
    if len(most_options(method)) < 3:
        return
    for count in (1, 6):
        frame = patients(200)
        frame.loc[: count - 1, "a1"], frame.loc[: count - 1, "y1"] = "rare", 9.0
        try:
            given = method.fit(one_stage(frame, probabilities=None)).recommend(frame)
        except DTRError as error:
            expect("rare" in str(error), f"the error does not name the option: {error}")
        else:
            expect(count > 1 or (given != "rare").all(), "one patient's option is recommended")


def check_learns_from_a_binary_outcome(method: Method) -> None:
    frame = patients(600)
    frame["y1"] = frame["y1"] > 0
    expect_mostly(method.fit(one_stage(frame)).recommend(frame), frame["best"], "on a 0/1 outcome")


def check_follows_the_sum_not_the_vote(method: Method) -> None:
    frame = patients(600)
    frame["y1"] = (frame["a1"] == "b") * np.resize([1.0, 1.0, -10.0], len(frame))
    given = method.fit(one_stage(frame, ["site"])).recommend(frame)
    expect_mostly(given, "a", "when the other gains 1, 1 and -10", 1)
