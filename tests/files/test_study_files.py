"""study.toml, the template for it, and files of new patients."""

import runpy
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtr
from dtr.files.study_file import read_analysis
from dtr.files.template import write_template

EXAMPLES = Path(__file__).parents[2] / "examples"
STUDY = (EXAMPLES / "study.toml").read_text()
ELIGIBLE = 'eligible = { responded = "no" }\n'


@pytest.fixture
def trial():
    return pd.read_csv(EXAMPLES / "trial.csv")


@pytest.fixture
def write(tmp_path, trial):
    def write(text=STUDY, frame=trial, **options):
        frame.to_csv(tmp_path / "trial.csv", index=False, **options)
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return tmp_path / "study.toml"

    return write


def options(study, k):
    return set(study.decisions[k].treatment.labels)


def assert_same(study, expected):
    np.testing.assert_array_equal(study.final, expected.final)
    for found, wanted in zip(study.decisions, expected.decisions, strict=True):
        np.testing.assert_array_equal(found.rows, wanted.rows)
        np.testing.assert_array_equal(found.received, wanted.received)
        np.testing.assert_array_equal(found.features.values, wanted.features.values)


def test_the_example_is_what_its_script_makes_and_its_best_regime_is_found(trial):
    made = runpy.run_path(str(EXAMPLES / "make_trial.py"))["simulate"]()
    assert made.to_csv(index=False) == trial.to_csv(index=False)
    policy = dtr.learn(dtr.read_study(EXAMPLES / "study.toml"), "c-learning")
    best = np.where(trial["severity"] > 24, "medication", "therapy")
    assert (policy.recommend(trial, "first") == best).mean() > 0.9


def test_a_covariate_that_is_blank_throughout_gets_a_note(trial, write):
    assert dtr.read_study(write()).notes == ()
    notes = dtr.read_study(write(frame=trial.assign(course=None))).notes
    assert notes == ("course is blank in every row.",)


def test_a_file_describes_the_same_study_as_code(trial, write):
    stages = [
        dtr.Stage("first", ["age", "sex", "course", "severity", "bmi"]),
        dtr.Stage("second", ["week8", "adherence"], eligible={"responded": "no"}),
    ]
    study = dtr.read_study(write("\ufeff" + STUDY))
    assert_same(study, dtr.Study(trial, stages, "week24", better="lower"))
    assert study.frame.index.equals(trial.index)
    assert study.notes == ()


def test_a_file_written_by_r_is_the_same_study(trial, write):
    trial.loc[:9, "course"] = trial.loc[5:14, "week24"] = np.nan
    expected = dtr.read_study(write(frame=trial))
    study = dtr.read_study(write(frame=trial, na_rep="NA"))
    assert_same(study, expected)
    assert "NA in course is read as blank (10 cells)." in study.notes


def test_a_category_called_na_survives(trial, write):
    trial["course"] = trial["course"].replace("chronic", "NA")
    assert (dtr.read_study(write(frame=trial)).frame["course"] == "NA").any()
    study = dtr.read_study(write("missing = { course = [] }\n" + STUDY, trial, na_rep="NA"))
    assert (study.frame["course"] == "NA").any()


@pytest.mark.parametrize("names", [("None", "NA"), ("01", "1"), ("NA", "01"), ("None", "10")])
def test_odd_treatment_names_survive(trial, write, names):
    trial["first"] = trial["first"].map(dict(zip(["therapy", "medication"], names, strict=True)))
    study = dtr.read_study(write(frame=trial, na_rep="NA"))
    assert options(study, 0) == set(names)
    assert options(study, 1) == {"augment", "switch"}
    assert ("NA" in names) == any("NA in first is read as a treatment" in n for n in study.notes)


def test_na_is_no_arm_when_eligible_was_forgotten(write):
    with pytest.raises(dtr.DataError, match=r"`eligible`.*'NA' was read as blank"):
        dtr.read_study(write(STUDY.replace(ELIGIBLE, ""), na_rep="NA"))


