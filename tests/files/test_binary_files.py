"""Excel, Parquet, SAS, SPSS and Stata files."""

import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import dtr

EXAMPLES = Path(__file__).parents[2] / "examples"
WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.set_index("patient").to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame.rename(columns=str.upper), path),
}
TABLE = [["id", "arm", "y"], [1, "01", 1.234], [2, "None", "NA"], [3, "NA", 7]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path / "data.xlsx")
    return path / "data.xlsx"


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_example_study(tmp_path, suffix):
    expected = dtr.read_study(EXAMPLES / "study.toml")
    WRITERS[suffix](pd.read_csv(EXAMPLES / "trial.csv"), tmp_path / f"trial.{suffix}")
    text = (EXAMPLES / "study.toml").read_text().replace("trial.csv", f"trial.{suffix}")
    (tmp_path / "study.toml").write_text(text)
    study = dtr.read_study(tmp_path / "study.toml")
    np.testing.assert_array_equal(study.final, expected.final)
    for found, wanted in zip(study.decisions, expected.decisions, strict=True):
        assert found.treatment.labels == wanted.treatment.labels
        np.testing.assert_array_equal(found.received, wanted.received)
        np.testing.assert_array_equal(found.features.values, wanted.features.values)


def test_a_sheet_with_a_title_a_margin_and_gaps(tmp_path):
    rows = [["Trial 7"], [], *([None, *row] for row in TABLE[:3]), [], [None, *TABLE[3]]]
    frame = dtr.read_table(workbook(tmp_path, notes=[["Read me"], ["Exported today"]], data=rows))
    expected = {"id": [1, 2, 3], "arm": ["01", "None", "NA"], "y": [1.234, np.nan, 7]}
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))


def test_a_spreadsheet_error_is_not_a_blank(tmp_path):
    frame = dtr.read_table(workbook(tmp_path, data=[["a", "y"], ["x", 1], ["z", "#DIV/0!"]]))
    with pytest.raises(dtr.DataError, match="#DIV/0!"):
        dtr.Study(frame, [dtr.Stage("a")], "y", better="higher")


def test_a_formula_that_was_never_calculated_is_not_a_blank(tmp_path):
    with pytest.raises(dtr.DataError, match="B3 holds a formula"):
        dtr.read_table(workbook(tmp_path, data=[["a", "y"], ["x", 1], ["z", "=B2+1"]]))


def test_choosing_among_sheets(tmp_path):
    path = workbook(tmp_path, codebook=[["name", "meaning"], ["y", "score"]], data=TABLE)
    with pytest.raises(dtr.DataError, match=r"'codebook', 'data'. Choose one with `sheet`"):
        dtr.read_table(path)
    assert len(dtr.read_table(path, sheet="data")) == len(dtr.read_table(path, sheet=2)) == 3
    with pytest.raises(dtr.SettingError, match="Did you mean 'data'"):
        dtr.read_table(path, sheet="dta")


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "arm": [2, 1] * 10,
            "site": [1, 2, 2, 9] * 5,
            "age": [*range(30, 49), 999],
            "cured": [0, 1, 1, 1, 0] * 4,
        }
    )
    labels = {
        "arm": {1: "placebo", 2: "drug"},
        "site": {1: "north", 2: "south", 9: "refused"},
        "age": {999: "not asked"},
        "cured": {0: "no", 1: "yes"},
    }
    path = tmp_path / f"data.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels)
    table = dtr.read_table(path)
    assert table["arm"].tolist()[:2] == ["drug", "placebo"]
    assert table["arm"].cat.categories.tolist() == ["placebo", "drug"]
    assert table["age"].tolist() == frame["age"].tolist()
    for code in (9, "refused"):
        assert dtr.read_table(path, missing={"site": code})["site"].isna().sum() == 5

    (tmp_path / "study.toml").write_text(
        f'data = "{path.name}"\noutcome = "cured"\nbetter = "higher"\n'
        '[[stages]]\ntreatment = "arm"\ncovariates = ["age"]\n'
    )
    study = dtr.read_study(tmp_path / "study.toml")
    assert study.final.tolist() == frame["cured"].tolist()
    assert "999 = not asked" in study.notes[0]


def test_text_in_a_typed_file_stays_text(tmp_path):
    frame = pd.DataFrame({"arm": ["1", "2", "NA"], "visits": [[1], [2, 3], []]})
    frame.to_parquet(tmp_path / "data.parquet")
    assert dtr.read_table(tmp_path / "data.parquet")["arm"].tolist() == ["1", "2", "NA"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "sas7bdat", "xpt"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix):
    (tmp_path / f"data.{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(dtr.DataError, match=f"not a readable .{suffix} file"):
        dtr.read_table(tmp_path / f"data.{suffix}")


def test_a_workbook_renamed_to_csv(tmp_path):
    path = workbook(tmp_path, data=TABLE).rename(tmp_path / "data.csv")
    with pytest.raises(dtr.DataError, match="not a text file"):
        dtr.read_table(path)


@pytest.mark.parametrize("suffix", ["xls", "rds", "pkl"])
def test_other_formats_are_refused_with_a_way_out(tmp_path, suffix):
    (tmp_path / f"data.{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(dtr.DataError, match=r"Save it as \.csv"):
        dtr.read_table(tmp_path / f"data.{suffix}")


def test_a_missing_engine_names_the_extra(tmp_path, monkeypatch):
    path = workbook(tmp_path, data=TABLE)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(dtr.DataError, match=r"needs openpyxl.*dtrkit\[files\]"):
        dtr.read_table(path)
