"""One row a visit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtr

PATIENTS = 90


def visits():
    """Patients have two to four visits, and an outcome on the last."""
    rng = np.random.default_rng(2)
    counts = 2 + np.arange(PATIENTS) % 3
    frame = pd.DataFrame({"id": np.repeat([f"p{i}" for i in range(PATIENTS)], counts)})
    frame["visit"] = frame.groupby("id").cumcount() + 1
    frame["age"] = np.repeat(rng.integers(20, 80, PATIENTS), counts)
    frame["x"] = rng.normal(size=len(frame)).round(2)
    frame["a"] = rng.choice(["down", "up"], len(frame))
    frame["r"] = (frame["x"] * np.where(frame["a"] == "up", 1, -1)).round(2)
    frame["y"] = frame.groupby("id")["r"].cumsum().where(~frame["id"].duplicated(keep="last"))
    return frame


def build(frame=None, **keys):
    usual = {"id": "id", "visit": "visit", "treatment": "a", "baseline": "age", "covariates": "x"}
    keys = usual | {"outcome": "y", "better": "higher"} | keys
    return dtr.Study.from_long(visits() if frame is None else frame, **keys)


def assert_same(study, expected):
    np.testing.assert_array_equal(study.final, expected.final)
    for found, wanted in zip(study.decisions, expected.decisions, strict=True):
        np.testing.assert_array_equal(found.rows, wanted.rows)
        np.testing.assert_array_equal(found.received, wanted.received)
        np.testing.assert_array_equal(found.features.values, wanted.features.values)


@pytest.fixture(scope="module")
def study():
    return build()


@pytest.fixture(scope="module")
def policy():
    return dtr.learn(build(outcome=None, reward="r", tailoring="x"), "c-learning")


def test_each_visit_is_a_stage_for_those_who_came(study):
    frame = visits()
    assert study.schema.names == ["a_1", "a_2", "a_3", "a_4"]
    assert study.final.tolist() == frame["y"].dropna().tolist()
    assert not study.has_dropout
    for visit, data in enumerate(study.decisions, 1):
        rows = frame[frame["visit"] == visit]
        assert study.frame["id"].iloc[data.rows].tolist() == rows["id"].tolist()
        assert [data.treatment.labels[j] for j in data.received] == rows["a"].tolist()
        x = data.features.values[:, data.features.names.index(f"x_{visit}")]
        assert x.tolist() == rows["x"].tolist()


@given(st.randoms(use_true_random=True))
def test_rows_in_any_order(study, random):
    assert_same(build(visits().sample(frac=1, random_state=random.randrange(2**30))), study)


def renamed(names, **kind):
    def change(frame):
        labels = frame["visit"].map(dict(enumerate(names, 1)))
        return frame.assign(visit=pd.Categorical(labels, **kind) if kind else labels)

    return change


NAMES = ["baseline", "week 4", "week 12", "exit"]
FORMS = {
    "polars": pl.from_pandas,
    "nullable": lambda f: f.convert_dtypes(),
    "categories": lambda f: f.astype(dict.fromkeys(["id", "visit", "a"], "category")),
    "repeated index": lambda f: f.set_axis([0] * len(f)),
    "id in the index too": lambda f: f.set_index(["id", "visit"], drop=False),
    "baseline on the first row only": lambda f: f.assign(age=f["age"].where(f["visit"] == 1)),
    "outcome on every row": lambda f: f.assign(y=f.groupby("id")["y"].transform("last")),
    "weeks": renamed([0, 4, 12, 52]),
    "named weeks": renamed(["week 2", "week 4", "week 12", "week 52"]),
    "alphabetical categories": renamed(["w2", "w4", "w12", "w52"], ordered=False),
    "ordered categories": renamed(NAMES, categories=NAMES, ordered=True),
    "dates": renamed(["2023-11-01", "2023-12-01", "2024-01-01", "2024-02-01"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_give_the_same_study(study, form):
    assert_same(build(FORMS[form](visits())), study)


@pytest.mark.parametrize(
    ("window", "kept"), [(0, ""), (1, "x_3 a_3"), (None, "x_1 a_1 x_2 a_2 x_3 a_3")]
)
def test_the_window_bounds_the_history(window, kept):
    names = set(build(window=window).decisions[3].features.names)
    assert names == {"age", "visit_4", "x_4", *kept.split()}


def test_tailoring_on_the_treatment_or_reward_means_the_previous_one():
    study = build(outcome=None, reward="r", tailoring=["age", "x", "a", "r"], window=0)
    assert set(study.decisions[0].rule_features.names) == {"age", "x_1"}
    assert set(study.decisions[2].rule_features.names) == {"age", "x_3", "a_2", "r_2"}


def test_rewards_are_summed_over_each_patients_visits():
    np.testing.assert_allclose(build(outcome=None, reward="r").total, visits()["y"].dropna())


def test_stopping_without_an_outcome_is_dropout():
    frame = visits()
    frame.loc[frame["id"].isin(["p0", "p1", "p2"]), "y"] = np.nan
    study = build(frame)
    assert study.has_dropout and np.flatnonzero(np.isnan(study.final)).tolist() == [0, 1, 2]


def test_design_keys_apply_to_every_visit():
    frame = visits().assign(p=0.3, q=0.7, due=lambda f: (f["x"] > -1).astype(int))
    study = build(frame, probabilities={"up": "p", "down": "q"}, eligible={"due": 1})
    due = frame[(frame["due"] == 1) | (frame["visit"] == 1)].groupby("visit").size()
    assert list(map(len, study.decisions)) == due.tolist()
    for data in study.decisions:
        assert set(data.known[:, data.treatment.labels.index("up")]) == {0.3}


def test_recommend_gives_one_option_a_row_on_the_frames_index(policy):
    frame = visits().sample(frac=1, random_state=0).drop(columns="y")
    recommended = policy.recommend(frame)
    assert recommended.index.equals(frame.index)
    clear = frame["x"].abs() > 0.5
    assert (recommended == np.where(frame["x"] > 0, "up", "down"))[clear].all()
    second = policy.recommend(frame, "a_2")
    assert second.notna().equals(frame["visit"] == 2)
    assert second.dropna().tolist() == recommended[frame["visit"] == 2].tolist()


def test_recommend_for_a_patient_whose_treatment_is_still_to_be_chosen(policy):
    frame = pd.DataFrame({"id": "new", "visit": [1, 2], "age": 50, "x": [-2, 2], "a": ["up", None]})
    assert policy.recommend(frame).tolist() == ["down", "up"]
    assert len(policy.recommend(frame.iloc[:0])) == 0
    with pytest.raises(dtr.DataError, match="9, a visit unseen in training"):
        policy.recommend(frame.assign(visit=[1, 9]))


MISTAKES = {
    r"repeated in 1 row \(id 'p0'\)": lambda: build(pd.concat([visits(), visits().head(1)])),
    r"skipped in 1 row \(id 'p1'\)": lambda: build(visits().drop(index=3)),
    r"skipped in 1 row \(id 'p0'\)": lambda: build(visits().drop(index=0)),
    "visit 'visit' is blank": lambda: build(visits().replace({"visit": {4: np.nan}})),
    "id 'id' is blank": lambda: build(visits().replace({"id": {"p3": ""}})),
    "'x' should hold one value a patient": lambda: build(baseline="x", covariates=()),
    "'r' should hold one value.*`reward`": lambda: build(outcome="r"),
    "'y' is the outcome.*`covariates`": lambda: build(covariates=["x", "y"]),
    "'x' is the outcome": lambda: build(outcome=dtr.Survival("x", "r", 1)),
    "reads 'y' .* the outcome": lambda: build(baseline="y"),
    "reads 'r_1' .* reward": lambda: build(covariates="r", reward="r"),
    "reads 'a_1' .* a treatment": lambda: build(covariates="a"),
    "'x_1' would stand for two": lambda: build(visits().assign(x_1=0), baseline="x_1"),
    "no column 'xx'. Did you mean 'x'": lambda: build(covariates="xx"),
    "no key 'covariate'. Did you mean 'covariates'": lambda: build(covariate="x"),
    "needs `visit`": lambda: dtr.Study.from_long(visits(), id="id", treatment="a"),
    "one for each of the 4 visits": lambda: build(treatment=["a", "r"]),
    "`window` is a number": lambda: build(window=-1),
    "Number each patient's visits": lambda: build(visit="x"),
    "table is empty": lambda: build(visits().iloc[:0]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_its_cause_and_remedy(message):
    with pytest.raises(dtr.DTRError, match=message):
        MISTAKES[message]()


@pytest.mark.parametrize(
    "change",
    [
        renamed(NAMES),
        renamed(NAMES, ordered=False),
        renamed(["baseline", 1, 2, 3]),
        renamed(["30/11/2023", "30/12/2023", "29/01/2024", "28/02/2024"]),
    ],
)
def test_an_order_of_visits_is_never_guessed(change):
    with pytest.raises(dtr.DataError, match="order of the visits"):
        build(change(visits()))


def test_the_leukaemia_trial_loads_from_its_study_file(shared_data, tmp_path):
    source = shared_data / "real" / "calgb8923_long.csv"
    (tmp_path / "study.toml").write_text(
        f"""
        data = "{source.as_posix()}"
        better = "higher"
        missing = {{ wbc = [-1] }}
        [long]
        id = "id"
        visit = "Count2"
        treatment = ["A0", "A1"]
        baseline = ["age", "wbc"]
        time = "start"
        eligible = {{ consent = 1 }}
        outcome = {{ time = "time", event = "status", horizon = 12, measure = "probability" }}
        """
    )
    study, frame = dtr.read_study(tmp_path / "study.toml"), pd.read_csv(source)
    assert len(study) == 388
    assert len(study.decisions[1]) == len(frame.query("Count2 == 1 & consent == 1 & start < 12"))
