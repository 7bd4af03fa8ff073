"""The default HOAL, its comparators and the `hierarchical` rule, where the truth is known."""

import numpy as np
import pandas as pd
import pytest

import dtr
from dtr.extend import resolve

LOSSES = ["linear", "weighted-linear", "hinge", "logistic"]
TREE = dtr.Hierarchy({"group": ["a", "b", "c"], "lone": []})


def trial(mean, n=800, options=TREE, leaves=TREE.leaves, seed=0, **stage):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("uvwxyz"))
    frame["t"] = rng.choice(leaves, n)
    frame["r"] = mean(frame) + frame.z + rng.normal(size=n)
    return dtr.Study(
        frame, [dtr.Stage("t", list("uvwxyz"), options, **stage)], "r", better="higher"
    )


def lopsided(frame):
    return frame.t.map({"a": 6, "b": 0, "c": 0, "lone": 5})


def best_leaf(frame):
    return np.where(frame.u > 0.5, "lone", np.where(frame.v > 0, "a", "b"))


def tailored(frame):
    return 3.0 * (frame.t == best_leaf(frame))


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
@pytest.mark.parametrize("loss", LOSSES)
def test_finds_the_best_leaf_under_the_worse_branch(loss, kernel):
    study = trial(lopsided, n=400)
    recommended = dtr.learn(study, "hoal", loss=loss, kernel=kernel).recommend(study.frame)
    assert (recommended == "a").mean() > 0.95


@pytest.mark.parametrize("settings", [{"branches": "average"}, {"estimator": "paper"}])
def test_averaging_a_branch_misses_that_leaf(settings):
    study = trial(lopsided)
    assert (dtr.learn(study, "hoal", **settings).recommend(study.frame) == "lone").mean() > 0.95


@pytest.mark.parametrize("options", [TREE, None])
@pytest.mark.parametrize("method", ["hoal", "moml", "smoml", "sbowl"])
def test_tailors_with_and_without_a_hierarchy(method, options):
    study = trial(tailored, options=options)
    recommended = dtr.learn(study, method).recommend(study.frame)
    assert (recommended == best_leaf(study.frame)).mean() > 0.8


@pytest.mark.parametrize("loss", LOSSES)
def test_l1_selects_each_forks_own_covariate(loss):
    root, group = dtr.learn(trial(tailored), "hoal", loss=loss, penalty="l1").rule().rules
    assert 0 in root.uses and 1 in group.uses
    assert len(root.uses) + len(group.uses) <= 6  # Of twelve.


@pytest.mark.parametrize("estimator", ["improved", "paper"])
def test_a_branch_is_closed_or_narrowed_with_its_leaves(estimator):
    frame = trial(lopsided, n=1500).frame.assign(site=lambda f: np.arange(len(f)) % 3)
    shut = ((frame.site == 1) & (frame.t == "a")) | ((frame.site == 2) & (frame.t == "lone"))
    stage = dtr.Stage("t", ["u", "site"], TREE, options_by=["site"], probabilities="equal")
    study = dtr.Study(frame[~shut], [stage], "r", better="higher", categorical="site")
    recommended = dtr.learn(study, "hoal", estimator=estimator).recommend(frame)
    assert (recommended[frame.site == 1] == "lone").all()
    assert (recommended[frame.site == 2] == "a").all()


def test_the_outline_gives_each_nodes_share_and_rule():
    study = trial(tailored)
    policy = dtr.learn(study, "hoal")
    recommended = policy.recommend(study.frame)
    root_rule, group, lone = policy.outline().children[0].children
    assert group.text == f"group: {(recommended != 'lone').mean():.0%} of patients"
    assert lone.text == f"lone: {(recommended == 'lone').mean():.0%} of patients"
    assert [line.text.split(":")[0] for line in root_rule.children[:2]] == ["group", "lone"]
    assert group.children[1].text == f"a: {(recommended == 'a').mean():.0%} of patients"


def test_a_leaf_that_nobody_received_is_never_recommended():
    tree = dtr.Hierarchy({"group": ["a", "b"], "other": ["lone", "unused"]})
    study = trial(tailored, options=tree, leaves=["a", "b", "lone"])
    recommended = dtr.learn(study, "hoal").recommend(study.frame)
    assert set(recommended) == {"a", "b", "lone"}
    assert (recommended == best_leaf(study.frame)).mean() > 0.85


