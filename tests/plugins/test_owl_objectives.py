"""Hinge fits against a general solver, and the smooth surrogate against its formula."""

import clarabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

import dtr
from dtr.extend import Encoder, resolve
from dtr_owl.designs import StageDesign, by_stage, size
from dtr_owl.hinge import hinge_path, without_negative_weights
from dtr_owl.product import surrogate


def least_hinge_loss(leads, owners, weights, ridge):
    """min Σ weights ξ + Σ ridge θ², where ξ ≥ 0 and ξ[owners] ≥ 1 − leads θ."""
    n, p = len(weights), len(ridge)
    slack = sparse.eye(n, format="csr")
    constraints = sparse.bmat([[sparse.csr_matrix(-leads), -slack[owners]], [None, -slack]], "csc")
    quiet = clarabel.DefaultSettings()
    quiet.verbose = False
    solver = clarabel.DefaultSolver(
        sparse.diags(np.append(2 * ridge, np.zeros(n)), format="csc"),
        np.append(np.zeros(p), weights),
        constraints,
        np.append(-np.ones(len(owners)), np.zeros(n)),
        [clarabel.NonnegativeConeT(constraints.shape[0])],
        quiet,
    )
    return solver.solve().obj_val


@pytest.mark.parametrize("weighting", ["original", "modified", "residual"])
def test_each_bowl_rule_minimises_its_hinge_objective(weighting):
    study, penalty = resolve("scenario", "three-stage").draw(200, 0), 0.01
    policy = dtr.learn(study, "bowl", weighting=weighting, lambdas=[penalty])
    for rule, problem in zip(policy.rules, policy.problems, strict=True):
        gains = (problem.scores[:, 1] - problem.scores[:, 0]) * problem.weights
        weights, labels = np.abs(gains) / np.abs(gains).sum(), np.sign(gains)
        design = Encoder.fit(problem.features, problem.weights).matrix(problem.features, True)
        f = rule.form.scores(problem.features) @ [-1, 1]
        # The intercept bears a ninth of the penalty.
        ridge = penalty * np.append(1 / 9, np.ones(design.shape[1] - 1))
        coefficients = np.linalg.lstsq(design, f, rcond=None)[0]
        reached = weights @ np.maximum(1 - labels * f, 0) + ridge @ coefficients**2
        best = least_hinge_loss(labels[:, None] * design, np.arange(len(f)), weights, ridge)
        assert reached == pytest.approx(best, abs=1e-5)


def random_stages(rng, n, options, partial):
    """Patients mostly get a linear rule's option; under `partial` some skip or lack an option."""
    stages = []
    for count in options:
        rows = np.flatnonzero(rng.random(n) < (0.7 if partial else 1))
        design = np.column_stack([np.ones(len(rows)), rng.normal(size=(len(rows), 3))])
        noise = 0.4 * rng.gumbel(size=(len(rows), count))
        received = (design @ rng.normal(size=(4, count)) + noise).argmax(axis=1)
        open = rng.random((len(rows), count)) < (0.8 if partial else 1)
        open[np.arange(len(rows)), received] = True
        stages.append(StageDesign(rows, design, received, open))
    return stages


DESIGNS = st.sampled_from([(2,), (2, 2), (2, 2, 2), (3, 2), (2, 4)])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), DESIGNS, st.booleans(), st.sampled_from([1e-4, 1e-2, 1.0]))
def test_sowl_minimises_its_hinge_objective(seed, options, partial, penalty):
    rng, n = np.random.default_rng(seed), 60
    stages = random_stages(rng, n, options, partial)
    weights = rng.exponential(size=n) ** 2 * (rng.random(n) < 0.9) / n
    leads, owners, ridge = [], [], np.full(size(stages), penalty)
    for k, stage in enumerate(stages):
        by_stage(stages, ridge)[k][0] = 0
        for i, rival in np.argwhere(stage.open):
            if rival != stage.received[i]:
                leads.append(np.zeros(size(stages)))
                direction = stage.vertices[stage.received[i]] - stage.vertices[rival]
                assert np.linalg.norm(direction) == pytest.approx(1)
                by_stage(stages, leads[-1])[k][:] = np.outer(stage.design[i], direction)
                owners.append(stage.rows[i])
    [[coefficients]] = hinge_path(stages, weights[None], [penalty])
    losses = np.zeros(n)
    np.maximum.at(losses, owners, 1 - np.array(leads) @ coefficients)
    best = least_hinge_loss(np.array(leads), owners, weights, ridge)
    assert weights @ losses + ridge @ coefficients**2 == pytest.approx(best, abs=1e-6)


def weight_of_followers(stages, weights, coefficients):
    following = np.ones(weights.shape[1], bool)
    for stage, part in zip(stages, by_stage(stages, coefficients), strict=True):
        scores = np.where(stage.open, stage.design @ part @ stage.vertices.T, -np.inf)
        following[stage.rows] &= scores.argmax(axis=1) == stage.received
    return weights @ following


@given(st.integers(0, 10_000), DESIGNS, st.booleans())
def test_stand_ins_change_every_regimes_value_by_one_constant(seed, options, partial):
    rng, n = np.random.default_rng(seed), 40
    stages = random_stages(rng, n, options, partial)
    weights = rng.normal(size=n) * (rng.random((3, n)) < 0.8)
    stand_ins, positive = without_negative_weights(stages, weights)
    assert (positive >= 0).all()
    for regime in rng.normal(size=(5, size(stages))):
        signed = weight_of_followers(stages, weights, regime)
        expected = signed - np.minimum(weights, 0).sum(axis=1)
        assert weight_of_followers(stand_ins, positive, regime) == pytest.approx(expected)


def test_the_product_surrogate_is_the_published_one():
    rng = np.random.default_rng(0)
    stages, weights = random_stages(rng, 40, (2, 2), False), rng.normal(size=40)
    coefficients, product = rng.normal(size=size(stages)), weights.copy()
    for stage, part in zip(stages, by_stage(stages, coefficients), strict=True):
        lead = np.sign(stage.vertices[stage.received, 0]) * (stage.design @ part[:, 0])
        product *= 1 + lead / np.sqrt(1 + lead**2)
    assert surrogate(stages, weights[None], coefficients[None])[0] == pytest.approx(
        product.sum() / 4
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), DESIGNS, st.booleans())
def test_the_product_surrogates_gradient(seed, options, partial):
    rng = np.random.default_rng(seed)
    stages, weights = random_stages(rng, 30, options, partial), rng.normal(size=(2, 30))
    point = rng.normal(size=(2, size(stages)))
    numeric = optimize.approx_fprime(
        point.ravel(), lambda flat: surrogate(stages, weights, flat.reshape(2, -1))[0]
    )
    assert surrogate(stages, weights, point)[1].ravel() == pytest.approx(numeric, abs=1e-5)
