import numpy as np
import pytest

import dtr
from dtr import FixedPolicy, Stage, Study
from dtr.extend import configuration, resolve
from dtr.testing.studies import one_stage, patients, two_stages


@configuration
class Broken(dtr.Method):
    name = "broken"

    def fit(self, study):
        raise ZeroDivisionError("no good")


@pytest.fixture(scope="module")
def comparison():
    study = two_stages(patients(400))
    methods = [
        "q-learning",
        Broken(),
        dtr.learn(study, "q-learning"),
        FixedPolicy({"a1": "a", "a2": "up"}),
    ]
    return dtr.compare(study, methods)


def test_rows_agree_with_evaluate_and_with_the_sample_mean(comparison):
    frame, study = comparison.to_frame(), two_stages(patients(400))
    assert list(frame.index[-2:]) == ["best fixed regime", "observed care"]
    assert frame.value["observed care"] == pytest.approx(study.frame.y.mean())
    assert frame.value["q-learning"] == frame.value["q-learning policy"]
    assert frame.value["q-learning"] == pytest.approx(dtr.evaluate(study, "q-learning").value)
    gain = comparison["q-learning"] - comparison["best fixed regime"]
    row = frame.loc["q-learning"]
    assert (row.vs_fixed_low, row.vs_fixed_high) == gain.interval
    assert row.vs_fixed_joint_low < row.vs_fixed_low


def test_a_failure_stays_in_its_row(comparison):
    row = comparison.to_frame().loc["broken"]
    assert np.isnan(row.value) and row.error == "ZeroDivisionError: no good"


def test_only_policies_that_tailor_can_be_said_to_help(comparison):
    assert comparison.helps == ("q-learning", "q-learning policy")
    assert comparison.verdict.startswith("Tailoring helps")


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_plain_treatment_effect_is_not_tailoring(better):
    frame = patients(500)
    frame["y"] = frame.z + (frame.a1 == "b") + (frame.a2 == "up")
    comparison = dtr.compare(two_stages(frame, better=better), {"q": "q-learning"})
    best = {"higher": "a1: b; a2: up", "lower": "a1: a; a2: down"}[better]
    assert str(comparison.policies["best fixed regime"]) == best
    assert not comparison.helps and comparison.verdict.startswith("No clear gain")


def test_a_misspelt_method_is_an_error_not_a_row():
    with pytest.raises(dtr.SettingError, match="Did you mean 'q-learning'"):
        dtr.compare(one_stage(patients(100)), ["qlearning"])


def smart(n=1200, **second):
    """Responders continue or taper; non-responders to a switch to b or add, and the reverse."""
    frame, rng = patients(n), np.random.default_rng(5)
    switch = frame.a1.map({"a": "to b", "b": "to a"})
    coin = rng.random(n) < 0.5
    frame["a2"] = np.where(
        frame.responded, np.where(coin, "stay", "taper"), np.where(coin, switch, "add")
    )
    frame["y"] = frame.z + (frame.a2 == "to a") + (frame.a2 == "taper") * (frame.a1 == "b")
    stages = [
        Stage("a1", ["z"], probabilities="equal"),
        Stage("a2", ["responded"], probabilities="equal", **second),
    ]
    return Study(frame, stages, "y", better="higher")


def test_a_smart_embeds_eight_regimes_whether_or_not_its_branches_are_declared():
    declared, found = (
        dtr.embedded_regimes(s, "ipw") for s in (smart(options_by=["a1", "responded"]), smart())
    )
    values = declared.to_frame().value
    assert len(values) == 8 and len(declared.contrasts()) == 28
    np.testing.assert_allclose(sorted(found.to_frame().value), sorted(values))
    best = values.idxmax()
    assert best in declared.best_set and len(declared.best_set) < 4
    frame = smart().frame.query("a1 == 'b'")
    given = declared.regimes[best].recommend(frame, "a2")
    assert (given == np.where(frame.responded, "taper", "to a")).all()
    listed = dtr.evaluate(smart(), FixedPolicy({"a1": "b", "a2": ["taper", "to a"]}), "ipw")
    assert listed.value == pytest.approx(values[best])


def test_long_studies_compete_only_with_steady_regimes():
    study = resolve("scenario", "visits", visits=10).draw(3000, 0)
    with pytest.raises(dtr.LimitError, match="FixedPolicy"):
        dtr.embedded_regimes(study)
    comparison = dtr.compare(study, [], outcome_model="linear")
    assert any("keep to one option" in note for note in comparison.notes)


def test_subgroup_values_match_the_truth_and_average_to_the_whole():
    frame = patients(3000)
    study, policy = one_stage(frame), FixedPolicy({"a1": "b"})
    table = dtr.subgroups(study, policy, "x").to_frame()
    assert np.average(table.value, weights=table.patients) == pytest.approx(
        dtr.evaluate(study, policy).value
    )
    # The mean of 2x over each third of a standard normal.
    assert (abs(table.value - [-2.18, 0, 2.18]) < 4 * table.se).all()
    with pytest.raises(dtr.DataError, match="before any treatment"):
        dtr.subgroups(two_stages(frame), policy, "w")


def test_stability_separates_signal_from_noise():
    table = dtr.stability(one_stage(patients(400)), "c-learning", 12).to_frame().loc["a1"]
    assert table.share["x"] == 1 and table.in_rule["x"]
    assert (table.share.drop("x") < 0.5).all()
