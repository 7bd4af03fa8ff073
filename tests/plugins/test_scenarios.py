import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtr
import dtr_scenarios as models
from dtr.extend import resolve

EVERY = [scenario() for scenario in models.dtr_scenarios()]
each = pytest.mark.parametrize("scenario", EVERY, ids=lambda scenario: scenario.name)


def mean_and_se(values, weights=None):
    weights = np.ones(len(values)) if weights is None else np.asarray(weights)
    mean = np.average(values, weights=weights)
    return mean, np.linalg.norm(weights * (values - mean)) / weights.sum()


def followers(study, policy):
    """Inverse probability weights from the known design: a route to the value through draws."""
    weights = study.weights.copy()
    for k, data in enumerate(study.decisions):
        weights[data.rows] *= (policy.decide(study, k) == data.received) * data.n_options
    return weights


@pytest.mark.parametrize(
    ("name", "optimum", "within"),
    [
        ("three-stage", 20, 1e-12),
        ("wide-linear", 20, 1e-12),
        ("wide-tree", 20, 1e-12),
        ("two-stage-1", 7.254, 0.015),
        ("two-stage-2", 3.771, 0.003),
        ("cd4", 1120, 0.3),
    ],
)
def test_published_optima(name, optimum, within):
    assert resolve("scenario", name).optimum == pytest.approx(optimum, abs=within)


def test_confounded_optimum_in_closed_form():
    # E 2x1², E x1 1{x1 > -1/4}, E x2², and E max(x2, 0) after each first treatment.
    later = (1.75 * 1.75**2 / 6 + 1.25 * 1.25**2 / 6) / 3
    optimum = 1.5 + (1.5**2 - 0.25**2) / 6 - (0.75 + 0.25**2) + later
    assert models.Confounded().optimum == pytest.approx(optimum, abs=2e-3)


@each
def test_draws_repeat_with_the_seed(scenario):
    assert scenario.table(60, 3).equals(scenario.table(60, 3))
    assert not scenario.table(60, 3).equals(scenario.table(60, 4))
    assert len(scenario.draw(300)) == 300


@each
@settings(max_examples=4, deadline=None, derandomize=True)
@given(cut=st.floats(0.02, 0.5), which=st.integers(0, 99), seed=st.integers(0, 99))
def test_no_departure_beats_the_optimal_policy(scenario, cut, which, seed):
    best = scenario.optimal_policy
    stage = list(best.stages)[which % len(best.stages)]

    def departing(history):
        choice = best.recommend(history, stage).to_numpy()
        random = np.random.default_rng(seed)
        return np.where(random.random(len(choice)) < cut, random.permutation(choice), choice)

    assert scenario.value(dtr.FixedPolicy(best.stages | {stage: departing})) <= (
        scenario.optimum + 2e-3
    )


@pytest.mark.parametrize(
    "scenario",
    [
        models.ThreeStage(),
        models.WideTree(),
        models.TwoStage2(),
        models.NonRegular(case=4),
        models.Example3(),
        models.Trial(effect=2),
        models.Sampled(),
        models.Visits(visits=3),
    ],
    ids=repr,
)
def test_those_who_followed_a_policy_in_a_trial_reach_its_value(scenario):
    study = scenario.draw(20_000, 1)
    constant = dtr.FixedPolicy({d.name: d.treatment.labels[0] for d in study.decisions})
    for policy in (scenario.optimal_policy, constant):
        mean, se = mean_and_se(study.total, followers(study, policy))
        assert abs(mean - scenario.value(policy)) < 3.5 * se


@pytest.mark.parametrize(
    ("scenario", "floor"),
    [
        (models.Example1(), 0.062),
        (models.Example1(layers=4), 0.124),
        (models.Example2(noise=10), 0.057),
        (models.Example3(), 0.003),
        (models.Example3(layers=4), 0.107),
        (models.Example4(), 0.004),
    ],
    ids=repr,
)
def test_bayes_error_of_the_hierarchical_examples(scenario, floor):
    study = scenario.draw(20_000)
    missed = scenario.optimal_policy.decide(study, 0) != scenario.best_options(study)[0]
    assert missed.mean() == pytest.approx(floor, rel=0.06, abs=0.002)
    assert "best" not in study.decisions[0].features.names


