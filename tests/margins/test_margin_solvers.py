"""The solvers against general-purpose optimisers."""

import clarabel
import numpy as np
import pytest
from scipy import optimize, sparse

import dtr
from dtr import margins
from dtr.margins import solving
from dtr.margins.closed_forms import largest_pull, pull

LOSSES = {
    "hinge": lambda u: np.maximum(1 - u, 0),
    "logistic": lambda u: np.logaddexp(0, -u),
    "lum": lambda u: np.where(u < 0.5, 1 - u, 0.25 / np.maximum(u, 0.5)),
}


def example(options, closed=False, n=60, seed=0):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(n), rng.normal(size=(n, 3))])
    scores = np.outer(design[:, 1], np.arange(options)) + rng.normal(size=(n, options))
    open = np.ones((n, options), bool)
    if closed:
        open[design[:, 2] > 0, -1] = False
    weights = rng.uniform(0, 2, n) / n
    return design, margins.MarginProblem.pairwise(scores, open), weights


def terms(design, problem, weights):
    """Each comparison of two open options, written out as a signed gain and a row."""
    gains, rows, masses = [], [], []
    for x, scores, open, weight in zip(design, problem.scores, problem.open, weights, strict=True):
        for a in np.flatnonzero(open):
            for b in np.flatnonzero(open[:a]):
                gains.append(weight * (scores[a] - scores[b]))
                rows.append(np.outer(x, problem.vertices[a] - problem.vertices[b]).ravel())
                masses.append(weight)
    return np.array(gains), np.array(rows), np.array(masses)


def objective(w, gains, rows, loss, penalty):
    return np.abs(gains) @ LOSSES[loss](np.sign(gains) * (rows @ w)) + penalty * w @ w


def hinge_by_clarabel(gains, rows, penalty):
    """The primal programme, in the coefficients and one slack for each term."""
    count, width = rows.shape
    quadratic = sparse.diags(np.r_[np.full(width, 2 * penalty), np.zeros(count)], format="csc")
    slack = -sparse.eye(count)
    limits = sparse.bmat([[-np.sign(gains)[:, None] * rows, slack], [None, slack]], format="csc")
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    linear, bounds = np.r_[np.zeros(width), np.abs(gains)], np.repeat([-1.0, 0.0], count)
    cones = [clarabel.NonnegativeConeT(2 * count)]
    return (
        clarabel.DefaultSolver(quadratic, linear, limits, bounds, cones, settings).solve().obj_val
    )


@pytest.mark.parametrize(("options", "closed"), [(2, False), (3, False), (4, True)])
def test_hinge_path_matches_a_qp_solver(options, closed):
    case = example(options, closed)
    gains, rows, _ = terms(*case)
    lambdas = [10, 0.3, 0.01, 1e-4]
    for penalty, w in zip(lambdas, margins.solve(*case, "hinge", lambdas), strict=True):
        reached = objective(w.ravel(), gains, rows, "hinge", penalty)
        assert reached == pytest.approx(hinge_by_clarabel(gains, rows, penalty), abs=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "lum"])
def test_smooth_losses_match_a_numerical_minimiser(loss):
    case = example(3, closed=True)
    gains, rows, _ = terms(*case)
    for penalty, w in zip([1, 0.005], margins.solve(*case, loss, [1, 0.005]), strict=True):
        best = optimize.minimize(objective, np.zeros(w.size), (gains, rows, loss, penalty))
        assert objective(w.ravel(), gains, rows, loss, penalty) == pytest.approx(best.fun, abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_l1_drops_noise_and_no_nearby_point_is_better(loss):
    case = example(3, n=200)
    gains, rows, _ = terms(*case)
    [w] = margins.solve(*case, loss, [0.02], sparsities=[0.25])
    kappa = 0.25 * largest_pull(pull(*case))

    def total(w):
        lasso = kappa * np.linalg.norm(w[1:], axis=1).sum()
        return objective(w.ravel(), gains, rows, loss, 0.02) + lasso

    assert w[1].any() and not w[2:].any()
    nudges = np.vstack([np.eye(w.size), -np.eye(w.size)]).reshape(-1, *w.shape)
    assert min(total(w + 1e-3 * nudge) for nudge in nudges) > total(w) - 1e-7


@pytest.mark.parametrize("closed", [False, True])
def test_restricted_linear_loss_is_ridge_regression_of_open_contrasts(closed):
    design, problem, weights = example(3, closed)
    weights /= weights.sum()
    gains, rows, masses = terms(design, problem, weights)
    # Three unit directions in two dimensions carry 3/2 of the Gram matrix.
    system = (rows.T * masses) @ rows / 1.5 + 0.1 * np.eye(rows.shape[1])
    expected = np.linalg.solve(system, gains @ rows)
    [w] = margins.solve_restricted(design, problem, weights, [0.1])
    np.testing.assert_allclose(w.ravel(), expected)

    [w] = margins.solve_restricted(design, problem, weights, [0.1], sparsities=[0.3])
    slope = (gains @ rows - system @ w.ravel()).reshape(w.shape)
    kappa = 0.3 * largest_pull(pull(design, problem, weights))
    norms = np.linalg.norm(w[1:], axis=1, keepdims=True)
    kept = norms[:, 0] > 0
    np.testing.assert_allclose(slope[1:][kept], kappa * w[1:][kept] / norms[kept], atol=1e-5)
    assert not kept.all() and (np.linalg.norm(slope[1:][~kept], axis=1) < kappa).all()


def test_too_many_comparisons_are_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(solving, "MAX_TERMS", 100)
    with pytest.raises(dtr.DTRError, match="weighted-linear"):
        margins.solve(*example(4), "hinge", [1.0])
