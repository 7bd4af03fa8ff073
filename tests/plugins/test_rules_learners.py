"""What every rule learner must get right, and what each should find."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtr
from dtr.extend import Column, Features
from dtr_rules import Cart, DecisionList, Linear, RandomForest, Tree

WITH_LEAVES = [Cart(), Tree(min_leaf=5), Tree(depth="auto", bins=8), DecisionList()]
READABLE = [*WITH_LEAVES, Linear()]
ALL = [*READABLE, RandomForest(trees=10)]
COLUMNS = Column("age"), Column("dose"), Column("visits"), Column.of("site", "nsew")


def each(learners):
    return pytest.mark.parametrize("learner", learners, ids=lambda learner: learner.name)


def patients(rng, n, blanks):
    values = np.column_stack(
        [rng.normal(50, 12, n), rng.lognormal(-3, 1, n), rng.poisson(3, n), rng.integers(4, size=n)]
    )
    values[rng.random(values.shape) < blanks] = np.nan
    return Features(values, COLUMNS)


def trial(seed, n=150):
    """Blanks, categories, weights and closed options, each present for some seeds."""
    rng = np.random.default_rng(seed)
    k, features = rng.integers(2, 5), patients(rng, n, rng.choice([0, 0.15]))
    age, dose, visits, site = features.values.T
    signs = np.column_stack([age > 45, dose > 0.04, visits > 2, site == 1, np.isnan(age)]) - 0.5
    scores = signs @ rng.normal(size=(5, k)) + 0.5 * rng.normal(size=(n, k))
    received = rng.integers(k, size=n)
    open = (rng.random((n, k)) < rng.choice([0.7, 1])) | np.eye(k, dtype=bool)[received]
    treatment = Column.of("drug", "ABCD"[:k])
    weights = rng.integers(1, 3, n)
    return dtr.DecisionProblem(features, scores, open, weights, received, treatment=treatment)


def two_options(x, contrast, **known):
    return dtr.DecisionProblem(x, np.column_stack([np.zeros(len(x)), contrast]), **known)


def holds(text, patient):
    """Read one printed condition."""
    name, test = text.removesuffix(" (or blank)").split(" ", 1)
    cell = patient[name]
    if cell is None:
        return text.endswith(" (or blank)") or test == "is blank"
    if test.startswith("is"):
        return test == "is not blank" or repr(cell) in test[3:].split(" or ")
    sign, number = test.split()
    return cell <= float(number) if sign == "<=" else cell > float(number)


def leaf_by_hand(lines, patient):
    for line in lines:
        tests, _, action = line.text.removeprefix("else ").partition(":")
        tests = [] if tests in ("else", "everyone") else tests[3:].split(" and ")
        if all(holds(test, patient) for test in tests):
            return (line, action) if action else leaf_by_hand(line.children, patient)
    raise AssertionError("no line applies")


def score_by_hand(formula, patient, fills):
    first, *terms = re.split(r" (?=[+-] )", formula)
    score = float(first)
    for term in terms:
        slope, name = term.replace(" ", "", 1).split("×")
        if statement := re.fullmatch(r"\((\w+) is (\w+)\)", name):
            cell = patient[statement[1]]
            score += float(slope) * (statement[2] == ("blank" if cell is None else cell))
        else:
            score += float(slope) * (float(fills[name]) if patient[name] is None else patient[name])
    return round(score, 9)


def ranking_by_hand(outline, patient, options):
    """The options in the order that the printed text, and nothing else, gives for a patient."""
    text = str(outline)
    if text.startswith("give everyone"):
        return re.findall("[A-D]", text) + options
    if not text.startswith("linear"):
        action = leaf_by_hand(outline.children[:-1], patient)[1]
        return re.findall("[A-D]", action + outline.children[-1].text) + options
    fills = dict(re.findall(r"(\w+) ([-\d.e]+)", text.partition("a blank counts as:")[2]))
    if two := re.search(r"if (.*) > 0: give (\w).*\n.*otherwise: give (\w)", text):
        return [two[2], two[3]][:: 1 if score_by_hand(two[1], patient, fills) > 0 else -1]
    scores = {
        a: score_by_hand(f, patient, fills) for a, f in re.findall(r"([A-D]) \(.*?\): (.*)", text)
    }
    return sorted(scores, key=lambda a: -scores[a])


def as_records(features):
    for row in features.values.tolist():
        yield {
            column.name: None
            if np.isnan(cell)
            else column.labels[int(cell)]
            if column.levels
            else cell
            for column, cell in zip(COLUMNS, row, strict=True)
        }


@each(READABLE)
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6))
def test_the_printed_rule_applied_by_hand_is_the_rule(learner, seed):
    problem, rng = trial(seed), np.random.default_rng(seed)
    options = list(problem.treatment.labels)
    new = patients(rng, 60, blanks=0.2)
    new.values[:, :2] = np.column_stack([new.values[:, 0].round(), new.values[:, 1].round(2)])
    open = rng.random((60, len(options))) < 0.6
    open[np.arange(60), rng.integers(len(options), size=60)] = True
    for rule in learner.path(problem):
        outline = rule.describe(COLUMNS, problem.treatment)
        for patient, allowed, chosen in zip(
            as_records(new), open, rule.decide(new, open), strict=True
        ):
            ranking = ranking_by_hand(outline, patient, options)
            assert next(a for a in ranking if allowed[options.index(a)]) == options[chosen], outline
        assert set(rule.uses) == {j for j, c in enumerate(COLUMNS) if c.name in str(outline)}


@each(WITH_LEAVES)
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6))
def test_leaves_count_their_patients_and_give_only_what_one_of_them_received(learner, seed):
    problem = trial(seed, n=60)
    for rule in learner.path(problem):
        lines = rule.describe(COLUMNS, problem.treatment).children[:-1]
        reached = [leaf_by_hand(lines, patient)[0] for patient in as_records(problem.features)]
        chosen = rule.decide(problem.features, problem.open)
        for line in set(reached):
            rows = np.array([line is other for other in reached])
            assert f"({rows.sum()} patient" in line.text
            assert rows.sum() >= learner.min_leaf
            assert set(chosen[rows]) <= set(problem.received[rows])


@each(READABLE)
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6))
def test_rounding_changes_no_training_decision(learner, seed):
    problem = trial(seed)
    rounded = [rule.decide(problem.features, problem.open) for rule in learner.path(problem)]
    assert (learner.held_out_choices(problem, problem) == rounded).all()


@each(ALL)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6))
def test_units_origins_and_the_order_of_columns_change_nothing(learner, seed):
    problem = trial(seed)
    values = problem.features.values * [0.37, 1e4, 2.2, 1] + [1e3, 0, -5, 0]
    shifts = np.random.default_rng(seed).normal(1000, 10, (len(problem), 1))
    other = problem.replace(
        features=Features(values[:, ::-1], COLUMNS[::-1]),
        scores=problem.scores * 0.013 + shifts,
        weights=problem.weights * 7.7,
    )
    (rule, held_out), (other_rule, other_held_out) = map(learner.cross_fit, (problem, other))
    assert (held_out == other_held_out).all()
    chosen = rule.decide(problem.features, problem.open)
    assert (chosen == other_rule.decide(other.features, other.open)).all()


@each(ALL)
def test_it_follows_the_sum_not_the_vote(learner):
    x, contrast = np.ones((90, 1)), np.tile([1, 1, -10], 30)
    assert not learner.fit(two_options(x, contrast)).decide(x).any()
    assert learner.fit(two_options(x, contrast, weights=np.tile([9, 9, 1], 30))).decide(x).all()


@each(ALL)
def test_an_option_that_nobody_received_is_not_recommended(learner):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    scores = np.column_stack([-x[:, 0], x[:, 0], np.full(200, 9)])
    rule = learner.fit(dtr.DecisionProblem(x, scores, received=rng.integers(2, size=200)))
    assert (rule.decide(x) == (x[:, 0] > 0)).mean() > 0.95
    assert rule.decide(x).max() == 1


@each(ALL)
def test_groups_with_different_options_each_get_their_best(learner):
    rng = np.random.default_rng(0)
    x, responded = rng.normal(size=(300, 2)), rng.random(300) < 0.5
    open = np.column_stack([responded, responded, ~responded, ~responded])
    scores = np.where(open, np.outer(x[:, 0], [1, -1, -1, 1]), 1e9)
    chosen = learner.fit(dtr.DecisionProblem(x, scores, open)).decide(x, open)
    assert (chosen == np.where(open, scores, -np.inf).argmax(axis=1)).mean() > 0.95


@each(ALL)
@pytest.mark.parametrize(
    "x",
    [
        np.empty((20, 0)),
        np.full((20, 2), np.nan),
        np.ones((1, 2)),
        np.eye(3),
        np.eye(20)[:, [0, 0]],
    ],
    ids=["no columns", "all blank", "one row", "three rows", "duplicates"],
)
def test_degenerate_tables(learner, x):
    n = len(x)
    assert learner.fit(two_options(x, np.ones(n))).decide(x).all()
    assert learner.fit(two_options(x, np.zeros(n))).uses == ()
    only_first = np.tile([True, False], (n, 1))
    rule = learner.fit(two_options(x, np.ones(n), open=only_first))
    assert not rule.decide(x, only_first).any()


@each([Cart(), Tree(depth="auto", bins=16), DecisionList(), Linear()])
def test_one_best_option_mostly_gives_a_constant_rule(learner):
    rngs = map(np.random.default_rng, range(20))
    problems = (two_options(rng.normal(size=(300, 4)), rng.normal(0.3, 1, 300)) for rng in rngs)
    assert sum(learner.fit(problem).uses == () for problem in problems) >= 16


def agreement(learner, truth, n, p, noise):
    """With the true best option, on new patients; and the rule."""
    rng = np.random.default_rng(1)
    x, new = rng.normal(size=(n, p)), rng.normal(size=(2000, p))
    rule = learner.fit(two_options(x, truth(*x.T) + noise * rng.normal(size=n)))
    return (rule.decide(new) == (truth(*new.T) > 0)).mean(), rule


@each([Cart(), DecisionList()])
def test_finds_a_corner_although_no_single_split_changes_a_treatment(learner):
    share, rule = agreement(
        learner, lambda a, b, *_: np.where((a > 0.3) & (b > 0.3), 1, -2), 600, 8, 0.7
    )
    assert rule.uses == (0, 1)
    assert share > 0.98


def test_cart_splits_where_the_contrast_changes_sign_not_where_it_changes_most():
    share, rule = agreement(Cart(), lambda a, *_: np.where(a > -1, np.exp(a + 1), -1), 600, 5, 0.5)
    assert len(rule.leaves) == 2
    assert share > 0.99


def test_linear_finds_two_of_fifty_covariates():
    def truth(a, b, *_):
        return np.abs(9 * a - 13) * np.sign(a - b)

    share, rule = agreement(Linear(), truth, 400, 50, 10)
    assert rule.uses == (0, 1)
    assert share > 0.97


def test_linear_reaches_zero_loss_where_the_logistic_fit_is_off():
    x = np.linspace(-2, 2, 5000)[:, None]
    contrast = np.where(x[:, 0] > 0.5, 50, -1)
    assert (Linear().fit(two_options(x, contrast)).decide(x) == (contrast > 0)).all()


def test_forest_finds_a_circle():
    assert agreement(RandomForest(), lambda a, b, *_: 1.4 - a**2 - b**2, 600, 4, 0.5)[0] > 0.9


def test_a_list_reads_as_its_truth_among_many_columns():
    rng = np.random.default_rng(0)
    x = rng.integers(100, size=(1500, 40)).astype(float)
    best = np.where(x[:, 35] > 70, 2, (x[:, 7] <= 40) & (x[:, 38] > 20))
    problem = dtr.DecisionProblem(x, np.eye(3)[best] + 0.1 * rng.normal(size=(1500, 3)))
    rule = DecisionList().fit(problem)
    assert [len(clause.conditions) for clause in rule.clauses] == [1, 2]
    assert (rule.decide(x) == best).all()


def test_a_threshold_is_as_short_as_the_patients_allow():
    x = np.repeat([31.3, 38.77, 43.21, 57.9], 5)[:, None]
    problem = two_options(x, x[:, 0] - 41)
    assert str(Tree().fit(problem).describe([Column("age")], Column.of("a", ["diet", "drug"]))) == (
        "decision tree (depth at most 2; exact)\n"
        "  if age <= 40 (or blank): give diet (10 patients)\n"
        "  if age > 40: give drug (10 patients)\n"
        "  if that option is not open, give the other"
    )
