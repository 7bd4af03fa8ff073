"""estimator="paper" against the paper's objectives, written out term by term in its embedding."""

import clarabel
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import dtr
from dtr.extend import margins

TREE = dtr.Hierarchy({"a": {"a1": ["x", "y"], "a2": []}, "b": ["b1", "b2"], "c": []})
CHANCES = dict(zip(TREE.leaves, [0.1, 0.15, 0.2, 0.25, 0.2, 0.1], strict=True))
COLUMNS = ["u", "v"]
N = 60


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N, 2)), columns=COLUMNS)
    frame[COLUMNS] = (frame - frame.mean()) / frame.std(ddof=0)
    frame["t"] = rng.permutation(np.resize(TREE.leaves, N))
    frame["r"] = 2 * frame.u * frame.t.isin(["x", "b1"]) + rng.normal(0.3, 1, N)
    return frame


@pytest.fixture(scope="module")
def patients():
    return pd.DataFrame(np.random.default_rng(1).normal(size=(400, 2)), columns=COLUMNS)


def learn(frame, method="hoal", **settings):
    stage = dtr.Stage("t", COLUMNS, TREE, probabilities=CHANCES)
    study = dtr.Study(frame, [stage], "r", better="higher")
    return dtr.learn(study, method, estimator="paper", **settings)


def chance(node):
    return sum(CHANCES[leaf] for leaf in TREE.leaves if node in TREE.path(TREE.leaf(leaf)))


def design_of(frame, patients, kernel):
    """A constant and the covariates, or features whose inner products are the Gaussian kernel."""
    x, new = frame[COLUMNS].to_numpy(), patients[COLUMNS].to_numpy()
    if kernel == "gaussian":

        def gram(rows):
            return np.exp(-((rows[:, None] - x) ** 2).sum(axis=2) / (2 * 0.4**2))

        new = np.linalg.solve(np.linalg.cholesky(gram(x)), gram(new).T).T
    return np.column_stack([np.ones(len(new)), new])


def sibling_terms(frame, design, points):
    """The signed weight and the row of each term of (2.9), for W laid out as one vector."""
    weights, rows = [], []
    for x, leaf, reward in zip(design, frame.t, frame.r, strict=True):
        for node in TREE.path(TREE.leaf(leaf)):
            for sibling in set(TREE.children[TREE.parents[node]]) - {node}:
                weights.append(reward / chance(node) / N)
                rows.append(np.outer(x, points[TREE.names[node]] - points[TREE.names[sibling]]))
    return np.array(weights), np.reshape(rows, (len(rows), -1))


def top_down(design, w, points):
    leaves = []
    for f in design @ w.reshape(design.shape[1], -1):
        node = 0
        while TREE.children[node]:
            node = max(TREE.children[node], key=lambda child: f @ points[TREE.names[child]])
        leaves.append(TREE.names[node])
    return leaves


def minimise(objective, size):
    return optimize.minimize(objective, np.zeros(size), jac=True, method="L-BFGS-B", tol=1e-14).x


def hinge_by_the_dual(weights, rows, penalty):
    signed, count = np.sign(weights)[:, None] * rows, len(rows)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    quadratic = sparse.csc_matrix(np.triu(signed @ signed.T / (2 * penalty)))
    box = sparse.vstack([sparse.eye(count), -sparse.eye(count)], format="csc")
    limits, cones = np.r_[np.abs(weights), np.zeros(count)], [clarabel.NonnegativeConeT(2 * count)]
    solution = clarabel.DefaultSolver(
        quadratic, -np.ones(count), box, limits, cones, settings
    ).solve()
    return np.array(solution.x) @ signed / (2 * penalty)


