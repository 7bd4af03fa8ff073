import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression

from dtr.data.encoding import Encoder
from dtr.data.features import Column, Features
from dtr.data.linear_form import LinearForm
from dtr.numerics.arrays import shortest_between
from dtr.numerics.folds import deal
from dtr.numerics.forest import Forest
from dtr.numerics.linear import least_squares
from dtr.numerics.logistic import fit_logistic, softmax
from dtr.numerics.ridge import evidence_penalties

seeds = st.integers(0, 10_000)


@given(seeds)
def test_least_squares_with_redundant_columns(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 3))
    x = np.column_stack([x, x[:, 0] - x[:, 1], np.full(40, 0.3)])
    y, w = rng.normal(size=40), rng.random(40)
    level, slopes = least_squares(x, y, w)
    np.testing.assert_allclose(
        level + x @ slopes, LinearRegression().fit(x[:, :3], y, w).predict(x[:, :3]), atol=1e-9
    )


@given(seeds, st.integers(3, 5))
def test_multinomial_ridge_matches_scikit_learn(seed, k):
    rng = np.random.default_rng(seed)
    x, a, w = rng.normal(size=(90, 2)), np.arange(90) % k, rng.random(90) + 0.5
    matrix, open = np.column_stack([np.ones(90), x]), np.ones((90, k), bool)
    ours = softmax(matrix @ fit_logistic(matrix, a, open, w, np.array([0, 4.0, 4.0])), open)
    theirs = LogisticRegression(C=0.25, tol=1e-10, solver="newton-cg").fit(x, a, w).predict_proba(x)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_the_evidence_matches_bayesian_ridge():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 20))
    y = x @ rng.normal(0, 0.2, 20) + rng.normal(size=300)
    x, y = x - x.mean(axis=0), y - y.mean()
    penalty, _ = evidence_penalties(x.T @ x, x.T @ y[:, None], y @ y, 300, np.zeros(20, int))
    theirs = BayesianRidge().fit(x, y)
    assert penalty[0] == pytest.approx(theirs.lambda_ / theirs.alpha_, rel=0.03)


def test_a_forest_recovers_a_step():
    x = np.random.default_rng(0).normal(size=(500, 3))
    target = np.column_stack([x[:, 1] > 0, x[:, 1] <= 0]) * 1.0
    forest = Forest.fit(x, target, np.ones(500), 10, 0, max_depth=1)
    assert forest.uses.tolist() == [1]
    np.testing.assert_allclose(forest.predict(np.array([[0, 1, 0], [0, -1, 0.0]])), np.eye(2))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=80), st.integers(2, 6), seeds)
def test_folds_spread_every_stratum_evenly(strata, count, seed):
    strata = np.array(strata)
    folds = deal(strata, count, seed)
    for members in (folds, *(folds[strata == s] for s in set(strata))):
        assert np.ptp(np.bincount(members, minlength=count)) <= 1


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e6))
def test_a_rounded_threshold_separates_its_neighbours(low, gap):
    assert low <= shortest_between(low, low + gap) < low + gap


@given(seeds, st.sampled_from([1e-4, 1, 1e5]), st.sampled_from([0, 2000]))
def test_a_printed_linear_form_is_the_form(seed, unit, origin):
    rng = np.random.default_rng(seed)
    features = Features((rng.normal(size=(30, 2)) + origin) * unit, (Column("u"), Column("v")))
    encoder, slopes = Encoder.fit(features), rng.normal(size=(2, 1))
    form = LinearForm.of(encoder, np.array([0.7]), slopes)
    by_hand = eval(
        form.formula(0, features.columns).replace("×", "*"),
        dict(zip("uv", features.values.T, strict=True)),
    )
    np.testing.assert_allclose(form.scores(features)[:, 0], by_hand, atol=1e-9)
    np.testing.assert_allclose(by_hand, 0.7 + encoder.matrix(features) @ slopes[:, 0], atol=1e-4)