def test_na_among_numeric_codes_is_no_arm_unless_declared(trial, write):
    trial["first"] = np.resize(["1", "2", "NA"], len(trial))
    with pytest.raises(dtr.DataError, match=r"'NA' was read as blank.*`options`"):
        dtr.read_study(write(frame=trial))
    declared = STUDY.replace('"first"\n', '"first"\noptions = [1, 2, "NA"]\n')
    assert options(dtr.read_study(write(declared, trial)), 0) == {"1", "2", "NA"}


def test_a_few_patients_lost_before_treatment_make_no_arm(trial, write):
    lost = trial.index[trial["responded"] == "no"][:60]
    trial["second"] = trial["second"].map({"augment": 1, "switch": 2})
    trial.loc[lost, ["second", "week24"]] = np.nan
    study = dtr.read_study(write(frame=trial, na_rep="NA"))
    assert options(study, 1) == {1, 2}
    assert np.isnan(study.final).sum() == 60


def test_missing_codes_are_counted_and_spare_the_id(trial, write):
    trial["patient"] = np.arange(len(trial))
    coded = trial.fillna({"bmi": 99})
    study = dtr.read_study(write("missing = [99]\n" + STUDY, coded))
    assert_same(study, dtr.read_study(write(frame=trial)))
    assert study.notes == (f"99 in bmi is read as blank ({trial['bmi'].isna().sum()} cells).",)


def test_columns_match_whatever_their_case_and_unused_ones_never_matter(trial, write):
    expected = dtr.read_study(write())
    frame = trial.rename(columns=str.upper).assign(cost="1,234")
    assert_same(dtr.read_study(write(frame=frame)), expected)


def test_errors_name_the_files_own_rows(trial, write):
    trial["age"] = trial["age"].astype(object)
    trial.loc[3, "age"] = "forty"
    with pytest.raises(dtr.DataError, match=r"trial.csv: .*'forty'.* \(row 5\)"):
        dtr.read_study(write(STUDY.replace('id = "patient"', ""), trial))


def test_survival_and_a_hierarchy(trial, write):
    trial["arm"], trial["relapsed"] = np.resize(["a", "b", "c"], len(trial)), trial.index % 5 > 0
    text = """
        data = "trial.csv"
        better = "higher"
        outcome = { time = "week24", event = "relapsed", horizon = 12 }
        [[stages]]
        treatment = "arm"
        [stages.options]
        drugs = ["a", "b"]
        c = []
    """
    study = dtr.read_study(write(text, trial))
    assert study.outcome == dtr.Survival("week24", "relapsed", 12)
    assert study.decisions[0].hierarchy.leaves == ("c", "a", "b")


def visit_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.repeat(range(60), 2), "visit": [1, 2] * 60})
    frame["age"] = 30 + frame["id"]
    frame["x"] = rng.normal(size=120).round(2)
    frame["a"] = rng.choice(["01", "02"], 120)
    frame["y"] = np.repeat(rng.normal(size=60).round(2), 2)
    return frame


LONG = """
data = "trial.csv"
id = "id"
outcome = "y"
better = "higher"
[long]
visit = "visit"
treatment = "a"
baseline = ["age"]
covariates = ["x"]
window = "all"
"""


