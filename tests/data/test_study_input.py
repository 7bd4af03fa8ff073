"""Describing a study: every kind of frame gives the same arrays, and every mistake a message."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtr
from dtr import Stage


def trial(n=120):
    rng = np.random.default_rng(0)
    responded = rng.random(n) < 0.4
    return pd.DataFrame(
        {
            "id": np.arange(n) + 101,
            "age": rng.integers(20, 80, n),
            "bmi": np.where(rng.random(n) < 0.1, np.nan, rng.normal(27, 4, n).round(1)),
            "site": pd.Series(rng.choice(["north", "south", "west"], n)).mask(np.arange(n) == 7),
            "a1": rng.choice(["drug", "placebo"], n),
            "responded": responded,
            "a2": np.where(responded, np.nan, rng.choice([0, 1, 2], n)),
            "y": rng.normal(size=n).round(3),
        }
    )


FIRST = {"treatment": "a1", "covariates": ["age", "bmi", "site"]}
SECOND = {"treatment": "a2", "eligible": {"responded": False}}


def build(frame=None, first=(), second=(), **keys):
    stages = [Stage(**FIRST | dict(first)), Stage(**SECOND | dict(second))]
    keys = {"outcome": "y", "better": "higher", "id": "id"} | keys
    return dtr.Study(trial() if frame is None else frame, stages, **keys)


def edited(column, row, value):
    frame = trial()
    frame[column] = frame[column].astype(object)
    frame.loc[row, column] = value
    return frame


def labels(data):
    return [data.treatment.labels[j] for j in data.received]


def test_the_arrays_are_the_frames_cells():
    frame = trial()
    study = build(frame, better="lower")
    first, second = study.decisions
    assert first.features.names == ["age", "bmi", "site"]
    assert second.features.names == ["age", "bmi", "site", "a1", "responded"]
    np.testing.assert_array_equal(first.features.values[:, :2], frame[["age", "bmi"]])
    shown = map(first.features.columns[2].show, first.features.values[:, 2])
    assert list(shown) == frame["site"].fillna("blank").tolist()
    assert labels(first) == frame["a1"].tolist()
    assert second.rows.tolist() == frame.index[~frame["responded"]].tolist()
    assert labels(second) == frame["a2"].dropna().tolist()
    assert {type(label) for label in second.treatment.labels} == {int}
    np.testing.assert_array_equal(study.total, -frame["y"])


FRAMES = {
    "polars": pl.from_pandas,
    "polars categories": lambda f: pl.from_pandas(f).cast({"site": pl.Categorical}),
    "polars decimals": lambda f: pl.from_pandas(f).cast({"age": pl.Decimal(10, 2)}),
    "arrow": pa.Table.from_pandas,
    "nullable": lambda f: f.convert_dtypes(),
    "arrow dtypes": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object),
    "categories": lambda f: f.astype(dict.fromkeys(["site", "a1", "a2", "responded"], "category")),
    "unused category": lambda f: f.assign(a1=pd.Categorical(f["a1"], ["x", "placebo", "drug"])),
    "numbers as text": lambda f: f.assign(age=f["age"].map(str), y=f["y"].map(" {} ".format)),
    "empty text for a blank": lambda f: f.assign(site=f["site"].fillna(" ")),
    "stray spaces": lambda f: f.assign(a1=f["a1"] + np.resize(["", " "], len(f))),
    "0 and 1 for false and true": lambda f: f.astype({"responded": int}),
    "small types": lambda f: f.astype({"age": "uint8", "a2": "float32"}),
    "reversed index": lambda f: f.set_axis(f.index[::-1]),
    "repeated index": lambda f: f.set_axis(["x"] * len(f)),
    "two-level index": lambda f: f.set_index(["site", "id"], drop=False),
    "other columns": lambda f: (
        f.iloc[:, ::-1].assign(day=pd.Timestamp(0)).rename(columns={"day": 0})
    ),
}


@pytest.fixture(scope="module")
def policy():
    return dtr.learn(build(), "c-learning", rule="regression")


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_gives_the_same_study_and_recommendations(kind, policy):
    frame = FRAMES[kind](trial())
    study, expected = build(frame), build()
    np.testing.assert_array_equal(study.final, expected.final)
    for found, wanted in zip(study.decisions, expected.decisions, strict=True):
        assert found.treatment.labels == wanted.treatment.labels
        np.testing.assert_array_equal(found.received, wanted.received)
        np.testing.assert_array_equal(found.features.values[:, :4], wanted.features.values[:, :4])
        recommended = policy.recommend(frame, found.name)
        np.testing.assert_array_equal(recommended, policy.recommend(trial(), found.name))
        assert not isinstance(frame, pd.DataFrame) or recommended.index.equals(frame.index)


@given(st.permutations(range(120)))
def test_rows_in_any_order_keep_their_own_cells(order):
    frame = trial().iloc[order]
    second = build(frame).decisions[1]
    faced = frame[~frame["responded"]]
    assert labels(second) == faced["a2"].tolist()
    assert second.features.values[:, 0].tolist() == faced["age"].tolist()


def test_the_study_does_not_follow_later_edits_of_the_frame():
    frame = trial()
    study = build(frame)
    frame.loc[0, ["y", "age"]] = 99
    assert study.frame.equals(trial())
    assert study.final[0] == trial()["y"][0]


def test_numbers_become_categories_only_on_request():
    frame = trial().assign(site=np.resize([3, 1, 2], 120))
    assert build(frame).decisions[0].features.columns[2].levels is None
    assert build(frame, categorical="site").decisions[0].features.columns[2].levels == (3, 1, 2)


def test_tailoring_narrows_the_rule_and_not_the_models():
    second = build(second={"tailoring": ["a1", "age"]}).decisions[1]
    assert second.rule_features.names == ["age", "a1"]
    assert len(second.features.names) == 5


def test_rewards_add_up_and_count_as_zero_without_a_decision():
    frame = trial().assign(r1=np.arange(120.0))
    frame["r2"] = np.where(frame["responded"], np.nan, 2)
    rewards = {"first": {"reward": "r1"}, "second": {"reward": "r2"}}
    earned = frame["r1"] + frame["r2"].fillna(0)
    study = build(frame, **rewards)
    np.testing.assert_allclose(study.total, earned + frame["y"])
    np.testing.assert_allclose(build(frame, **rewards, outcome=None).total, earned)
    assert "r1" in study.decisions[1].features.names
    assert "r1" not in study.decisions[0].features.names


def test_a_blank_outcome_is_dropout_and_no_row_is_dropped():
    frame = trial()
    frame.loc[:9, "y"] = frame.loc[:4, "a2"] = np.nan
    study = build(frame)
    assert len(study) == 120 and study.has_dropout
    assert np.isnan(study.final).tolist() == frame["y"].isna().tolist()
    assert study.decisions[1].rows.tolist() == frame["a2"].dropna().index.tolist()


MISTAKES = {
    "no column 'agee'. Did you mean 'age'": lambda: build(first={"covariates": ["agee"]}),
    "no column 'Y'. Did you mean 'y'": lambda: build(outcome="Y"),
    "no column 'A1'. Did you mean 'a1'": lambda: build(first={"treatment": "A1"}),
    "no column 'ID'": lambda: build(id="ID"),
    "no column 'sit'": lambda: build(categorical=["sit"]),
    "reads 'y' .* the outcome": lambda: build(second={"covariates": ["y"]}),
    "reads 'a2' .* a treatment": lambda: build(first={"covariates": ["a2"]}),
    "reads 'a1' .* a treatment": lambda: build(first={"covariates": ["a1"]}),
    "covariate of the later stage": lambda: build(
        first={"covariates": [], "options_by": "age"}, second={"covariates": "age"}
    ),
    "id column 'id' is listed": lambda: build(first={"covariates": ["id"]}),
    "both a treatment and the outcome": lambda: build(outcome="a1"),
    "both a treatment and a treatment": lambda: build(second={"treatment": "a1"}),
    "`tailoring` names 'responded'": lambda: build(first={"tailoring": ["responded"]}),
    r"duplicate in 1 row \(id 101\).*from_long": lambda: build(edited("id", 5, 101)),
    r"id 'id' is blank in 1 row \(index 5\)": lambda: build(edited("id", 5, None)),
    r"'age' holds text \('forty'\) in 1 row \(id 104\)": lambda: build(edited("age", 3, "forty")),
    r"'y' holds text \('<5'\)": lambda: build(edited("y", 3, "<5")),
    r"'y' holds text \('no', 'yes'\).*1 and 0": lambda: build(trial().assign(y=["no", "yes"] * 60)),
    "'age' holds numbers with units .*'kg'": lambda: build(
        trial().assign(age=trial()["age"].map("{} kg".format))
    ),
    "'age' holds numbers with decimal commas": lambda: build(
        trial().assign(age=trial()["age"].map("{},5".format))
    ),
    "'age' holds infinity": lambda: build(edited("age", 3, np.inf)),
    "'y' holds infinity": lambda: build(trial().replace({"y": {trial()["y"][0]: -np.inf}})),
    "'age' holds datetime": lambda: build(trial().assign(age=pd.Timestamp(0))),
    "'age' holds date": lambda: build(trial().assign(age=pd.Timestamp(0).date())),
    "'age' holds lists": lambda: build(trial().assign(age=[[1, 2]] * 120)),
    "identifier, a date or free text": lambda: build(
        trial().assign(site=trial()["id"].map("p{}".format))
    ),
    "'Drug'.*differ only": lambda: build(edited("a1", 3, "Drug")),
    "'pla cebo'.*differ only": lambda: build(edited("a1", 3, "pla cebo")),
    r"'drug\.'.*differ only": lambda: build(edited("a1", 3, "drug.")),
    "'ｄｒｕｇ'.*differ only": lambda: build(edited("a1", 3, "ｄｒｕｇ")),
    "'NORTH'.*differ only": lambda: build(edited("site", 3, "NORTH")),
    "only the option 'drug'": lambda: build(trial().assign(a1="drug")),
    "group it into a few levels": lambda: build(trial().assign(a1=np.arange(120) / 7)),
    "'a2' is blank, though the outcome.*`eligible`": lambda: build(second={"eligible": None}),
    "table is empty": lambda: build(trial().iloc[:0]),
    "No patient has a recorded y": lambda: build(trial().assign(y=np.nan)),
    "Several columns are called 'age'": lambda: build(pd.concat([trial(), trial()["age"]], axis=1)),
    "not a str.*read_table": lambda: build("trial.csv"),
    "`better`.*not None": lambda: build(better=None),
    "`better`.*not 'high'": lambda: build(better="high"),
    "Name an `outcome`": lambda: build(outcome=None),
    "`outcome` is a column name": lambda: build(outcome=trial()["y"]),
    "a dtr.Stage for each": lambda: dtr.Study(trial(), ["a1"], "y", better="higher"),
    "weight 'age' is blank, zero": lambda: build(edited("age", 3, 0), sampling_weights="age"),
    "cluster 'site' is blank": lambda: build(cluster="site"),
    "need at least 3": lambda: build(cluster="a1"),
    "named by text": lambda: Stage("a", [1, 2]),
    "`treatment` is a column name": lambda: Stage(["a1", "a2"]),
    "`eligible` is a mapping": lambda: Stage("a", eligible="responded == 0"),
    "`options` is a list": lambda: Stage("a", options="drug"),
    '`probabilities` is "equal"': lambda: Stage("a", probabilities=0.5),
    "horizon is a positive number, not 0": lambda: dtr.Survival("t", "d", 0),
    "horizon is a positive number, not inf": lambda: dtr.Survival("t", "d", np.inf),
    "`event` is a column name": lambda: dtr.Survival("t", 1, 12),
    "Did you mean 'rmst'": lambda: dtr.Survival("t", "d", 12, "RMST"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_its_cause_and_remedy(message):
    with pytest.raises(dtr.DTRError, match=message):
        MISTAKES[message]()


def test_codes_that_merely_contain_digits_are_categories():
    for pattern in ("S{:02}", "{}{}"):
        sites = [pattern.format(i % 20, "abc"[i % 20 % 3]) for i in range(120)]
        assert len(build(trial().assign(site=sites)).decisions[0].features.columns[2].labels) == 20


def test_new_patients_need_only_the_history_in_known_categories(policy):
    frame = trial()[["site", "bmi", "age"]]
    assert policy.recommend(frame, "a1").notna().all()
    assert len(policy.recommend(frame.iloc[:0], "a1")) == 0
    with pytest.raises(dtr.DataError, match="no column 'responded'"):
        policy.recommend(frame, "a2")
    with pytest.raises(dtr.DataError, match=r"'nort', a category unseen.*Did you mean 'north'"):
        policy.recommend(frame.assign(site="nort"), "a1")
