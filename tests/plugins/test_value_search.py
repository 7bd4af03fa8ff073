from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtr
from dtr.extend import Nuisance, NuisanceSettings, aipw, pick, resolve, walk_back
from dtr_value_search import Parametrised, thresholds
from dtr_value_search.values import Values


def small_trial(seed, n, stages=2, options=2):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"y": rng.normal(size=n)})
    for k in range(stages):
        frame[f"x{k}"], frame[f"z{k}"] = rng.normal(size=n), rng.integers(3, size=n)
        frame[f"a{k}"] = rng.permutation(np.arange(n) % options)
        frame["y"] += (frame[f"a{k}"] == 1) * frame[f"x{k}"]
    described = [
        dtr.Stage(f"a{k}", [f"x{k}", f"z{k}"], probabilities="equal", tailoring=[f"x{k}", f"z{k}"])
        for k in range(stages)
    ]
    return frame, dtr.Study(frame, described, "y", better="higher")


def followers_of_every_rule(frame, k, options, fewest):
    received = frame[f"a{k}"].to_numpy()
    found = [received == option for option in range(options)]
    for column in (frame[f"x{k}"].to_numpy(), frame[f"z{k}"].to_numpy()):
        for cut, a, b in product(np.unique(column), range(options), range(options)):
            low, high = (column <= cut) & (received == a), (column > cut) & (received == b)
            if min(low.sum(), high.sum()) >= fewest:
                found.append(low | high)
    return np.array(found, dtype=float)


def followers(policy, frame):
    stages = policy.schema.names
    return np.all([policy.recommend(frame, stage) == frame[stage] for stage in stages], axis=0)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([(1, 3), (2, 2), (2, 3), (3, 2)]), st.integers(1, 3))
def test_thresholds_reach_the_brute_force_optimum(seed, design, fewest):
    stages, options = design
    frame, study = small_trial(seed, 30, stages, options)
    rules = [followers_of_every_rule(frame, k, options, fewest) for k in range(stages)]
    letters = "abc"[:stages]
    sums = np.einsum(f"i,{'i,'.join(letters)}i->{letters}", frame["y"].to_numpy(), *rules)
    policy = dtr.learn(study, "value-search", estimator="raw-ipw", min_receivers=fewest)
    assert frame["y"] @ followers(policy, frame) == pytest.approx(sums.max())
    assert "exhaustive" in policy.notes[-1]


def test_the_ascent_comes_close_to_the_exhaustive_search(monkeypatch):
    trials = [small_trial(seed, 80) for seed in range(6)]

    def reached():
        policies = [dtr.learn(study, "value-search", estimator="raw-ipw") for _, study in trials]
        return np.array([f["y"] @ followers(p, f) for p, (f, _) in zip(policies, trials)])  # noqa: B905

    best = reached()
    monkeypatch.setattr(thresholds, "EXHAUSTIVE_WORK", 0)
    assert reached().sum() > 0.99 * best.sum()


@pytest.mark.parametrize("scenario", ["cd4", "dropout", "survival", "sampled", "two-stage-2"])
def test_a_population_is_scored_as_the_recursion_scores_each_member(scenario):
    study = resolve("scenario", scenario).draw(200, 1)
    nuisance = Nuisance(study, NuisanceSettings(), 0)
    rng = np.random.default_rng(0)
    population = [
        (rng.random((3, *data.open.shape)) * data.supported).argmax(axis=2)
        for data in study.decisions
    ]

    def recursion(member):
        def step(k, value, target):
            data, fitted = study.decisions[k], nuisance.outcomes(k, target)
            scores = aipw(data.received, value, nuisance.propensities(k), fitted)
            best = np.where(data.supported, fitted, -np.inf).max(axis=1)
            return pick(scores, population[k][member]), best

        return np.average(walk_back(nuisance, step)[0], weights=study.weights)

    estimates = Values.fit(nuisance, "aipw").estimate(population)
    assert estimates == pytest.approx([recursion(member) for member in range(3)], rel=1e-10)


@pytest.mark.parametrize(("regime", "floor"), [("threshold", 18.5), ("linear", 16.5)])
def test_three_stages_are_learnt(regime, floor):
    scenario = resolve("scenario", "three-stage")
    policies = [
        dtr.learn(scenario.draw(800, seed), "value-search", regime=regime) for seed in (1, 2, 3)
    ]
    assert np.mean([scenario.value(policy) for policy in policies]) > floor


@pytest.mark.parametrize("regime", ["threshold", "linear"])
@pytest.mark.parametrize("estimator", ["aipw", "ipw"])
def test_units_shifts_and_column_order_change_nothing(regime, estimator):
    frame = resolve("scenario", "three-stage").table(150, 5)

    def learnt(frame, baseline):
        stages = [dtr.Stage("a1", baseline), dtr.Stage("a2", ["x2"]), dtr.Stage("a3", ["x3"])]
        study = dtr.Study(frame, stages, "y", better="higher")
        policy = dtr.learn(study, "value-search", regime=regime, estimator=estimator)
        return [policy.recommend(frame, stage).tolist() for stage in ("a1", "a2", "a3")]

    moved = frame.assign(
        y=frame["y"] / 70 + 1000, x11=frame["x11"] * 1.8 + 32, x2=frame["x2"] / 1e3
    )
    assert learnt(moved, ["x13", "x11", "x12"]) == learnt(frame, ["x11", "x12", "x13"])


