"""CSV and TSV files as people and programs save them."""

import csv
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtr

CLEAN = "id,arm,dose,cost\n1,crème,0.5,1200.25\n2,drug b,1.25,\n3,crème,-2,31.5\n"
EXPECTED = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "arm": ["crème", "drug b", "crème"],
        "dose": [0.5, 1.25, -2],
        "cost": [1200.25, np.nan, 31.5],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode(saved_as))
        return dtr.read_table(path, **options)

    return read


SAME = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell}"' for cell in line.split(";")) for line in EUROPEAN.splitlines()
    ),
    "excel's hint": "sep=;\n" + EUROPEAN,
    "title": "Trial 7, final export\n\n" + CLEAN,
    "padded title": "Trial 7,,,\n,,,\n" + CLEAN,
    "comments": "# exported 2024-01-31\n# by the data centre\n" + CLEAN,
    "group headings": "who,,values,more\n" + CLEAN,
    "empty rows": "\n".join([LINES[0], "", LINES[1], "  ", LINES[2], ",,,", LINES[3], ",,,", ""]),
    "stray spaces": CLEAN.replace(",", " , "),
    "no-break space": CLEAN.replace("drug b", "drug\xa0b\xa0"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "typographic minus": CLEAN.replace("-2", "−2"),
    "exponents": CLEAN.replace("31.5", "3.15E+01"),
    **{
        f"blank as {blank}": CLEAN.replace("1.25,", f"1.25,{blank}")
        for blank in ["NA", "n/a", "#N/A", "NaN", "NULL", "None", ".", ".a", "-", "?", "Unknown"]
    },
}


@pytest.mark.parametrize("form", SAME)
def test_everyday_forms_give_the_same_table(read, form):
    pd.testing.assert_frame_equal(read(SAME[form]), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings_are_detected(read, encoding):
    pd.testing.assert_frame_equal(read(CLEAN, encoding), EXPECTED)


def test_an_encoding_can_be_stated(read):
    assert read("a,b\nб,1\n", "cp1251", encoding="cp1251")["a"].tolist() == ["б"]
    with pytest.raises(dtr.DataError, match=r"not utf-8.*`encoding`"):
        read(CLEAN, "cp1252", encoding="utf-8")
    with pytest.raises(dtr.SettingError, match="no encoding 'ansi-9'"):
        read(CLEAN, encoding="ansi-9")


@pytest.mark.parametrize(
    "arms",
    [
        ["None", "NA", "01"],
        ["None", "drug"],
        ["NA", "drug"],
        ["01", "1", "001"],
        ["01", "NA"],
        ["None", "10", "20"],
        ["+", "-"],
        ["=1+1", "[red]x", "<script>"],
    ],
)
def test_treatments_survive(read, arms):
    frame = read("arm,y\n" + "".join(f"{arm},{y}\n" for arm in arms for y in ("1.5", "NA", "2")))
    assert frame["arm"].unique().tolist() == arms
    assert frame["y"].isna().sum() == len(arms)


def test_na_among_numeric_codes_is_blank_unless_the_column_holds_labels(read):
    text = "arm,y\n1,5\n2,6\nNA,7\n"
    assert read(text)["arm"].isna().tolist() == [False, False, True]
    assert read(text, labels="arm")["arm"].tolist() == ["1", "2", "NA"]


def test_long_identifiers_keep_every_digit(read):
    ids = ["12345678901234567", "12345678901234568"]
    assert read(f"id,y\n{ids[0]},1\n{ids[1]},\n,3")["id"].tolist()[:2] == ids


def test_true_and_false_in_any_case(read):
    frame = read("a,b\nTRUE,True\nfalse,NA\n")
    assert frame["a"].tolist() == [True, False]
    assert frame["b"].tolist() == [True, pd.NA]


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("a;n\nx;1.234\ny;7\n", 1.234, 1234),
        ("a;n\nx;1,234\ny;7\n", 1234, 1.234),
        ("a\tn\nx\t1.234\ny\t7\n", 1.234, 1234),
        ('a,n\nx,"1,234"\ny,7\n', 1234, 1.234),
    ],
)
def test_a_lone_mark_before_three_digits_is_never_guessed(read, text, point, comma):
    with pytest.raises(dtr.DataError, match=r"'n' holds '1.234' in row 2.*1234 or 1\.234.*decimal"):
        read(text)
    assert read(text, decimal=".")["n"][0] == point
    assert read(text, decimal=",")["n"][0] == comma


def test_other_columns_settle_the_decimal_mark_but_never_a_thousands_mark(read):
    assert read("a;n\n0,5;1,234\n2,5;7\n")["n"][0] == 1.234
    assert read("a,n\nx,1.234\ny,7\n")["n"][0] == 1.234
    with pytest.raises(dtr.DataError, match=r"1234 or 1\.234"):
        read("a;n\n0,5;1.234\n2,5;7\n")
    with pytest.raises(dtr.DataError, match=r"1234 or 1\.234"):
        read('a,n\nx,"1,234"\ny,7.5\n')


