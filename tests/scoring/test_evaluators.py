import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import dtr
from dtr import FixedPolicy, Stage, Study
from dtr.extend import resolve
from dtr.testing.studies import one_stage, patients, two_stages

EVALUATORS = ["dr", "ipw", "regression", "tmle"]
ALWAYS = FixedPolicy({"a1": "b", "a2": "up"})


@pytest.mark.parametrize("evaluator", ["dr", "tmle"])
@pytest.mark.parametrize("wrong", [[], ["outcome"], ["propensity"], ["outcome", "propensity"]])
def test_one_right_model_is_enough(evaluator, wrong):
    scenario = resolve("scenario", "confounded")
    estimate = dtr.evaluate(
        scenario.draw(20_000, 1),
        scenario.optimal_policy,
        evaluator,
        outcome_model="linear" if "outcome" in wrong else scenario.outcome_formulas,
        propensity_model="linear" if "propensity" in wrong else scenario.propensity_formulas,
        folds=2,
    )
    assert (abs(estimate.value - scenario.optimum) > 3 * estimate.se) == (len(wrong) == 2)


@pytest.mark.parametrize("evaluator", ["dr", "ipw", "tmle"])
@pytest.mark.parametrize("name", ["dropout", "survival", "sampled"])
def test_weighting_removes_the_naive_bias(name, evaluator):
    scenario = resolve("scenario", name)
    study = scenario.draw(12_000, 2)
    right, naive = (
        dtr.evaluate(s, scenario.optimal_policy, evaluator) for s in (study, scenario.naive(study))
    )
    assert abs(right.value - scenario.optimum) < 3 * right.se < abs(naive.value - scenario.optimum)


@given(st.integers(0, 10_000))
def test_ipw_is_the_followers_weighted_mean(seed):
    frame = patients(120, seed)
    weight = (frame.a1 == "b") * np.where(frame.responded == 1, 2, 4 * (frame.a2 == "up"))
    mean = np.average(frame.y, weights=weight)
    estimate = dtr.evaluate(two_stages(frame), ALWAYS, "ipw")
    assert estimate.value == pytest.approx(mean)
    assert estimate.se == pytest.approx(np.linalg.norm(weight * (frame.y - mean)) / weight.sum())
    assert estimate.followers == (weight > 0).sum()


@pytest.mark.parametrize("evaluator", EVALUATORS)
def test_results_keep_the_outcomes_scale(evaluator):
    frame = patients(300)
    base = dtr.evaluate(two_stages(frame), ALWAYS, evaluator)
    moved = dtr.evaluate(
        two_stages(frame.assign(y=1000 + 3 * frame.y), better="lower"), ALWAYS, evaluator
    )
    assert (moved.value, moved.se) == pytest.approx((1000 + 3 * base.value, 3 * base.se))


@pytest.mark.parametrize("evaluator", ["ipw", "regression"])
def test_errors_that_allow_for_fitting_match_the_jackknife(evaluator):
    scenario = resolve("scenario", "confounded")
    study, policy = scenario.draw(600, 3), scenario.optimal_policy
    models = {
        "outcome_model": scenario.outcome_formulas,
        "propensity_model": scenario.propensity_formulas,
    }
    groups = np.arange(600) % 150
    left_out = [
        dtr.evaluate(study.take(groups != g), policy, evaluator, **models).value for g in range(150)
    ]
    estimate = dtr.evaluate(study, policy, evaluator, **models)
    assert estimate.se == pytest.approx(np.sqrt(149 * np.var(left_out)), rel=0.15)


def test_fitting_propensities_narrows_the_ipw_interval():
    study, policy = resolve("scenario", "cd4").draw(2000, 0), FixedPolicy({"a1": 0, "a2": 0})
    fitted, known = (dtr.evaluate(study, policy, "ipw", adjusted=a).se for a in (True, False))
    assert fitted < 0.85 * known


def test_targeted_values_stay_in_range_where_aipw_leaves_it():
    values = {"dr": [], "tmle": []}
    for seed in range(25):
        frame = patients(60, seed)
        frame["y"] = (frame.z > -1.7) | (frame.a1 == "b") & (frame.z > -2.2)
        for evaluator, found in values.items():
            found.append(
                dtr.evaluate(two_stages(frame), ALWAYS, evaluator, outcome_model="linear").value
            )
    assert max(values["dr"]) > 1 >= max(values["tmle"])


