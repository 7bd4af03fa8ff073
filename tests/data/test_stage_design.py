"""Who faces a decision, which options are open to them, and with what probabilities."""

import numpy as np
import pandas as pd
import pytest

import dtr

MENUS = {"good": ["continue", "stop"], "poor": ["add", "switch", "continue"]}


def smart(n=300):
    """Each response group has its own options; `anyone` is a treatment open to all."""
    rng = np.random.default_rng(1)
    response = rng.choice(list(MENUS), n)
    return pd.DataFrame(
        {
            "response": response,
            "grade": rng.integers(1, 4, n),
            "a": [rng.choice(MENUS[group]) for group in response],
            "anyone": rng.choice(["x", "z"], n),
            "p": rng.uniform(0.2, 0.8, n),
            "y": rng.normal(size=n),
        }
    )


def build(treatment, frame=None, **keys):
    frame = smart() if frame is None else frame
    return dtr.Study(frame, [dtr.Stage(treatment, **keys)], "y", better="higher")


def by_label(study, field):
    data = study.decisions[0]
    return pd.DataFrame(getattr(data, field), columns=data.treatment.labels)


@pytest.mark.parametrize(
    ("eligible", "query"),
    [
        ({"response": "poor"}, "response == 'poor'"),
        ({"response": "Poor "}, "response == 'poor'"),
        ({"grade": 2}, "grade == 2"),
        ({"grade": "2"}, "grade == 2"),
        ({"grade": [1, 3]}, "grade != 2"),
        ({"grade": range(2, 9)}, "grade > 1"),
        ({"grade": np.array([1, 3])}, "grade != 2"),
        ({"grade": {1, 2}, "response": "good"}, "grade < 3 and response == 'good'"),
    ],
)
def test_eligibility(eligible, query):
    study, faced = build("anyone", eligible=eligible), smart().query(query).index
    assert study.decisions[0].rows.tolist() == faced.tolist()
    assert f"anyone is ignored for {300 - len(faced)} patients" in study.notes[0]
    recommended = dtr.learn(study, "c-learning").recommend(smart())
    assert recommended.dropna().index.equals(faced)


def test_what_the_ineligible_hold_is_never_an_option():
    frame = smart()
    frame["anyone"] = frame["anyone"].where(frame["response"] == "poor", "none")
    study = build("anyone", frame, eligible={"response": "poor"})
    assert set(study.decisions[0].treatment.labels) == {"x", "z"}


def test_open_options_are_those_seen_in_each_group():
    study = build("a", options_by="response", probabilities="equal")
    for group, (_, row) in zip(
        smart()["response"], by_label(study, "known").iterrows(), strict=True
    ):
        assert row[row > 0].to_dict() == dict.fromkeys(MENUS[group], 1 / len(MENUS[group]))
    assert by_label(study, "open").equals(by_label(study, "known") > 0)


def test_recommendations_stay_within_a_groups_options():
    frame = smart()
    frame["y"] += 5 * (frame["a"] == "add") + 2 * (frame["a"] == "stop")
    policy = dtr.learn(build("a", frame, options_by="response"), "c-learning")
    assert policy.recommend(pd.DataFrame({"response": ["good", "poor"]})).tolist() == [
        "stop",
        "add",
    ]
    with pytest.raises(dtr.DataError, match="combination unseen in training"):
        policy.recommend(pd.DataFrame({"response": [None]}))


def test_a_group_with_one_declared_option():
    frame = smart()
    frame["a"] = frame["a"].where(frame["response"] == "poor", "continue")
    keys = {"options_by": "response", "open_options": {"good": "continue"}}
    known = by_label(build("a", frame, probabilities="equal", **keys), "known")
    assert (known["continue"] == np.where(frame["response"] == "good", 1, 1 / 3)).all()


@pytest.mark.parametrize("key", [("good", 1), "good, 1"])
def test_groups_of_two_columns_can_be_declared(key):
    keys = {"options_by": ["response", "grade"], "open_options": {key: [*MENUS["good"], "add"]}}
    schema = build("a", **keys).schema.stages[0]
    wanted = "where response is good and grade is 1, the options are add, continue, stop"
    assert wanted in schema.restrictions()


def test_probabilities_as_numbers_or_columns():
    known = by_label(build("anyone", probabilities={"z": 0.25, "x": 0.75}), "known")
    assert known.drop_duplicates().to_dict("records") == [{"x": 0.75, "z": 0.25}]
    frame = smart().assign(q=1 - smart()["p"])
    known = by_label(build("anyone", frame, probabilities={"x": "p", "z": "q"}), "known")
    np.testing.assert_allclose(known[["x", "z"]], frame[["p", "q"]])
    assert build("anyone").decisions[0].known is None


def test_probabilities_match_numeric_options_by_spelling_and_allow_rounded_thirds():
    known = by_label(build("grade", probabilities=dict.fromkeys("123", 0.33)), "known")
    np.testing.assert_allclose(known, 1 / 3)


def test_probabilities_may_sum_to_one_within_each_group():
    chances = {"continue": 0.4, "stop": 0.6, "add": 0.5, "switch": 0.1}
    known = by_label(build("a", options_by="response", probabilities=chances), "known")
    np.testing.assert_allclose(known["add"], 0.5 * (smart()["response"] == "poor"))
    np.testing.assert_allclose(known["continue"], 0.4)