@pytest.mark.parametrize("case", range(1, 7))
def test_non_regular_coefficients_match_saturated_q_learning(case):
    scenario = models.NonRegular(case=case)
    table = scenario.table(100_000)
    cells = table.groupby(["o2", "a1", "a2"])["y"].mean().groupby(["o2", "a1"]).max()
    carried = table.join(cells.rename("v"), on=["o2", "a1"])["v"]
    design = np.column_stack([np.ones(len(table)), table.o1, table.a1, table.o1 * table.a1])
    fitted = np.linalg.lstsq(design, carried)[0]
    assert fitted == pytest.approx(list(scenario.coefficients.values()), abs=0.015)


def test_without_an_effect_every_policy_is_equal():
    scenario = models.Trial(effect=0)
    values = {scenario.value(dtr.FixedPolicy({"a1": a, "a2": 1 - a})) for a in (0, 1)}
    assert values == {scenario.optimum}


@pytest.mark.parametrize("measure", ["rmst", "probability"])
def test_survival_value_matches_draws_weighted_by_the_true_censoring(measure):
    scenario = models.CensoredSurvival(measure=measure)
    study = scenario.draw(60_000)
    table, end = study.frame, np.minimum(study.frame["time"], 4)
    hazard = np.exp(0.6 * table.x) * np.fmin(end, table.t2)
    hazard += (np.exp(0.5 * (table.x + table.marker)) * (end - table.t2)).fillna(0)
    weights = followers(study, scenario.optimal_policy) * np.exp(0.12 * hazard)
    seen = ~np.isnan(study.final)
    mean, se = mean_and_se(study.final[seen], weights[seen])
    assert abs(mean - scenario.optimum) < 3 * se


@pytest.mark.parametrize("name", ["dropout", "survival", "sampled"])
def test_the_naive_analysis_is_biased(name):
    scenario = resolve("scenario", name)
    naive = scenario.naive(scenario.draw(20_000))
    mean, se = mean_and_se(naive.total, followers(naive, scenario.optimal_policy))
    assert abs(mean - scenario.optimum) > 6 * se


def test_ignoring_clusters_understates_the_error():
    scenario = models.Clustered()
    means, ses = np.transpose([mean_and_se(scenario.table(900, seed).y) for seed in range(100)])
    sizes = scenario.table(900).clinic.value_counts()
    assert means.std() > 2 * ses.mean()
    assert len(sizes) == 30
    assert sizes.max() > 2 * sizes.min()
    assert scenario.naive(scenario.draw(900)).clusters is None


def test_confounded_needs_the_squares():
    scenario, policy = models.Confounded(), dtr.FixedPolicy({"a1": 1, "a2": 1})
    study = scenario.draw(20_000)

    def error(evaluator, **model):
        estimate = dtr.evaluate(study, policy, evaluator=evaluator, **model)
        return abs(estimate.value - scenario.value(policy))

    assert error("ipw", propensity_model=scenario.propensity_formulas) < 0.08
    assert error("regression", outcome_model=scenario.outcome_formulas) < 0.08
    assert error("ipw", propensity_model="linear") > 0.25
    assert error("regression", outcome_model="linear") > 0.25


def test_visits_vary_in_number():
    counts = models.Visits().table(500).groupby("id").size()
    assert set(counts) == set(range(1, 13))


def test_a_policy_sees_only_what_came_before():
    seen = []

    def peeking(history):
        seen.append(list(history.columns))
        return 0

    models.Trial().value(dtr.FixedPolicy({"a1": peeking, "a2": peeking}))
    assert seen == [["x", "z"], ["x", "z", "a1", "response"]]


@pytest.mark.parametrize("option", [2, "drug", None])
def test_an_option_the_scenario_lacks_is_refused(option):
    with pytest.raises(dtr.SettingError, match="options there are 0, 1"):
        models.Trial().value(dtr.FixedPolicy({"a1": option, "a2": 0}))
