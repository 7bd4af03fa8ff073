"""The `svm` rule, its kernels and its tuning, on problems with a known answer."""

import numpy as np
import pytest

import dtr
from dtr import margins
from dtr.margins import kernels, tuning

KERNELS = ["linear", "gaussian"]


def problem_of(best, n=400, columns=4, options=2, seed=0, **more):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, columns))
    scores = 2.0 * np.eye(options)[best(x).astype(int)] + rng.normal(size=(n, options))
    return dtr.DecisionProblem(x, scores, **more)


def accuracy(rule, best, columns=4):
    x = np.random.default_rng(99).normal(size=(2000, columns))
    return (rule.decide(x) == best(x)).mean()


def half_plane(x):
    return x[:, 0] + x[:, 1] > 0.5


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_finds_linear_boundaries_among_three_options(loss):
    def best(x):
        return x[:, :3].argmax(axis=1)

    assert accuracy(margins.SVM(loss=loss).fit(problem_of(best, options=3)), best) > 0.92


@pytest.mark.parametrize(
    "best", [lambda x: x[:, 0] ** 2 + x[:, 1] ** 2 > 1.4, lambda x: x[:, 0] * x[:, 1] > 0]
)
def test_gaussian_kernel_finds_a_ring_and_a_pure_interaction(best):
    assert accuracy(margins.SVM(kernel="gaussian").fit(problem_of(best)), best) > 0.8


def test_l1_keeps_the_covariates_that_matter():
    rule = margins.SVM(penalty="l1").fit(problem_of(half_plane, columns=30))
    assert {0, 1} <= set(rule.uses) and len(rule.uses) <= 5


def test_follows_the_sum_of_gains_not_the_vote():
    gains = np.tile([1.0, 1.0, -10.0], 20)
    rule = margins.SVM().fit(dtr.DecisionProblem(np.ones((60, 1)), np.c_[0 * gains, gains]))
    assert rule.decide([[1.0]]) == [0]


@pytest.mark.parametrize("kernel", KERNELS)
def test_units_shifts_and_column_order_change_nothing(kernel):
    problem = problem_of(half_plane, n=150, options=3)
    x = problem.features.values
    moved = x[:, ::-1] * [1e3, 1, 1e-3, 7] + 50
    other = dtr.DecisionProblem(moved, 40 * problem.scores + 1000)
    learner = margins.SVM(kernel=kernel)
    assert (learner.fit(problem).decide(x) == learner.fit(other).decide(moved)).all()


@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_steer_the_solver_when_patients_tie(seed):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(120), np.eye(12)[rng.integers(12, size=120)]])
    scores, open = rng.normal(size=(120, 4)), np.ones((120, 4), bool)
    one, other = (
        margins.Objective.of("hinge", "l2", 120).path(
            design, margins.MarginProblem.pairwise(version, open), np.ones(120)
        )
        for version in (scores, 37 * scores + 1000)
    )
    np.testing.assert_allclose(one, other, atol=1e-8)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_closed_options_score_is_ignored(kernel):
    open = np.c_[np.ones((150, 2), bool), np.arange(150) % 2 == 0]
    problem = problem_of(half_plane, n=150, options=3, open=open)
    wild = problem.replace(scores=np.where(open, problem.scores, 1e6))
    one, other = (
        margins.SVM(kernel=kernel).fit(p).decide(p.features, open) for p in (problem, wild)
    )
    assert (one == other).all() and open[np.arange(150), one].all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n", "options"), [(1, 2), (2, 2), (3, 3), (7, 2), (20, 1)])
def test_tiny_problems_give_a_rule(kernel, n, options):
    problem = problem_of(lambda x: 0 * x[:, 0], n=n, options=options)
    problem = problem.replace(scores=np.tile(np.arange(options, dtype=float), (n, 1)))
    assert (margins.SVM(kernel=kernel).fit(problem).decide(problem.features) == options - 1).all()


def test_held_out_decisions_earn_nothing_on_noise():
    gains = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        problem = dtr.DecisionProblem(rng.normal(size=(120, 40)), rng.normal(size=(120, 2)))
        _, chosen = margins.SVM(kernel="gaussian", lambdas=[0.01]).cross_fit(problem)
        gains.append(problem.value(chosen) - problem.scores.mean())
    assert np.mean(gains) < 0.09


def test_a_gaussian_rule_is_centred_on_no_patient():
    problem = problem_of(half_plane, n=200)
    rule = margins.SVM(kernel="gaussian").fit(problem)
    rows = rule.encoder.matrix(problem.features) * rule.scales
    assert not rule.holds_patients
    assert np.linalg.norm(rows[:, None] - rule.centres, axis=2).min() > 1e-3


def test_exact_features_reproduce_the_kernel_until_the_limit(monkeypatch):
    x = np.random.default_rng(0).normal(size=(40, 2))
    [basis] = margins.exact_bases(x, x, np.array([1.0, 2.0]), [0.7], seed=0)
    gram = np.exp(-(((x[:, None] - x) * [1, 2]) ** 2).sum(axis=2) / (2 * 0.7**2))
    np.testing.assert_allclose(basis.design @ basis.design.T, 1 + gram, atol=1e-7)
    assert basis.holds_patients

    monkeypatch.setattr(kernels, "MAX_EXACT_ROWS", 39)
    [basis] = margins.exact_bases(x, x, np.ones(2), [0.7], seed=0)
    assert not basis.holds_patients and len(basis.centres) <= 10


def test_a_large_study_is_tuned_on_one_fold(monkeypatch):
    monkeypatch.setattr(tuning, "MAX_CROSS_VALIDATED_ROWS", 100)
    problem = problem_of(half_plane, n=1000)
    [held] = margins.held_out_rows(problem)
    assert len(held) <= 100
    assert accuracy(margins.SVM().fit(problem), half_plane) > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "gaussian", "penalty": "l1"}, "only with kernel='linear'"),
        ({"bandwidths": [1.0]}, "needs kernel='gaussian'"),
        ({"lambdas": []}, "is empty"),
        ({"lambdas": [0.0]}, "at least"),
    ],
)
def test_contradictory_settings_are_refused(settings, message):
    with pytest.raises(dtr.DTRError, match=message):
        margins.SVM(**settings)