def test_a_classifier_as_outcome_model_gives_probabilities():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000), "a1": [0, 1] * 1000})
    frame["y1"] = (np.arange(2000) // 2 % 10 < np.where(frame.a1, 3, 1)).astype(int)
    low, high = (
        dtr.evaluate(
            one_stage(frame, ["x"]),
            FixedPolicy({"a1": a}),
            "regression",
            outcome_model=LogisticRegression(),
        )
        for a in (0, 1)
    )
    assert (high - low).value == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("evaluator", ["dr", "ipw", "regression"])
def test_an_integer_weight_is_a_repeated_row(evaluator):
    frame = patients(150).assign(copies=np.resize([1, 2, 4], 150))
    stages = [Stage("a1", ["x", "z"]), Stage("a2", ["w"], eligible={"responded": 0})]
    weighted = Study(frame, stages, "y", better="higher", sampling_weights="copies")
    repeated = Study(frame.loc[frame.index.repeat(frame.copies)], stages, "y", better="higher")
    models = {"outcome_model": "linear", "propensity_model": "linear", "folds": 1}
    a, b = (dtr.evaluate(s, ALWAYS, evaluator, **models).value for s in (weighted, repeated))
    assert a == pytest.approx(b, abs=1e-7)


def test_rewards_add_to_the_outcome_and_count_as_zero_for_the_ineligible():
    frame = patients(300)
    frame["r2"] = (frame.y - frame.y1).where(frame.responded == 0)
    stages = [
        Stage("a1", ["x"], probabilities="equal", reward="y1"),
        Stage("a2", ["w"], eligible={"responded": 0}, probabilities="equal", reward="r2"),
    ]
    summed = dtr.evaluate(Study(frame, stages, better="higher"), ALWAYS, "ipw")
    assert summed.value == pytest.approx(dtr.evaluate(two_stages(frame), ALWAYS, "ipw").value)


def test_a_policy_that_needs_rare_options_for_many_is_refused_and_for_few_is_clipped():
    rng = np.random.default_rng(0)
    frame = patients(6000)

    def study(slope):
        treated = rng.random(len(frame)) < 1 / (1 + np.exp(-slope * frame.x))
        return one_stage(frame.assign(a1=np.where(treated, "b", "a")), probabilities=None)

    with pytest.raises(dtr.OverlapError, match="a1"):
        dtr.evaluate(study(8), FixedPolicy({"a1": "b"}))
    estimate = dtr.evaluate(study(2), FixedPolicy({"a1": "b"}), clip=0.05)
    assert estimate.clipped > 0 and any(
        f"clipped for {estimate.clipped} " in n for n in estimate.notes
    )


def test_few_followers_make_an_estimate_unreliable():
    scenario = resolve("scenario", "three-stage")
    few, many = (dtr.evaluate(scenario.draw(n, 0), scenario.optimal_policy) for n in (80, 800))
    assert many.reliable and not few.reliable
    assert "followed the policy throughout" in few.notes[-1]


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({"a1": "b"}, "says nothing about stage 'a2'"),
        ({"a1": "b", "a2": "upp"}, "Did you mean 'up'"),
        ({"a1": "b", "a2": "up", "a3": "x"}, "no stage 'a3'"),
        ({"a1": lambda h: np.where(h["y"] > 0, "a", "b"), "a2": "up"}, "only the history"),
        ({"a1": lambda h: h["x"].gt(0).map({True: "a"}), "a2": "up"}, "gives no option"),
        ({"a1": lambda h: ["a", "b"], "a2": "up"}, "one option for each"),
    ],
)
def test_a_faulty_fixed_policy_is_refused(stages, message):
    with pytest.raises(dtr.DTRError, match=message):
        dtr.evaluate(two_stages(patients(100)), FixedPolicy(stages))


@pytest.mark.parametrize("probabilities", ["equal", None])
def test_one_wild_covariate_value_does_not_move_the_estimate(probabilities):
    frame = patients(400)
    policy = FixedPolicy({"a1": frame.a1.iloc[3]})
    wild = frame.assign(z=frame.z.mask(frame.index == 3, 999_999))
    clean, marred = (
        dtr.evaluate(one_stage(table, probabilities=probabilities), policy)
        for table in (frame, wild)
    )
    assert marred.value == pytest.approx(clean.value, abs=clean.se)
    assert marred.se < 1.3 * clean.se


def test_too_few_events_make_an_estimate_unreliable():
    frame = patients(400)
    policy, followers = FixedPolicy({"a1": frame.a1[0]}), frame.index[frame.a1 == frame.a1[0]]
    for events in (0, 4, 5):
        study = one_stage(frame.assign(y1=frame.index.isin([*followers[:events], 399])))
        estimate = dtr.evaluate(study, policy)
        assert estimate.reliable == (events + (399 in followers) >= 5)
        assert estimate.reliable or "other than 0," in estimate.notes[-1]
