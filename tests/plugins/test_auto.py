"""The default method, on trials whose best rule is known."""

import numpy as np
import pandas as pd
import pytest
import rich
from attrs import evolve
from sklearn.dummy import DummyRegressor

import dtr
from dtr.extend import ConstantRule
from dtr_auto.stack import Stack, StackRule
from dtr_auto.subgroups import Subgroups
from dtr_rules.linear_rule import ScoreRule
from dtr_rules.list_rule import ListRule
from dtr_rules.tree_rule import TreeRule
from dtr_scenarios import Example3, ThreeStage, Trial

COLUMNS = ["u", "v", "w", "z"]


def patients(n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 4)), columns=COLUMNS)


NEW = patients(4000, 99)


def trial(effect, n=400, seed=0, noise=0.5, **design):
    frame, rng = patients(n, seed), np.random.default_rng([seed, 1])
    frame["a"] = rng.integers(2, size=n)
    frame["y"] = frame["z"] + frame["a"] * effect(frame) + noise * rng.normal(size=n)
    return describe(frame, probabilities="equal", **design)


def describe(frame, **design):
    return dtr.Study(frame, [dtr.Stage("a", COLUMNS, **design)], "y", better="higher")


def agreement(policy, treated):
    return np.mean(policy.recommend(NEW) == treated)


def step(h):
    return np.where(h["u"] > 0.4, 2.0, -2.0)


def plane(h):
    return 2 * (h["u"] - h["v"])


def disc(h):
    return 2 * (1.4 - h["u"] ** 2 - h["v"] ** 2)


def corners(h):
    return np.where((h["u"] > 0) == (h["v"] > 0), 2.0, -2.0)


@pytest.mark.parametrize(
    ("effect", "kinds", "words"),
    [
        (lambda h: 1 + 0 * h["u"], ConstantRule, "a constant rule was chosen"),
        (step, TreeRule, "a tree was chosen"),
        (corners, TreeRule | ListRule, "each simpler class did worse"),
        (plane, ScoreRule, "a linear rule was chosen"),
        (disc, StackRule, "a flexible rule was chosen"),
    ],
)
def test_it_chooses_the_class_that_the_truth_has_and_says_so(effect, kinds, words, capsys):

    policy = dtr.learn(trial(effect, 600))
    assert isinstance(policy.rule(), kinds)
    assert agreement(policy, effect(NEW) > 0) > 0.93
    rich.print(policy)
    assert words in " ".join(capsys.readouterr().out.split())


def test_interpretable_keeps_to_a_readable_rule_and_reports_what_that_costs():
    policy = dtr.learn(trial(disc, 600), interpretable=True)
    assert isinstance(policy.rule(), TreeRule | ListRule)
    assert agreement(policy, disc(NEW) > 0) > 0.8
    assert "readable" in policy.notes[-1] and "a flexible rule 0." in policy.notes[-1]


def test_with_no_effect_the_rule_is_mostly_constant():
    rules = [dtr.learn(trial(lambda h: 0, 200, seed)).rule() for seed in range(20)]
    assert sum(isinstance(rule, ConstantRule) for rule in rules) >= 16


def test_it_nearly_reaches_the_optimum_of_three_stages():
    assert ThreeStage().value(dtr.learn(ThreeStage().draw(400, 5))) > 19.7


def test_a_stack_that_is_exactly_wrong_is_overruled(monkeypatch):
    honest = Stack.fit

    def reversed_fit(data, outcome, splits):
        return honest(evolve(data, received=1 - data.received), outcome, splits)

    monkeypatch.setattr(Stack, "fit", reversed_fit)
    assert agreement(dtr.learn(trial(step, 3000)), step(NEW) > 0) > 0.97


def test_the_users_outcome_model_makes_the_scores_and_may_be_useless():
    scenario = Trial()
    policy = dtr.learn(scenario.draw(3000), outcome_model=DummyRegressor())
    assert all(np.ptp(problem.fitted, axis=0).max() < 0.3 for problem in policy.problems)
    assert scenario.value(policy) > scenario.optimum - 0.03


