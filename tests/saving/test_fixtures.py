"""Policies and study files from earlier releases go on meaning what they meant."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtr
from dtr.files.study_file import read_analysis

SCRIPT = runpy.run_path(str(Path(__file__).with_name("make_fixtures.py")))
FOLDER = SCRIPT["FIXTURES"]


@pytest.mark.parametrize(
    "name", sorted({*SCRIPT["cases"](), *(p.stem for p in FOLDER.glob("*.dtr"))})
)
def test_a_saved_policy_recommends_what_it_did(name):
    path = FOLDER / f"{name}.dtr"
    assert path.exists(), "Add it with: python tests/saving/make_fixtures.py"
    SCRIPT["verify"](path)


def test_a_study_file_with_stages():
    study, analysis = dtr.read_study(FOLDER / "stages.toml"), read_analysis(FOLDER / "stages.toml")
    rows = pd.read_csv(FOLDER / "stages.csv", sep=";", decimal=",", keep_default_na=False)
    first, second = study.decisions
    np.testing.assert_allclose(study.final, rows["score"])
    np.testing.assert_allclose(study.weights / study.weights.min(), rows["weight"])
    np.testing.assert_allclose(first.known, 1 / 3)
    assert (study.cluster, study.schema.stages[0].reward) == ("clinic", "relief")
    assert set(study.schema.stages[0].hierarchy.leaves) == {"oral", "injected", "None"}
    assert study.frame["marker"].isna().tolist() == (rows["marker"] == -1).tolist()
    (grade,) = second.rule_features.columns
    assert (grade.name, sorted(grade.labels)) == ("grade", [1, 2, 3])
    stop = second.open[:, second.treatment.labels.index("stop")]
    assert stop.tolist() == (rows["state"] == "better").tolist()

    rules = dtr.per_stage({"first": "linear", "second": dtr.rule("tree", depth=1)})
    mixed = dtr.method("c-learning", rule=rules)
    assert analysis.methods == {"q-learning": dtr.method("q-learning"), "mixed": mixed}
    assert (analysis.evaluator.name, analysis.evaluator.folds) == ("tmle", 3)


def test_a_study_file_with_visits():
    study, rows = dtr.read_study(FOLDER / "visits.toml"), pd.read_csv(FOLDER / "visits.csv")
    assert study.outcome.horizon == 12
    assert study.schema.names == ["dose_1", "dose_2"]
    assert list(map(len, study.decisions)) == rows["visit"].value_counts().tolist()
    assert {"age", "pressure_1", "dose_1", "pressure_2"} <= set(study.decisions[1].features.names)
