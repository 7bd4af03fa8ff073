import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import dtr
from dtr import Stage, Study
from dtr.extend import resolve
from dtr.plugging.registry import registry
from dtr.testing import awkward_data, invariance
from dtr.testing.studies import advice, one_stage, patients, two_stages

RULES = registry().names("rule learner")


def first_contrast(policy):
    problem = policy.problems[0]
    scores = pd.DataFrame(problem.scores, columns=problem.treatment.labels).mean()
    return scores[1] - scores[0]


@pytest.mark.parametrize(
    ("carry", "consistent"), [("blend", True), ("aipw", True), ("regret", False)]
)
def test_carry_back_under_a_wrong_second_stage_model(carry, consistent):
    # After a1 = 1 the second decision is worth 1 on average, which the model cannot see.
    rng, n = np.random.default_rng(0), 6000
    frame = pd.DataFrame({name: rng.integers(2, size=n) for name in ("a1", "s", "a2")})
    frame["y"] = frame.a1 * (2 * (frame.a2 == frame.s) - 1.5) + rng.normal(0, 0.5, n)
    stages = [Stage("a1", probabilities="equal"), Stage("a2", ["s"], probabilities="equal")]
    study = Study(frame, stages, "y", better="higher")
    policy = dtr.learn(
        study, "c-learning", carry=carry, outcome_model=dtr.per_stage({"a2": "a1 + a2"})
    )
    assert first_contrast(policy) == pytest.approx(0.5 if consistent else -0.5, abs=0.12)


def test_noise_does_not_inflate_what_is_carried_back():
    frame = patients(600).assign(y=np.random.default_rng(9).normal(size=600))
    memoriser = DecisionTreeClassifier()
    policy = dtr.learn(two_stages(frame), "c-learning", rule=memoriser, carry="aipw")
    last = policy.problems[1]
    assert last.value(policy.rules[1].choose(last.features, last.open)) > 0.6
    assert abs(policy.problems[0].outcome.mean()) < 0.15


def test_default_c_learning_on_three_stages():
    scenario = resolve("scenario", "three-stage")
    assert (
        np.mean([scenario.value(dtr.learn(scenario.draw(400, s), "c-learning")) for s in range(8)])
        > 18.5
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"outcome_model": "forest", "propensity_model": "forest"},
        {"outcome_model": "linear", "propensity_model": "linear", "contrast": "regression"},
        {
            "outcome_model": make_pipeline(StandardScaler(), Ridge()),
            "propensity_model": LogisticRegression(),
        },
        {
            "outcome_model": RandomForestRegressor(10),
            "rule": RandomForestClassifier(10, min_samples_leaf=10),
        },
        {"contrast": "ipw", "rule": SVC()},
        {"rule": dtr.per_stage({"a1": "regression", "a2": LogisticRegression()})},
    ],
)
def test_any_mix_of_parts_learns_the_same_rule_every_time(settings):
    frame, new = patients(450, options=("a", "b", "c")), patients(300, 1, ("a", "b", "c"))
    stages = [Stage("a1", ["x", "z", "site"]), Stage("a2", ["w"], eligible={"responded": 0})]
    study = Study(frame, stages, "y", better="higher")
    first, second = (dtr.learn(study, "c-learning", **settings) for _ in range(2))
    assert (first.recommend(new, "a1") == new.best).mean() > 0.75
    assert advice(first, new) == advice(second, new)


@pytest.mark.parametrize(
    "settings",
    [{"rule": name} for name in RULES]
    + [{"outcome_model": "forest", "folds": 2}, {"contrast": "ipw"}],
    ids=str,
)
def test_every_rule_and_model_ignores_units(settings):
    method = dtr.method("c-learning", **settings)
    invariance.check_ignores_the_outcomes_origin_units_and_direction(method)
    invariance.check_ignores_a_covariates_units(method)
    awkward_data.check_fits_a_stage_with_no_covariates(method)


@pytest.mark.parametrize("rule", [*RULES, DecisionTreeClassifier()], ids=str)
def test_a_leaf_follows_the_sum_not_the_vote(rule):
    scores = np.tile([[0, 1], [0, 1], [0, -10]], (20, 1))
    features = np.zeros((60, 1))
    assert not dtr.rule(rule).fit(dtr.DecisionProblem(features, scores)).decide(features).any()


def test_a_classifier_that_takes_no_weights_is_refused():
    with pytest.raises(dtr.SettingError, match="takes no `sample_weight`"):
        dtr.learn(one_stage(patients(100)), "c-learning", rule=KNeighborsClassifier())


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_cost_moves_the_threshold_by_its_size(better):
    frame = patients(4000)
    frame["y1"] *= 1 if better == "higher" else -1
    study = one_stage(frame).replace(better=better)
    policy = dtr.learn(study, "c-learning", rule="regression", costs={"b": 2})
    # The gain from b is 4x, so it is worth a cost of 2 above x = 0.5.
    assert ((policy.recommend(frame) == "b") == (frame.x > 0.5)).mean() > 0.98


@pytest.mark.parametrize("rule", ["regression", "cart", "tree"])
def test_a_cap_goes_to_those_who_gain_most(rule):
    frame = patients(1500)
    caps = dtr.per_stage({"a1": {"b": 0.2}})
    given = (
        dtr.learn(two_stages(frame), "c-learning", rule=rule, caps=caps).recommend(frame, "a1")
        == "b"
    )
    assert 0.12 < given.mean() <= 0.2 and frame.x[given].mean() > 1.2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": {"bb": 1}}, "Did you mean 'b'"),
        ({"costs": {"b": "much"}}, "a number for each option"),
        ({"caps": {"b": 20}}, "from 0 to 1"),
        ({"caps": {"a": 0.2, "b": 0.2}, "rule": "regression"}, "Raise the caps"),
        ({"rule": dtr.per_stage({"a9": "cart"})}, "not a stage"),
        ({"outcome_model": "forrest"}, "Did you mean 'forest'"),
        ({"carry": "aipww"}, "'blend' or 'aipw' or 'regret'"),
        ({"folds": 0}, "at least 1"),
        ({"folds": 2.5}, "a whole number"),
        ({"rul": "cart"}, "Did you mean 'rule'"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    with pytest.raises(dtr.SettingError, match=message):
        dtr.learn(one_stage(patients(100)), "c-learning", **settings)


def test_noise_does_not_pile_up_over_many_stages():
    scenario = dtr.extend.resolve("scenario", "visits")
    policy = dtr.learn(scenario.draw(400, 7), "c-learning")
    assert scenario.value(policy) > 0.8 * scenario.optimum