@pytest.mark.parametrize("loss", ["weighted-linear", "hinge"])
def test_the_order_of_the_tree_changes_nothing(loss):
    mirrored = dtr.Hierarchy({"lone": [], "group": ["c", "a", "b"]})
    one, other = (trial(tailored, n=200, options=tree) for tree in (TREE, mirrored))
    recommended = [dtr.learn(s, "hoal", loss=loss).recommend(s.frame) for s in (one, other)]
    assert recommended[0].equals(recommended[1])


@pytest.mark.parametrize(
    ("method", "settings"), [("hoal", {}), ("c-learning", {"rule": "hierarchical"})]
)
def test_two_stages_with_a_hierarchy_at_each(method, settings):
    rng, n = np.random.default_rng(0), 3000
    second = dtr.Hierarchy({"add": ["p", "q"], "switch": ["s", "t"]})
    frame = pd.DataFrame(rng.normal(size=(n, 4)), columns=["u", "v", "m", "k"])
    frame["t1"], frame["t2"] = rng.choice(TREE.leaves, n), rng.choice(second.leaves, n)
    later = np.where(frame.m > 0, np.where(frame.k > 0, "p", "q"), "s")
    # The first treatment pays only if the second is right, so its rule needs the carried value.
    frame["r"] = (frame.t2 == later) * (2 + 3 * (frame.t1 == best_leaf(frame))) + rng.normal(size=n)
    stages = [dtr.Stage("t1", ["u", "v"], TREE), dtr.Stage("t2", ["m", "k"], second)]
    policy = dtr.learn(dtr.Study(frame, stages, "r", better="higher"), method, **settings)
    assert (policy.recommend(frame, "t1") == best_leaf(frame)).mean() > 0.85
    assert (policy.recommend(frame, "t2") == later).mean() > 0.9


def test_actg175_mostly_gets_combination_therapy(shared_data):
    frame = pd.read_csv(shared_data / "real" / "actg175.csv")
    covariates = ["age", "wtkg", "karnof", "cd40", "cd80", "homo", "race", "str2", "zprior"]
    tree = dtr.Hierarchy({"single drug": [0, 3], "combination": [1, 2]})
    stage = dtr.Stage("arms", covariates, tree, probabilities="equal")
    recommended = dtr.learn(dtr.Study(frame, [stage], "cd420", better="higher"), "hoal").recommend(
        frame
    )
    assert recommended.isin([1, 2]).mean() > 0.7 and recommended.mode()[0] == 1


@pytest.mark.parametrize(
    ("name", "kernel", "n", "published"),
    [("hoal-1", "linear", 500, 0.141), ("hoal-4", "gaussian", 300, 0.331)],
)
def test_defaults_beat_the_published_error_rate(name, kernel, n, published):
    scenario = resolve("scenario", name)
    test = scenario.table(2000, seed=50)
    policies = [dtr.learn(scenario.draw(n, seed), "hoal", kernel=kernel) for seed in range(3)]
    assert np.mean([policy.recommend(test) != test.best for policy in policies]) < published


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"delta": 2}, "`delta` has no effect"),
        ({"loss": "hinge", "gammas": [1]}, "`gammas` has no effect"),
        ({"estimator": "paper", "lambdas": [1]}, "`lambdas` has no effect"),
        ({"estimator": "paper", "branches": "best-leaf"}, "`branches` has no effect"),
        ({"estimator": "paper", "penalty": "l1"}, "no l1 penalty"),
        ({"estimator": "paper", "caps": {"a": 0.5}}, "takes no `caps`"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, message):
    with pytest.raises(dtr.DTRError, match=message):
        dtr.learn(trial(lopsided, n=100), "hoal", **settings)


def test_the_papers_estimator_needs_more_than_scores():
    problem = dtr.DecisionProblem(np.eye(6), np.eye(6)[:, :2])
    with pytest.raises(dtr.DTRError, match="not scores alone"):
        dtr.rule("hierarchical", estimator="paper").fit(problem)