def test_conflicting_marks_are_refused(read):
    with pytest.raises(dtr.DataError, match=r"'2,5' in row 3, but also '1\.5'"):
        read("a;n\nx;1.5\ny;2,5\n")
    with pytest.raises(dtr.DataError, match=r"'2,5' in row 2, but `decimal` is '\.'"):
        read("a;n\ny;2,5\n", decimal=".")


def test_cells_far_down_a_large_file_get_the_same_care(read):
    start = "a;n\n" + "".join(f"x;{i % 500}\n" for i in range(12_000))
    assert np.isnan(read(start + "x;n/a\n")["n"].iloc[-1])
    assert read(start + "x;2,5\n")["n"].iloc[-1] == 2.5
    assert read(start + "x;2.5\n")["n"].iloc[-1] == 2.5
    assert read(start + "é;1\n", "cp1252")["a"].iloc[-1] == "é"
    with pytest.raises(dtr.DataError, match=r"'1\.234' in row 12002"):
        read(start + "x;1.234\n")
    with pytest.raises(dtr.DataError, match="Row 12002 has 1 cell"):
        read(start + "x\nx;1\n")


def test_missing_codes_for_all_columns_or_by_column(read):
    text = "a,b,c\n-1,-1.0,refused\n5,6,yes\n"
    assert read(text, missing=-1).isna().iloc[0].tolist() == [True, True, False]
    assert read(text, missing={"b": [-1], "c": "refused"}).isna().iloc[0].tolist() == [0, 1, 1]
    assert read("a,b\n1,refused\n2,6\n", missing=["refused"])["b"].dtype == float
    with pytest.raises(dtr.SettingError, match=r"`missing` names 'bb'.*Did you mean 'b'"):
        read(text, missing={"bb": -1})


def test_the_header_row_can_be_stated(read):
    assert read("x,y\na,b\n1,2\n", header=2).columns.tolist() == ["a", "b"]


def test_row_names_from_r_or_pandas_get_a_name(read):
    assert read('"","a","b"\n"1","x","y"\n').columns.tolist() == ["column 1", "a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("1,2.5,x\n2,3.5,y\n", "numbers where the column names should be"),
        (CLEAN + "4,drug b,1\n", "Row 5 has 3 cells where the header .row 1. has 4"),
        (CLEAN + "4,drug b,1,5,20\n", "Row 5 has 5 cells"),
        (CLEAN + "4,drug b,1,5,\n", "Row 5 has 5 cells"),
        (CLEAN + "4,drug b,1\n5,drug b,1,5,20\n", "Row 5 has 3 cells"),
        (CLEAN.replace("0.5", "0,5"), "Row 2 has 5 cells"),
        (CLEAN.replace("drug b", '"b,c"') + "4,drug b,1\n", "Row 5 has 3 cells"),
        (CLEAN.replace("drug b", '"drug b'), "quotation mark"),
        (CLEAN + "Total,,-0.25,1231.75\n", "Row 5 .'Total'. is a summary"),
        (CLEAN + ",,,\nSource: the data centre,,,\n", "Row 6 .* footnote"),
    ],
)
def test_a_broken_file_is_refused_by_name_and_row(read, text, message):
    with pytest.raises(dtr.DataError, match=f"data.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    "options",
    [{"decimal": ";"}, {"header": 0}, {"delimiter": "tab"}, {"missing": [[1]]}, {"shet": 1}],
)
def test_bad_options_are_refused(read, options):
    with pytest.raises(dtr.SettingError, match=next(iter(options))):
        read(CLEAN, **options)


def test_paths_that_are_not_files(tmp_path):
    (tmp_path / "trial.csv").write_text(CLEAN)
    with pytest.raises(dtr.DataError, match=r"Did you mean 'trial\.csv'"):
        dtr.read_table(tmp_path / "trail.csv")
    with pytest.raises(dtr.DataError, match="is a folder"):
        dtr.read_table(tmp_path)
    with pytest.raises(dtr.DataError, match="is an address"):
        dtr.read_table((tmp_path / "trial.csv").as_uri())


@given(
    rows=st.lists(
        st.tuples(
            st.text("ab é,;\"'\n\t|", max_size=6).map(lambda text: f"x{text}x"),
            st.integers(-(10**7), 10**7).map(lambda cents: cents / 100),
            st.integers(-99, 10**6),
        ),
        min_size=3,
        max_size=12,
    ),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
)
def test_what_pandas_writes_is_read_back(tmp_path, rows, delimiter, mark):
    frame = pd.DataFrame(rows, columns=["label", "measure", "count"])
    path = tmp_path / "data.csv"
    frame.to_csv(path, sep=delimiter, decimal=mark, index=False, quoting=csv.QUOTE_MINIMAL)
    pd.testing.assert_frame_equal(dtr.read_table(path), frame, check_dtype=False)
