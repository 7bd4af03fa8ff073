"""Checks that units, names and order change no recommendation."""

import dtr
from dtr.interfaces.method import Method
from dtr.testing.studies import (
    COVARIATES,
    advice,
    expect,
    expect_same,
    most_options,
    one_stage,
    patients,
    two_stages,
)


def check_ignores_the_outcomes_origin_units_and_direction(method: Method) -> None:
    frame = patients(200)
    before, y = advice(method.fit(two_stages(frame)), frame), frame["y"]
    for change, outcome in {
        "adding 1,000": y + 1000,
        "negative outcomes": y - 50,
        "rescaling": y / 300,
    }.items():
        expect_same(before, advice(method.fit(two_stages(frame.assign(y=outcome))), frame), change)
    flipped = two_stages(frame.assign(y=-y), better="lower")
    expect_same(before, advice(method.fit(flipped), frame), 'better="lower"')


def check_value_moves_with_the_outcome(method: Method) -> None:
    frame = patients(200)
    low, high = (
        dtr.evaluate(one_stage(frame.assign(y1=frame["y1"] + shift)), method, blocks=2, shuffles=1)
        for shift in (0, 1000)
    )
    expect(
        abs(high.value - low.value - 1000) < 1e-6, f"the value moved by {high.value - low.value}"
    )
    expect(abs(high.se - low.se) < 1e-6, "the standard error moved")


def check_ignores_a_covariates_units(method: Method) -> None:
    frame = patients(200)
    changed = frame.assign(x=frame["x"] * 1000 + 70, w=frame["w"] / 254, z=frame["z"] + 2000)
    before, after = (advice(method.fit(two_stages(f)), f) for f in (frame, changed))
    expect_same(before, after, "changing units")


def check_ignores_what_the_options_are_called(method: Method) -> None:
    options = most_options(method)
    frame = patients(240, options=options)
    before = advice(method.fit(two_stages(frame)), frame)
    for labels in ((0, 1, 2), (3, 1, 2), ("z", "None", "01")):
        names = dict(zip(options, labels, strict=False))
        renamed = frame.assign(a1=frame["a1"].map(names))
        after = advice(method.fit(two_stages(renamed)), renamed)
        expect_same([names.get(label, label) for label in before], after, f"renaming to {labels}")


def check_ignores_the_order_of_columns(method: Method) -> None:
    frame = patients(200)
    policy = method.fit(two_stages(frame))
    shuffled = frame.iloc[:, ::-1].assign(extra="text").set_axis(frame.index * 7 + 3)
    after = advice(method.fit(two_stages(shuffled, COVARIATES[::-1])), frame)
    expect_same(advice(policy, frame), after, "reordering the study's columns")
    expect_same(advice(policy, frame), advice(policy, shuffled), "reordering new patients' columns")
    expect(policy.recommend(shuffled, "a1").index.equals(shuffled.index), "the index was not kept")