def test_visit_level_data(write):
    keys = {"id": "id", "visit": "visit", "treatment": "a", "baseline": "age", "covariates": "x"}
    expected = dtr.Study.from_long(visit_rows(), outcome="y", better="higher", **keys)
    path = write(LONG, visit_rows())
    study = dtr.read_study(path)
    assert_same(study, expected)
    policy = dtr.learn(study, "c-learning", rule="regression")
    patients = dtr.read_patients(path.with_name("trial.csv"), policy.schema)
    assert policy.recommend(patients.frame).tolist() == policy.recommend(visit_rows()).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY.replace("outcome =", "outcom ="), "no key 'outcom' at the top.*'outcome'"),
        (STUDY.replace("eligible", "elegible"), r"under \[\[stages\]\]. Did you mean 'eligible'"),
        (STUDY + 'cluster = "site"', "Move 'cluster' to its place, at the top"),
        ('covariates = ["age"]\n' + STUDY, r"Move 'covariates' to its place, under \[\[stages"),
        (STUDY.replace('treatment = "first"', ""), "'treatment' is needed"),
        (STUDY.replace('data = "trial.csv"', ""), "'data' is needed"),
        (STUDY.replace('"trial.csv"', "3"), "`data` is a local path"),
        (STUDY.replace("trial.csv", "file:///trial.csv"), "`data` is a local path"),
        (STUDY.replace("trial.csv", "trail.csv"), "Did you mean 'trial.csv'"),
        (STUDY.replace('better = "lower"', ""), "`better`"),
        (STUDY.replace('"lower"', "lower"), "not valid TOML.*line 5"),
        (STUDY.replace('"patient"', '["patient"]'), "`id` is one column name"),
        (STUDY.replace('"week24"', '{ time = "week24" }'), "'event' is needed"),
        (STUDY.replace('"week24"', '["week24"]'), "`outcome` is a column name"),
        (STUDY.replace('"bmi"', '"bmy"'), "no column 'bmy'. Did you mean 'bmi'"),
        ('data = "trial.csv"\n[stages]\ntreatment = "first"', "double brackets"),
        ('data = "trial.csv"\nstages = ["first"]', "Expected keys and values"),
        ('data = "trial.csv"', "Describe the decisions"),
        (STUDY + '[long]\nvisit = "v"', "Describe the decisions in one way"),
        (LONG + 'id = "id"', "both at the top and under"),
        (LONG.replace('visit = "visit"', ""), "'visit' is needed"),
    ],
)
def test_mistakes_in_a_study_file(write, text, message):
    with pytest.raises(dtr.DTRError, match=message):
        dtr.read_study(write(text))


@pytest.mark.parametrize(
    "value", ["1", "1.5", "true", '""', "[]", "[[1]]", "{ a = [{}] }", "1979-05-27"]
)
def test_no_value_of_any_key_crashes(write, value):
    stage = "covariates options eligible options_by open_options probabilities reward tailoring"
    top = "data outcome better id cluster sampling_weights categorical missing sheet header stages"
    base = 'data = "trial.csv"\noutcome = "y"\nbetter = "lower"\n[[stages]]\ntreatment = "a"\n'
    path, refused = write(frame=visit_rows().head(20)), 0
    for text, keys, below in [
        (base, top, False),
        (base, f"treatment time history {stage}", True),
        (LONG, f"treatment visit baseline window time {stage.replace('open_options', '')}", True),
    ]:
        for key in keys.split():
            kept = [line for line in text.splitlines() if not line.startswith(f"{key} =")]
            kept.insert(len(kept) * below, f"{key} = {value}")
            path.write_text("\n".join(kept))
            try:
                dtr.read_study(path)
            except dtr.DTRError:
                refused += 1
    assert refused > 15


def test_method_and_evaluator_settings(write):
    text = """
        [methods.c-learning]
        rule = { name = "tree", depth = 1 }
        [methods.mixed]
        method = "c-learning"
        rule = { per_stage = { first = "linear" } }
        [evaluator]
        name = "ipw"
    """
    analysis = read_analysis(write(STUDY + text))
    assert analysis.methods == {
        "c-learning": dtr.method("c-learning", rule=dtr.rule("tree", depth=1)),
        "mixed": dtr.method("c-learning", rule=dtr.per_stage({"first": "linear"})),
    }
    assert analysis.evaluator.name == "ipw"
    analysis = read_analysis(write('methods = ["c-learning"]\n' + STUDY))
    assert (list(analysis.methods), analysis.evaluator) == (["c-learning"], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[methods.c-lerning]", "Did you mean 'c-learning'"),
        ("[methods.c-learning]\nrul = 1", "Did you mean 'rule'"),
        ('[methods.c-learning]\ncluster = "site"', "Move 'cluster' to its place"),
        ('[methods]\nrule = "tree"', "a table for each"),
    ],
)
def test_mistakes_in_method_settings(write, text, message):
    with pytest.raises(dtr.SettingError, match=f"study.toml: .*{message}"):
        read_analysis(write(STUDY + text))


