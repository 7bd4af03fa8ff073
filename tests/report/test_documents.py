"""What is shown is what was computed."""

import csv
import json
import re

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtr
from dtr.report.blocks import Document
from dtr.report.drawing import console
from dtr.report.numbers import decimals, number, share, tabulate


@given(st.floats(-1e20, 1e20), st.floats(1e-9, 1))
def test_rounding_moves_a_value_by_a_small_part_of_its_standard_error(value, precision):
    se = max(abs(value), 1e-12) * precision
    shown = float(number(value, decimals([value], [se])).replace(",", ""))
    assert abs(shown - value) <= 0.06 * se


def test_zero_has_no_sign_and_a_share_is_never_rounded_to_none_or_all():
    assert number(-0.001, 1) == "0.0"
    shares = [share(part, 1000).split()[1] for part in (0, 1, 999, 1000)]
    assert shares == ["(0%)", "(<1%)", "(>99%)", "(100%)"]


def test_the_printed_comparison_holds_each_estimate_and_its_paired_difference(comparison):
    estimate = comparison["<script>"]
    gap = comparison.to_frame().loc["<script>"]
    values, differences = (
        [float(cell) for cell in re.findall(r"-?\d+\.\d+", line)]
        for line in re.findall(r"(?m)^<script>  .*", str(comparison))[:2]
    )
    assert values == pytest.approx([estimate.value, estimate.se, *estimate.interval], abs=0.005)
    ends = [
        f"vs_{b}{end}" for b in ("observed", "fixed") for end in ("", "_joint_low", "_joint_high")
    ]
    assert differences == pytest.approx(gap[ends].tolist(), abs=0.005)


def test_csv_and_json_keep_full_precision(comparison):
    expected = comparison.to_frame()["value"].tolist()
    rows = csv.DictReader(dtr.export(comparison, "csv").splitlines())
    assert [float(row["value"]) for row in rows] == expected
    rows = json.loads(dtr.export(comparison, "json"))["tables"]["values"]
    assert [row["value"] for row in rows] == expected and rows[-1]["vs_fixed"] is None


def test_a_failed_method_and_an_unreliable_estimate_are_marked_in_their_rows(comparison):
    estimates = dict(comparison.estimates)
    del estimates["=1+1"]
    estimates["<script>"] = attrs.evolve(estimates["<script>"], reliable=False)
    marked = attrs.evolve(comparison, estimates=estimates, errors={"=1+1": "Too few."})
    assert re.search(r"(?m)^=1\+1 +failed: Too few\.\n<script> .* unreliable$", str(marked))
    assert "failed" in [text.get_text() for text in dtr.plot.comparison(marked).axes[0].texts]


def test_a_wide_table_goes_on_below_and_cuts_no_number():
    cells = 1000 + np.arange(36).reshape(3, 12) * 111_111
    frame = pd.DataFrame(cells, pd.Index(list("abc"), name="row")).add_prefix("c")
    text = console.text(Document("", [tabulate("wide", "", frame)]), width=40)
    assert max(map(len, text.splitlines())) <= 40
    for name, row in zip("abc", cells, strict=True):
        shown = " ".join(re.findall(rf"(?m)^{name} (.*)", text)).split()
        assert shown == [f"{cell:,}" for cell in row]


def test_a_fallback_is_shown_only_where_an_option_can_be_closed(hostile, policy):
    assert "open" in str(policy.outline()) and "open" not in str(policy)
    frame = hostile.frame[
        (hostile.frame["[/]arm"] != "<script>") | (hostile.frame["<b>&%"] != "b|c_")
    ]
    stage = dtr.Stage("[/]arm", ["\x1b[31mage"], options_by=["<b>&%"])
    restricted = dtr.learn(dtr.Study(frame, [stage], "@y#", better="higher"), "c-learning")
    assert "open" in str(restricted) and "the options are" in str(restricted)


def test_export_refuses_what_it_does_not_know(comparison, hostile):
    with pytest.raises(dtr.SettingError, match="Did you mean 'latex'"):
        dtr.export(comparison, "latx")
    with pytest.raises(dtr.SettingError, match="A Study is not a result"):
        dtr.export(hostile)


def test_a_note_on_some_regimes_says_which(hostile):
    regimes = dtr.embedded_regimes(hostile)
    _, second, _ = regimes.estimates
    doubted = attrs.evolve(regimes.estimates[second], notes=("Few followed it.",))
    text = str(attrs.evolve(regimes, estimates={**regimes.estimates, second: doubted}))
    assert re.search(rf"(?m)^B +{re.escape(second)} ", text) and "- B: Few followed it." in text
