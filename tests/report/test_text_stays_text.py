"""Users' labels are never markup, code or a formula, in any format."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest
from rich.console import Console

import dtr

LABELS = ("[red]x", "<script>", "=1+1")


@pytest.fixture(scope="module", params=["comparison", "policy", "regimes", "check", "coefficients"])
def result(request, hostile, comparison, policy):
    return {
        "comparison": lambda: comparison,
        "policy": lambda: policy,
        "regimes": lambda: dtr.embedded_regimes(hostile),
        "check": lambda: dtr.check(hostile, policy),
        "coefficients": lambda: dtr.coefficients(hostile, "q-learning"),
    }[request.param]()


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_in_the_console(result):
    console = Console(file=io.StringIO(), width=80, color_system=None)
    console.print(result)
    for text in (console.file.getvalue(), str(result)):
        assert all(label in text for label in LABELS)
        assert "\x1b" not in text and max(map(len, text.splitlines())) <= 80


def test_in_a_notebook(result):
    parsed = Parsed(result._repr_html_())
    assert parsed.tags.isdisjoint({"script", "b"}) and "table" in parsed.tags
    assert all(label in parsed.text for label in LABELS)


def test_in_markdown(result):
    from markdown_it import MarkdownIt

    parsed = Parsed(MarkdownIt().enable("table").render(dtr.export(result, "markdown")))
    assert parsed.tags.isdisjoint({"script", "b", "a", "em"}) and "table" in parsed.tags
    assert all(label in parsed.text for label in LABELS)


def test_in_latex(result):
    text = dtr.export(result, "latex")
    assert "{[}red{]}x" in text and r"\textless{}script\textgreater{}" in text
    assert not re.search(r"(?<!\\)[%#_]|[<>\x1b]|\\a\b", text)
    for table in re.findall(r"(?s)\\toprule\n(.*?)\\bottomrule", text):
        lines = (line for line in table.splitlines() if line.endswith(r"\\"))
        assert len({len(re.findall(r"(?<!\\)&", line)) for line in lines}) == 1


def test_csv_gives_a_spreadsheet_nothing_to_compute_and_json_is_exact(comparison):
    rows = list(csv.reader(io.StringIO(dtr.export(comparison, "csv", "recommended"))))
    assert {row[2] for row in rows[1:]} == {"[red]x", "<script>", "'=1+1"}
    assert not any(cell.startswith(("=", "@", "+")) for row in rows for cell in row)
    table = json.loads(dtr.export(comparison, "json"))["tables"]["recommended"]
    assert {row["option"] for row in table} == set(LABELS)


def test_the_page_runs_nothing_loads_nothing_and_names_no_patient(hostile, tmp_path):
    path = tmp_path / "report.html"
    dtr.write_report(hostile, path, ["c-learning"], title="<script>", shuffles=1, workers=1)
    html = path.read_text(encoding="utf-8")
    parsed = Parsed(html)
    assert parsed.tags.isdisjoint({"script", "b"}) and "img" in parsed.tags
    assert all(label in parsed.text for label in LABELS)
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', html)
    )
    assert "patient-" not in html