def test_a_formula_in_a_study_file_runs_no_code(write, tmp_path):
    code = f"first + I(open('{(tmp_path / 'ran').as_posix()}', 'w').write('x'))"
    path = write(STUDY + f'[methods.c-learning]\noutcome_model = "~ {code}"')
    with pytest.raises(dtr.DTRError):
        dtr.learn(dtr.read_study(path), read_analysis(path).methods["c-learning"])
    assert not (tmp_path / "ran").exists()


def test_the_template_guesses_the_example_but_must_be_confirmed(write, tmp_path):
    expected = dtr.read_study(write())
    with pytest.raises(dtr.SettingError, match="exists already"):
        write_template(tmp_path / "trial.csv")
    assert (tmp_path / "study.toml").read_text() == STUDY
    path = write_template(tmp_path / "trial.csv", tmp_path / "new.toml")
    with pytest.raises(dtr.SettingError, match="`better`"):
        dtr.read_study(path)
    assert "P001" not in path.read_text()
    path.write_text(path.read_text().replace('better = ""', 'better = "lower"'))
    assert_same(dtr.read_study(path), expected)


def test_the_template_is_valid_toml_for_any_names_and_keeps_reading_options(tmp_path):
    names = ['a "b"', "c\\d", "e\nf", "größe"]
    pd.DataFrame([[1, 2, 3, 4], [2, 3, 4, 5]], columns=names).to_csv(
        tmp_path / "d.csv", index=False
    )
    keys = tomllib.loads(write_template(tmp_path / "d.csv", missing=[-1]).read_text("utf-8"))
    assert keys["stages"] == [{"treatment": "", "covariates": names[:3]}]
    assert (keys["data"], keys["outcome"], keys["missing"]) == ("d.csv", "größe", [-1])


def test_the_template_recognises_visit_level_data(tmp_path):
    visit_rows().to_csv(tmp_path / "d.csv", index=False)
    keys = tomllib.loads(write_template(tmp_path / "d.csv").read_text())
    wanted = {"visit": "visit", "treatment": "a", "baseline": ["age"], "covariates": ["x"]}
    assert keys["long"] == wanted


def test_new_patients_are_read_as_in_training_and_come_back_unchanged(trial, write, tmp_path):
    trial["course"] = trial["course"].map(
        {"chronic": "01", "recurrent": "10", "first episode": "NA"}
    )
    text = 'categorical = "course"\nmissing = { bmi = -1, course = [] }\n' + STUDY
    policy = dtr.learn(dtr.read_study(write(text, trial)), "c-learning", rule="regression")
    rows = [
        ["ref", "age", "sex", "course", "severity", "bmi", "note"],
        ["007", "40", "NA", "10", "30", "-1", "1.234"],
        ["008", "51", "male", "NA", "18", "22,50", " =1+1"],
        ["009", "62", "female", "01", "25", "NA", "NA"],
    ]
    (tmp_path / "new.csv").write_text("\n".join(";".join(row) for row in rows))
    patients = dtr.read_patients(tmp_path / "new.csv", policy.schema)
    expected = {
        "age": [40, 51, 62],
        "sex": [None, "male", "female"],
        "course": ["10", "NA", "01"],
        "severity": [30, 18, 25],
        "bmi": [None, 22.5, None],
    }
    for name, values in expected.items():
        assert [None if pd.isna(cell) else cell for cell in patients.frame[name]] == values
    recommended = policy.recommend(patients.frame, "first")
    assert recommended.tolist() == policy.recommend(pd.DataFrame(expected), "first").tolist()
    assert recommended.index.equals(patients.original.index)
    rows[2][-1] = "=1+1"
    assert [list(patients.original), *patients.original.to_numpy().tolist()] == rows


def test_a_missing_code_is_remembered_for_frames_too(trial, write):
    study = dtr.read_study(write("missing = [-1]\n" + STUDY, trial.fillna({"bmi": -1})))
    policy = dtr.learn(study, "c-learning", rule="regression")
    blank, coded = trial.assign(bmi=np.nan), trial.assign(bmi=-1)
    assert policy.recommend(coded, "first").equals(policy.recommend(blank, "first"))
    assert not policy.recommend(trial.assign(bmi=0), "first").equals(
        policy.recommend(blank, "first")
    )