def one_stage(frame, best, **stage):
    noise = np.random.default_rng(1).normal(0, 0.2, len(frame))
    frame = frame.assign(y=(frame["a"] == best) + noise)
    covariates = list(frame.columns.drop(["a", "y"]))
    return dtr.Study(frame, [dtr.Stage("a", covariates, **stage)], "y", better="higher")


@pytest.fixture
def patients():
    rng, n = np.random.default_rng(0), 600
    return pd.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.2, np.nan, rng.integers(10, size=n)),
            "site": rng.choice(["north", "east", "west"], n),
            "a": rng.choice(["p", "q", "r"], n),
        }
    )


@pytest.mark.parametrize(
    ("condition", "line"),
    [
        ("x <= 3", "if x <= 3.5: give r"),
        ("not x > 3", "if x <= 3.5 (or blank): give r"),
        ("x != x", "if x is blank: give r"),
        ("site == 'east'", "if site is east: give r"),
    ],
)
def test_the_printed_threshold_is_the_true_one(patients, condition, line):
    best = np.where(patients.eval(condition), "r", "q")
    policy = dtr.learn(one_stage(patients, best), "value-search")
    assert (policy.recommend(patients) == best).all()
    assert line in str(policy.outline())


@pytest.mark.parametrize("regime", ["threshold", "linear"])
def test_each_group_gets_the_best_of_its_own_options(patients, regime):
    east, low = patients["site"] == "east", patients["x"].fillna(0) <= 4
    second = np.random.default_rng(2).random(len(patients)) < 0.5
    frame = patients.assign(
        x=patients["x"].fillna(0),
        a=np.where(east, np.where(second, "p", "q"), np.where(second, "r", "s")),
    )
    best = np.where(east, np.where(low, "p", "q"), np.where(low, "s", "r"))
    policy = dtr.learn(one_stage(frame, best, options_by="site"), "value-search", regime=regime)
    recommended = policy.recommend(frame)
    assert (recommended.isin(["p", "q"]) == east).all()
    assert (recommended == best).mean() > 0.95


def start_below(column, cut):
    return lambda history, parameters: np.where(history[column] < parameters[cut], 1, 0)


CUTS = Parametrised(
    {"a1": start_below("x1", "first"), "a2": start_below("x2", "second")},
    {"first": (0, 800), "second": (0, 800)},
)


def test_a_users_regime_is_tuned_but_not_saved(tmp_path):
    scenario = resolve("scenario", "cd4")
    policy = dtr.learn(scenario.draw(3000, 0), "value-search", regime=CUTS)
    assert policy.rule("a1").parameters == pytest.approx({"first": 250, "second": 360}, abs=35)
    assert policy.recommend(pd.DataFrame({"x1": [100, 500]}), "a1").tolist() == [1, 0]
    with pytest.raises(dtr.DTRError, match=r"cannot be saved.*Parametrised"):
        dtr.save(policy, tmp_path / "policy.dtr")
    assert not list(tmp_path.iterdir())


def test_a_users_function_sees_labels(patients):
    def rule(history, parameters):
        return np.where((history["site"] == "east") & (history["x"] > parameters["cut"]), "p", "q")

    best = np.where((patients["site"] == "east") & (patients["x"] > 4), "p", "q")
    regime = Parametrised({"a": rule}, {"cut": (0, 9)})
    policy = dtr.learn(one_stage(patients, best), "value-search", regime=regime)
    assert (policy.recommend(patients) == best).all()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"a": lambda h, p: np.where(h["y"] > p["cut"], "p", "q")}, "asked for 'y'"),
        ({"a": lambda h, p: np.where(h["x"] > p["cut"], "p", "P")}, "'P', which is not an option"),
        ({"a": lambda h, p: "p" if h["x"] > p["cut"] else "q"}, "np.where"),
        ({"b": lambda h, p: "p"}, "the stages are 'a'"),
    ],
)
def test_a_faulty_function_is_explained(patients, rules, message):
    regime = Parametrised(rules, {"cut": (0, 9)})
    with pytest.raises(dtr.SettingError, match=message):
        dtr.learn(one_stage(patients, "p"), "value-search", regime=regime)


def test_bad_settings_are_refused():
    with pytest.raises(dtr.SettingError, match="finite range"):
        Parametrised(CUTS.rules, {"first": (3, 1)})
    with pytest.raises(dtr.SettingError, match="needs estimator='aipw'"):
        dtr.method("value-search", estimator="ipw", outcome_model="forest")


@pytest.mark.parametrize("regime", ["threshold", "linear"])
def test_a_policy_survives_saving(tmp_path, patients, regime):
    study = one_stage(patients, np.where(patients["x"].isna(), "p", "r"))
    policy = dtr.learn(study, "value-search", regime=regime)
    dtr.save(policy, tmp_path / "policy.dtr")
    assert dtr.load(tmp_path / "policy.dtr").recommend(patients).equals(policy.recommend(patients))