def test_declared_options_set_the_order_and_one_that_nobody_got_is_never_recommended():
    study = build("anyone", options=["z", "w", "x"])
    treatment = study.decisions[0].treatment
    assert [treatment.labels[j] for j in treatment.order] == ["z", "w", "x"]
    assert not by_label(study, "supported")["w"].any()


@pytest.mark.parametrize(
    ("treatment", "keys", "message"),
    [
        ("anyone", {"eligible": {"response": "por"}}, "no value 'por'. Did you mean 'poor'"),
        ("anyone", {"eligible": {"respons": "poor"}}, "no column 'respons'"),
        ("anyone", {"eligible": {"grade": "high"}}, "holds numbers, so 'high' cannot occur"),
        ("anyone", {"eligible": {"grade": 7}}, "Nobody is eligible.*grade is 7"),
        ("anyone", {"eligible": {"grade": lambda g: g > 1}}, "a value or a list.*add a column"),
        ("anyone", {"eligible": {"y": 0}}, "the outcome"),
        ("anyone", {"options": ["x", "zz"]}, "'z', which is not among its `options`.*'zz'"),
        ("anyone", {"probabilities": {"x": 0.5, "z": 0.6}}, "sum to 1.1, not 1"),
        ("anyone", {"probabilities": {"x": 50, "z": 50}}, "Write 50% as 0.5"),
        ("anyone", {"probabilities": {"x": 1, "z": 0}}, "received has probability 0"),
        ("anyone", {"probabilities": {"x": 1}}, "leaves out 'z'"),
        ("anyone", {"probabilities": {"x": 0.5, "zz": 0.5}}, "no value 'zz'"),
        ("anyone", {"probabilities": {"x": "p", "z": "p"}}, "not 1, in .* rows"),
        ("anyone", {"probabilities": {"x": "pp", "z": "p"}}, "no column 'pp'"),
        ("anyone", {"probabilities": {"x": [0.5], "z": 0.5}}, "a number or a column"),
        ("anyone", {"probabilities": {"x": np.nan, "z": 0.5}}, "blank or outside"),
        ("a", {"options_by": "p"}, "300 groups"),
        ("a", {"open_options": {"good": ["stop"]}}, "`options_by`"),
        ("a", {"options_by": "response", "open_options": {"good": ["stop"]}}, "closes"),
        ("a", {"options_by": "response", "open_options": {"god": ["stop"]}}, "'good'"),
        ("a", {"options_by": ["response", "grade"], "open_options": {"good": []}}, "for each"),
    ],
)
def test_mistakes_in_a_design(treatment, keys, message):
    with pytest.raises(dtr.DTRError, match=message):
        build(treatment, **keys)


def test_a_treatment_without_its_eligibility_is_refused():
    frame = smart().assign(grade=smart()["grade"].mask(np.arange(300) == 4))
    with pytest.raises(dtr.DataError, match=r"`eligible` is blank in 1 row \(index 4\)"):
        build("anyone", frame, eligible={"grade": 1})


TREE = {"insulin": {"long": ["detemir", "glargine"], "short": []}, "glp1": []}


def test_a_hierarchy_numbers_its_nodes_layer_by_layer():
    tree = dtr.Hierarchy(TREE)
    assert tree.names[1:] == ("insulin", "glp1", "long", "short", "detemir", "glargine")
    assert tree.parents == (0, 0, 0, 1, 1, 3, 3)
    assert tree.path(tree.leaf("glargine")) == (1, 3, 6)
    chances = np.array([[0.1, 0.2, 0.3, 0.4]])
    nodes = tree.node_propensities(chances, ["glp1", "detemir", "short", "glargine"])
    np.testing.assert_allclose(nodes, [[1, 0.9, 0.1, 0.6, 0.3, 0.2, 0.4]])


def test_other_ways_to_write_a_hierarchy():
    lists = [{"insulin": [{"long": ("detemir", "glargine")}, "short"]}, "glp1"]
    nones = {"insulin": {"long": {"detemir": None, "glargine": {}}, "short": None}, "glp1": None}
    sets = {"insulin": {"long": {"glargine", "detemir"}, "short": []}, "glp1": []}
    for other in (lists, nones, sets):
        assert vars(dtr.Hierarchy(other)) == vars(dtr.Hierarchy(TREE))
    assert dtr.Stage("a", options=lists).options.parents == dtr.Hierarchy(TREE).parents


def test_a_hierarchy_of_numbers_matches_a_study_files_text_keys():
    data = build("grade", options={"low": {"1": [], "2": []}, "3": []}).decisions[0]
    under_low = data.hierarchy.membership(data.treatment.labels)[1]
    assert under_low.tolist() == [label < 3 for label in data.treatment.labels]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({}, "has none"),
        ({"all": ["1", "2"]}, "one child"),
        ({"low": [1], "high": [2, 3]}, "'low' has one child"),
        ({"low": [1, 2], "high": [2, 3]}, "names 2 twice"),
        ({"low": [1, 2], "high": ["2", 3]}, "names '2' twice"),
        ({"low": [[1, 2], 3], "high": []}, "list inside a list"),
        ({"low": [1, 2], "high": []}, "3 is not a leaf"),
        ({3: [1, 2], 4: []}, "3 is not a leaf"),
    ],
)
def test_mistakes_in_a_hierarchy(tree, message):
    with pytest.raises(dtr.DataError, match=message):
        build("grade", options=tree)