def bandwidth(kernel):
    return {"kernel": kernel} | ({"bandwidths": [0.4]} if kernel == "gaussian" else {})


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_closed_forms_minimise_2_9_and_2_12(frame, patients, kernel):
    points, design = margins.embed(TREE), design_of(frame, frame, kernel)
    weights, rows = sibling_terms(frame, design, points)
    penalties = np.where(np.arange(rows.shape[1]) < len(TREE.leaves) - 1, 4.0, 1.0)

    def linear_loss(weights):
        pull = weights @ rows
        return lambda w: (penalties @ w**2 - pull @ w, 2 * penalties * w - pull)

    plain = minimise(linear_loss(weights), rows.shape[1])
    adaptive = minimise(linear_loss(weights / (1 + np.abs(rows @ plain) ** 0.7)), rows.shape[1])
    new, settings = (
        design_of(frame, patients, kernel),
        bandwidth(kernel) | {"intercept_penalties": [4]},
    )
    policy = learn(frame, loss="linear", **settings)
    assert policy.recommend(patients).tolist() == top_down(new, plain, points)
    policy = learn(frame, loss="weighted-linear", gammas=[0.7], **settings)
    assert policy.recommend(patients).tolist() == top_down(new, adaptive, points)
    assert policy.rule().holds_patients == (kernel == "gaussian")


@pytest.mark.parametrize(
    ("kernel", "delta"), [("linear", 5**0.5), ("linear", 0.5), ("gaussian", 3)]
)
def test_hinge_decides_as_the_dual_programme_does(frame, patients, kernel, delta):
    points = margins.embed(TREE, delta)
    w = hinge_by_the_dual(*sibling_terms(frame, design_of(frame, frame, kernel), points), 0.05)
    policy = learn(frame, loss="hinge", lambdas=[0.05], delta=delta, **bandwidth(kernel))
    expected = top_down(design_of(frame, patients, kernel), w, points)
    assert policy.recommend(patients).tolist() == expected


def lum_fit(signed_weights, rows, penalty):
    signed, weights = np.sign(signed_weights)[:, None] * rows, np.abs(signed_weights)

    def objective(w):
        u = signed @ w
        far = np.maximum(u, 0.5)
        value = weights @ np.where(u < 0.5, 1 - u, 0.25 / far) + penalty * w @ w
        return value, 2 * penalty * w - (weights * 0.25 / far**2) @ signed

    return minimise(objective, rows.shape[1])


def test_moml_minimises_the_lum_loss_over_the_leaves(frame, patients):
    vertices, design = margins.simplex(len(TREE.leaves)), design_of(frame, frame, "linear")
    given = vertices[[TREE.leaves.index(leaf) for leaf in frame.t]]
    rows = (design[:, :, None] * given[:, None]).reshape(N, -1)
    w = lum_fit((frame.r / frame.t.map(CHANCES) / N).to_numpy(), rows, 0.1)
    best = (design_of(frame, patients, "linear") @ w.reshape(3, -1) @ vertices.T).argmax(axis=1)
    expected = [TREE.leaves[j] for j in best]
    assert learn(frame, "moml", lambdas=[0.1]).recommend(patients).tolist() == expected


@pytest.mark.parametrize("method", ["smoml", "sbowl"])
def test_sequential_comparators_fit_the_first_layer_on_its_own(frame, patients, method):
    design, new = (design_of(frame, table, "linear") for table in (frame, patients))
    branch = np.array([TREE.path(TREE.leaf(leaf))[0] for leaf in frame.t])
    rewards, chances = frame.r.to_numpy() / N, np.array([0, chance(1), chance(2), chance(3)])
    if method == "smoml":
        vertices = margins.simplex(3)
        rows = (design[:, :, None] * vertices[branch - 1, None]).reshape(N, -1)
        scores = new @ lum_fit(rewards / chances[branch], rows, 0.1).reshape(3, -1) @ vertices.T
    else:
        signed = [rewards / np.where(branch == j, chances[j], chances[j] - 1) for j in (1, 2, 3)]
        scores = new @ np.transpose([hinge_by_the_dual(one, design, 0.1) for one in signed])
    recommended = learn(frame, method, lambdas=[0.1]).recommend(patients)
    assert [TREE.path(TREE.leaf(leaf))[0] for leaf in recommended] == list(scores.argmax(1) + 1)


def test_validation_patients_choose_but_do_not_teach(frame, patients):
    settings = {"loss": "linear", "intercept_penalties": [1], "validation": 0.5}
    policy = learn(frame, **settings)
    [held] = margins.held_out_rows(policy.problems[0], 0.5)
    altered = frame.assign(r=np.where(np.isin(np.arange(N), held), -9 * frame.r, frame.r))
    assert len(held) == N / 2
    assert learn(altered, **settings).recommend(patients).equals(policy.recommend(patients))
