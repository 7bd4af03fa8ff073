"""The figures draw the results' own numbers, and users' labels as they are spelt."""

import io
import re
from html import unescape

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import dtr


def words(figure):
    file = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return [unescape(text) for text in re.findall(r"<text[^>]*>(.*?)</text>", file.getvalue())]


def test_the_forest_draws_each_interval(comparison):
    frame, figure = comparison.to_frame(), dtr.plot.comparison(comparison)
    for axes, prefix in zip(
        figure.axes, ["", "vs_observed_joint_", "vs_fixed_joint_"], strict=True
    ):
        bars = [
            line for line in axes.lines if line.get_linewidth() > 1 and len(line.get_xdata()) > 1
        ]
        expected = frame[[f"{prefix}low", f"{prefix}high"]].dropna()
        np.testing.assert_allclose([bar.get_xdata() for bar in bars], expected)
        assert [frame.index[bar.get_ydata()[0]] for bar in bars] == expected.index.tolist()
    assert {"=1+1", "<script>"} <= set(words(figure))


def test_a_rule_and_its_hierarchy_count_the_patients(hostile, policy):
    counts = policy.recommend(hostile.frame).value_counts()
    drawn = words(dtr.plot.rule(policy))
    for option, count in counts.items():
        assert drawn[drawn.index(f"give {option}") + 1] == f"{count} patients"
    drawn = words(dtr.plot.hierarchy(policy))
    assert drawn[drawn.index("{old}") + 1].startswith(f"{counts['[red]x']} (")


def test_paths_and_overlap_count_the_patients(hostile):
    counts = hostile.frame["[/]arm"].value_counts()
    drawn = words(dtr.plot.paths(hostile))
    for option, count in counts.items():
        assert drawn[drawn.index(option) + 1] == f"(n = {count})"
    for axes in dtr.plot.overlap(hostile).axes:
        received = counts[axes.get_xlabel().removeprefix("Declared probability of ")]
        sides = [patch.get_data().values.sum() for patch in axes.patches]
        assert sides == [received, received - len(hostile)]


def test_classification_marks_each_patient_by_their_best_score(policy, tmp_path):
    figure = dtr.plot.classification(policy, columns=["\x1b[31mage", "<b>&%"])
    (axes,) = figure.axes
    problem = policy.problems[0]
    best, age = problem.scores.argmax(axis=1), problem.features.names.index("\x1b[31mage")
    for option, marks in zip(problem.treatment.order, axes.collections, strict=True):
        expected = problem.features.values[best == option, age]
        assert sorted(marks.get_offsets()[:, 0]) == sorted(expected)
    assert {"$\\a$", "\\x1b[31mage"} <= set(words(figure))
    dtr.save(policy, tmp_path / "policy.dtr")
    with pytest.raises(dtr.SettingError, match="loaded from a file"):
        dtr.plot.classification(dtr.load(tmp_path / "policy.dtr"))


def test_a_survival_study_gets_curves_and_states_its_assumptions(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=200), "time": rng.exponential(size=200)})
    frame = frame.assign(arm=1 * (frame["x"] > rng.logistic(size=200)), died=rng.random(200) < 0.8)
    outcome = dtr.Survival("time", "died", 1)
    study = dtr.Study(frame, [dtr.Stage("arm", ["x"])], outcome, better="higher")
    fixed = dtr.FixedPolicy({"arm": 1})
    curve = dtr.survival_curve(study, fixed)
    (line,) = dtr.plot.survival(curve).axes[0].lines
    assert list(line.get_ydata()) == [1, *curve.to_frame()["value"]]

    dtr.write_report(study, tmp_path / "report.html", [fixed], shuffles=1, workers=1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for said in (
        "Survival under each",
        "Overlap. Options",
        "no unmeasured",
        "Censoring was assumed",
    ):
        assert said in page


def test_a_plot_says_what_it_takes_and_leaves_the_users_style_alone(hostile, comparison):
    before = dict(mpl.rcParams.items())
    assert dtr.plot.comparison(comparison)._repr_png_()[0].startswith(b"\x89PNG")
    assert dict(mpl.rcParams.items()) == before
    with pytest.raises(dtr.SettingError, match=r"dtr\.learn, not a Study"):
        dtr.plot.rule(hostile)
