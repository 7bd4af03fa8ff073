"""The optimal tree against published optima and against brute force."""

import json
from functools import cache
from itertools import combinations, permutations
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtr
import dtr_rules.search
import dtr_rules.tree
from dtr.extend import Column, Features
from dtr_rules import Tree


def total(rule, problem):
    chosen = rule.decide(problem.features, problem.open)
    assert problem.open[np.arange(len(problem)), chosen].all()
    return problem.weights @ problem.scores[np.arange(len(problem)), chosen]


def every_split(features):
    for cells, column in zip(features.values.T, features.columns, strict=True):
        blank, seen = np.isnan(cells), np.unique(cells[~np.isnan(cells)])
        if column.levels is None:
            lefts = [cells <= value for value in seen]
        else:
            lefts = [np.isin(cells, s) for r in range(len(seen)) for s in combinations(seen, r + 1)]
        for left in lefts:
            yield from (left, left | blank)


def brute_force(problem, depth, min_leaf):
    """Every split at every node, and every ranking of the options in every leaf."""
    n = len(problem)
    rankings = permutations(range(problem.n_options))
    plans = np.array([np.array(r)[problem.open[:, r].argmax(axis=1)] for r in rankings])
    earned = problem.scores[np.arange(n), plans] * problem.weights
    followed = plans == (plans if problem.received is None else problem.received)
    splits = {frozenset(np.flatnonzero(left).tolist()) for left in every_split(problem.features)}

    @cache
    def best(rows, depth):
        if depth == 0:
            return earned[followed[:, list(rows)].any(axis=1)][:, list(rows)].sum(axis=1).max()
        parts = {(rows & left, rows - left) for left in splits}
        parts = [(a, b) for a, b in parts if min(len(a), len(b)) >= min_leaf]
        return max([best(rows, 0)] + [best(a, depth - 1) + best(b, depth - 1) for a, b in parts])

    return best(frozenset(range(n)), depth)


def random_problem(seed, n, closed, received):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 4 if closed else 5)
    kinds = [
        rng.normal(size=n),
        rng.normal(size=n),
        *rng.integers([[2], [2], [6], [5]], size=(4, n)),
    ]
    columns = [*(Column(name) for name in "abcde"), Column.of("f", "vwxyz")]
    used = rng.permutation(6)[:3]
    values = np.column_stack(kinds)[:, used]
    values[rng.random((n, 3)) < rng.choice([0, 0.2], 3)] = np.nan
    open = rng.random((n, k)) < (0.7 if closed else 1)
    given = rng.choice(k, n, p=rng.dirichlet(np.ones(k)))
    open[np.arange(n), given] = True
    return dtr.DecisionProblem(
        Features(values, tuple(columns[j] for j in used)),
        rng.normal(size=(n, k)).round(rng.choice([0, 9])),
        open=open,
        weights=rng.integers(1, 4, n),
        received=given if received else None,
    )


@settings(max_examples=250)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(0, 9), (1, 2), (1, 30), (2, 7), (2, 30), (3, 12), (3, 20)]),
    st.sampled_from([1, 1, 2, 4]),
    st.sampled_from([(False, False), (False, True), (True, False)]),
)
def test_matches_brute_force(seed, shape, min_leaf, limits):
    depth, n = shape
    problem = random_problem(seed, n, *limits)
    rule = Tree(depth=depth, min_leaf=min_leaf).fit(problem)
    assert rule.exact
    assert total(rule, problem) == pytest.approx(brute_force(problem, depth, min_leaf))
    assert min(leaf.patients for leaf in rule.leaves) >= min(min_leaf, n)


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_with_closed_and_untried_options_it_is_optimal_or_says_it_is_not(seed):
    problem = random_problem(seed, 20, closed=True, received=True)
    rule = Tree(depth=2).fit(problem)
    if rule.exact:
        assert total(rule, problem) == pytest.approx(brute_force(problem, 2, 1))
    else:
        assert "nobody in its leaf received" in rule.origin


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(2, 30), (2, 120), (2, 400), (3, 40)]),
    st.sampled_from([1, 1, 5]),
    st.booleans(),
    st.sampled_from([0, 3, 30]),
)
def test_leaving_out_hopeless_cuts_changes_no_tree(seed, shape, min_leaf, received, signal):
    depth, n = shape
    problem = random_problem(seed, n, closed=seed % 4 == 0, received=received)
    first, second, _ = np.nan_to_num(problem.features.values).T > 0.3
    problem.scores[:, 1] += signal * ((first ^ second) - 0.5)
    rules = []
    for rows in (np.inf, 4):
        with mock.patch.object(dtr_rules.search, "_WORTH_NARROWING", rows):
            rules.append(Tree(depth=depth, min_leaf=min_leaf).fit(problem))
    assert repr(rules[0]) == repr(rules[1])


def test_matches_policytree(shared_data):
    folder = shared_data / "reference"
    for case in json.loads((folder / "exact_trees.json").read_text())["cases"]:
        frame = pd.read_csv(folder / case["file"])
        problem = dtr.DecisionProblem(frame.filter(like="x"), frame.filter(like="g"))
        rule = dtr.rule("tree", depth=case["depth"], min_leaf=case["min_node_size"]).fit(problem)
        assert total(rule, problem) == pytest.approx(case["total_reward"], abs=1e-8), case


def chequerboard(n=300, p=3, noise=1.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    contrast = np.sign(x[:, 0] * x[:, 1]) + noise * rng.normal(size=n)
    return dtr.DecisionProblem(x, np.column_stack([np.zeros(n), contrast]))


def test_a_tie_goes_to_the_smaller_tree():
    assert len(Tree(depth=3).fit(chequerboard(60, noise=0)).leaves) == 4


def test_depth_is_chosen_by_validation():
    rule = Tree(depth="auto", max_depth=3, bins=8).fit(chequerboard(noise=0.5))
    assert rule.uses == (0, 1)
    assert rule.origin.startswith("depth at most 2, chosen by cross-validation")


def test_past_depth_three_it_looks_ahead_and_says_so():
    problem = chequerboard(80)
    deep = Tree(depth=5).fit(problem)
    assert total(deep, problem) > total(Tree(depth=3).fit(problem), problem)
    assert not deep.exact
    assert "not exact" in deep.describe(problem.features.columns, problem.treatment).text


def test_binned_thresholds_are_tuned_between_the_edges():
    x = np.arange(100.0)[:, None]
    rule = Tree(depth=1, bins=4).fit(dtr.DecisionProblem(x, np.hstack([0 * x, x - 41.5])))
    assert (rule.decide(x) == (x[:, 0] > 41.5)).all()
    assert not rule.exact


def test_past_the_size_limit_it_bins_and_then_refuses(monkeypatch):
    problem = chequerboard()
    monkeypatch.setattr(dtr_rules.tree, "MOST_STEPS", 1e5)
    assert "bins a column" in Tree().fit(problem).origin
    assert Tree(bins="all").fit(problem).exact
    monkeypatch.setattr(dtr_rules.tree, "MOST_STEPS", 10)
    with pytest.raises(dtr.DTRError, match="Lower `depth`"):
        Tree().fit(problem)


def test_many_levels_are_ordered_by_their_contrast():
    level = np.arange(200) % 20
    better = np.isin(level, [1, 4, 9, 16, 17])
    features = Features(level[:, None].astype(float), (Column.of("site", range(20)),))
    problem = dtr.DecisionProblem(features, np.column_stack([~better, better]))
    rule = Tree(depth=1).fit(problem)
    assert (rule.decide(features) == better).all()
    assert not rule.exact
