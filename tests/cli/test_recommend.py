"""`dtr recommend` hands the user's own rows back, with a column for each decision."""

import csv
import io
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import dtr

HEADER = "patient,severity,first,responded,adherence"
AWKWARD = ["007", "1e3", "NA", "[red]x", "<script>", "=1+1", 'say "no", twice', "Zoë\nagain"]


def rows(text):
    return list(csv.reader(io.StringIO(text)))


def write(*lines):
    Path("new.csv").write_text("\n".join(lines) + "\n")


@pytest.fixture
def awkward(run):
    given = [["patient", "severity", "remark"], *([name, "30.0", name] for name in AWKWARD)]
    with open("new.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(given)
    return given


def test_every_cell_comes_back_as_it_was_spelt(run, awkward):
    ran = run("recommend policy.dtr new.csv")
    assert [row[:-1] for row in rows(ran.out)] == awkward
    assert {row[-1] for row in rows(ran.out)[1:]} == {"medication"}
    assert "as a formula" in ran.err and "--out FILE.xlsx" in ran.err


def test_a_workbook_holds_text_and_no_formula(run, awkward):
    run("recommend policy.dtr new.csv --out new.xlsx")
    sheet = openpyxl.load_workbook("new.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(n, "s") for n in AWKWARD]
    assert sheet["B2"].value == 30
    write("patient,severity", "1.1,20", "1.10,20")
    run("recommend policy.dtr new.csv --out new.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("new.xlsx").active["A"][1:]] == [
        "1.1",
        "1.10",
    ]


def test_it_agrees_with_the_library(run, example, example_policy):
    found = pd.read_csv(
        io.StringIO(run("recommend policy.dtr trial.csv").out), keep_default_na=False
    )
    for stage in ("first", "second"):
        expected = example_policy.recommend(example.frame, stage).fillna("")
        assert found[f"recommended_{stage}"].tolist() == expected.tolist()


def test_a_later_stage_waits_for_the_earlier_treatment_and_for_eligibility(run):
    write(HEADER, "a,20,,,", "b,30,therapy,yes,90", "c,30,medication,no,90")
    ran = run("recommend policy.dtr new.csv")
    found = [row[-2:] for row in rows(ran.out)[1:]]
    assert found == [["therapy", ""], ["medication", ""], ["medication", "augment"]]
    assert "second is left blank for 1 patient " in ran.err


def test_a_blank_that_a_rule_reads_is_reported(run):
    write(HEADER, "a,,therapy,yes,", "b,,therapy,no,50")
    notes = run("recommend policy.dtr new.csv").err
    assert "'severity' for 2 patients" in notes and "adherence" not in notes


def test_missing_columns_are_named(run):
    write("patient,severity", "a,20")
    assert "lacks 'adherence', 'responded'" in run("recommend policy.dtr new.csv").err
    write("patient,age", "a,20")
    assert "lacks 'severity'" in run("recommend policy.dtr new.csv", 2).err


def test_an_earlier_recommendation_is_not_overwritten(run):
    write("severity,recommended_first", "20,kept")
    assert rows(run("recommend policy.dtr new.csv --stage first").out) == [
        ["severity", "recommended_first", "recommended_first_new"],
        ["20", "kept", "therapy"],
    ]


def test_visit_level_rows_get_one_recommendation_each(run):
    visits = pd.DataFrame({"id": [i // 2 for i in range(400)], "visit": [1, 2] * 200})
    visits["pressure"] = visits.index % 7 - 3.5
    visits["dose"] = (visits.index % 11 % 2).astype(int)
    visits["fall"] = visits["dose"] * visits["pressure"]
    keys = {"treatment": "dose", "covariates": ["pressure"], "reward": "fall", "better": "higher"}
    study = dtr.Study.from_long(visits, id="id", visit="visit", window=0, **keys)
    dtr.save(dtr.learn(study, "q-learning"), "long.dtr")
    visits.iloc[::-1].to_csv("new.csv", index=False)
    found = pd.read_csv(io.StringIO(run("recommend long.dtr new.csv").out))
    assert found["recommended"].tolist() == (found["pressure"] > 0).astype(int).tolist()