def test_a_confounder_outside_the_tailoring_columns_is_adjusted_for():
    frame, rng = patients(3000), np.random.default_rng(1)
    frame["a"] = 1 * (rng.random(3000) < np.where(frame["z"] > 0, 0.8, 0.2))
    # Most of the treated have a high z, which adds to the effect; over everyone it adds nothing.
    frame["y"] = (
        3 * frame["z"] + frame["a"] * (disc(frame) + 3 * frame["z"]) + rng.normal(size=3000)
    )
    policy = dtr.learn(describe(frame, tailoring=["u", "v"]))
    assert isinstance(policy.rule(), StackRule)
    assert agreement(policy, disc(NEW) > 0) > 0.92


def test_a_flexible_rule_is_saved_whole_and_needs_only_the_columns_it_names(tmp_path):
    policy = dtr.learn(trial(disc, 600))
    dtr.save(policy, tmp_path / "policy.dtr")
    loaded = dtr.load(tmp_path / "policy.dtr")
    used = [COLUMNS[j] for j in loaded.rule().uses]
    assert {"u", "v"} <= set(used) and loaded.notes == policy.notes
    assert loaded.recommend(NEW[used]).equals(policy.recommend(NEW))
    coded = policy.rule().decide(NEW)
    assert (
        np.array(policy.schema.stages[0].treatment.labels)[coded] == loaded.recommend(NEW)
    ).all()


@pytest.mark.parametrize("effect", [lambda h: 2 * h["u"], disc])
def test_a_cost_moves_the_boundary_and_a_cap_goes_to_those_who_gain_most(effect):
    study = trial(effect, 600)
    assert agreement(dtr.learn(study, costs={1: 1.5}), effect(NEW) > 1.5) > 0.92
    capped = dtr.learn(study, caps={1: 0.2})
    assert 0.15 < capped.recommend(study.frame).mean() <= 0.2
    assert agreement(capped, effect(NEW) > effect(NEW).quantile(0.8)) > 0.92


def test_a_hierarchy_helps_when_siblings_act_alike():
    tree = dtr.Hierarchy({f"class {c}": [f"{c}{j}" for j in range(5)] for c in "pq"})
    errors = np.zeros(2)
    for seed in range(4):
        frame, rng = patients(200, seed), np.random.default_rng([seed, 1])
        frame["a"] = rng.choice(tree.leaves, 200)
        gain = np.where(frame["a"].str[0] == "p", 0.4, -0.4) * (frame["u"] + frame["v"])
        frame["y"] = gain + rng.normal(size=200)
        for j, options in enumerate([tree, list(tree.leaves)]):
            given = dtr.learn(describe(frame, options=options, probabilities="equal")).recommend(
                NEW
            )
            errors[j] += np.mean((given.str[0] == "p") != (NEW["u"] + NEW["v"] > 0)) / 4
    assert errors[0] < 0.2 and errors[0] < errors[1] - 0.05


def test_subgroups_are_found_only_where_there_are_some():
    x = patients(600).to_numpy().T.copy()
    assert Subgroups.find(x) is None
    group = np.arange(600) % 3
    x[:2] += 6 * np.eye(3)[group, :2].T
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    table = pd.crosstab(Subgroups.find(x).memberships(x).argmax(axis=0), group)
    assert table.shape == (3, 3) and table.max(axis=1).sum() > 590


def test_a_rule_on_subgroups_is_accurate_and_is_saved_whole(tmp_path):
    policy, new = dtr.learn(Example3().draw(300)), Example3().table(1000, 1)
    dtr.save(policy, tmp_path / "policy.dtr")
    assert np.mean(dtr.load(tmp_path / "policy.dtr").recommend(new) != new["best"]) < 0.05


def test_one_mistyped_covariate_does_no_harm():
    frame = trial(disc, 600).frame.copy()
    frame.loc[7, "u"] = 999999
    assert agreement(dtr.learn(describe(frame, probabilities="equal")), disc(NEW) > 0) > 0.9


@pytest.mark.parametrize("n", [4, 7, 30])
def test_a_tiny_trial_and_a_constant_outcome_give_a_constant_rule(n):
    frame = patients(n).assign(a=np.arange(n) % 2, y=3.0)
    assert isinstance(dtr.learn(describe(frame, probabilities="equal")).rule(), ConstantRule)
    policy = dtr.learn(describe(frame.assign(y=frame["a"]), probabilities="equal"))
    assert agreement(policy, 1) == 1
