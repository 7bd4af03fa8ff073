"""Each command gives what the library gives, and a mistake gives one message and exit code 2."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtr

SWITCH = dtr.FixedPolicy({"first": "therapy", "second": "switch"})
FIXED = "--fixed first=therapy,second=switch"


def table(ran):
    return pd.read_csv(io.StringIO(ran.out))


def append(text):
    Path("study.toml").write_text(Path("study.toml").read_text() + text)


def test_init_writes_a_study_that_runs_once_better_is_set(run):
    run("init trial.csv --out mine.toml")
    assert "`better`" in run("check mine.toml", 2).err
    text = Path("mine.toml").read_text().replace('better = ""', 'better = "lower"')
    Path("mine.toml").write_text(text)
    flow = table(run("check mine.toml --format csv"))
    assert flow["treated"].tolist()[:2] == [400, 302]
    assert "exists already" in run("init trial.csv --out mine.toml", 2).err
    assert Path("mine.toml").read_text() == text


def test_compare_passes_on_methods_settings_seed_and_evaluator(run, example):
    found = table(
        run(
            "compare study.toml -m q-learning -m small=c-learning --set small.rule.max_leaves=2 "
            f"{FIXED} --evaluator ipw --seed 3 --set shuffles=1 --format csv"
        )
    )
    methods = {
        "q-learning": dtr.method("q-learning", seed=3),
        "small": dtr.method("c-learning", rule=dtr.rule("cart", max_leaves=2), seed=3),
        str(SWITCH): SWITCH,
    }
    expected = dtr.compare(example, methods, "ipw", seed=3, shuffles=1).to_frame()
    assert found["policy"].tolist() == expected.index.tolist()
    columns = ["value", "se", "vs_fixed_joint_low"]
    np.testing.assert_allclose(found[columns], expected[columns], rtol=1e-12)


def test_the_study_file_configures_methods_and_set_overrides_it(run):
    append(
        '[methods.mine]\nmethod = "c-learning"\nfolds = 3\nrule = { name = "cart", min_leaf = 9 }'
    )
    run("learn study.toml --set rule@second=constant --set folds=2 --resamples 0 -o mine.dtr")
    method = dtr.load("mine.dtr").method
    assert (method.folds, method.at_stage("first").rule.min_leaf) == (2, 9)
    assert method.at_stage("second").rule.name == "constant"


def test_a_saved_policy_is_refitted_on_the_patients_who_taught_it(run, example):
    (found,) = json.loads(run("evaluate study.toml --policy policy.dtr -f json").out)["tables"][
        "value"
    ]
    assert "refitted" in found["estimand"]
    assert found["value"] == pytest.approx(dtr.evaluate(example, "c-learning").value)


@pytest.mark.parametrize(
    ("command", "column", "call"),
    [
        ("regimes study.toml", "value", dtr.embedded_regimes),
        (f"evaluate study.toml {FIXED}", "value", lambda s: dtr.evaluate(s, SWITCH)),
        (f"evaluate study.toml {FIXED} --by sex", "se", lambda s: dtr.subgroups(s, SWITCH, "sex")),
        (
            "coefficients study.toml -m dwols --all-terms --set draws=100",
            "low",
            lambda s: dtr.coefficients(s, "dwols", all_terms=True, draws=100),
        ),
        (
            "gains study.toml trial.csv --stage second --versus switch",
            "high",
            lambda s: dtr.gains(s, "q-learning", s.frame, "second", versus="switch"),
        ),
        (
            "simulate trial -m q-learning -n 60 -r 2 --seed 1",
            "value",
            lambda _: dtr.simulate("trial", ["q-learning"], n=60, replications=2, seed=1),
        ),
    ],
)
def test_a_command_gives_the_numbers_of_its_library_call(run, example, command, column, call):
    expected = call(example).to_frame()[column]
    np.testing.assert_allclose(table(run(f"{command} --format csv"))[column], expected, rtol=1e-12)
    lines = run(command).out.splitlines()
    assert len(lines) > 4 and max(map(len, lines)) <= 80


def test_learn_prints_the_rules_and_says_when_it_saved_nothing(run):
    ran = run("learn study.toml -m c-learning --resamples 2")
    assert "if severity <= 24: give therapy (192 patients)" in ran.out
    assert "From 2 refits" in ran.out and "not saved" in ran.err


def test_report_writes_the_page_and_its_figures(run):
    run(f"report study.toml {FIXED} --title Pilot --figures figures")
    assert "<h1>Pilot</h1>" in Path("report.html").read_text(encoding="utf-8")
    assert Path("figures/01-comparison.pdf").read_bytes().startswith(b"%PDF")


def test_plugins_lists_parts_and_explains_one(run):
    parts = table(run("plugins --format csv")).set_index(["kind", "name"])
    assert parts.loc[("method", "c-learning"), "plugin"] == "dtr_clearning"
    assert "- depth (default: 2;" in run("plugins tree").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare stdy.toml", "Did you mean 'study.toml'?"),
        ("compare trial.csv", "`dtr init DATA` writes a study file"),
        ("compare study.toml -m qlearning", "Did you mean 'q-learning'?"),
        ("compare study.toml -m dwols -m dwols", "given twice"),
        ("compare study.toml -m c-learning --set rul=tree", "Did you mean 'rule'?"),
        ("compare study.toml -m c-learning --set rule", "KEY=VALUE"),
        ("compare study.toml -m c-learning --set rule@secnd=tree", "Did you mean 'second'?"),
        ("compare study.toml -m c-learning -s rule=tree -s rule.depth=two", "not 'two'"),
        ("compare study.toml --fixed first=terapy,second=switch", "Did you mean 'therapy'?"),
        ("compare study.toml --fixed first=therapy", "nothing about stage 'second'"),
        ("compare study.toml --fixed frist=therapy", "Did you mean 'first'?"),
        ("compare study.toml --workers 0", "--workers is a positive number"),
        ("compare study.toml --out values.xlsx", "not .xlsx"),
        ("compare study.toml --out trial.csv", "one of the inputs"),
        ("compare study.toml --out absent/values.csv", "no folder 'absent'"),
        ("evaluate study.toml -m q-learning -m dwols", "takes one method"),
        (f"evaluate study.toml {FIXED} --table vale", "Did you mean 'value'?"),
        (f"evaluate study.toml {FIXED} --curve", "Survival"),
        ("learn study.toml -m q-learning -s outcome_model=exit(1)", "is not allowed"),
        ("coefficients study.toml -m c-learning", "no coefficients"),
        ("recommend trial.csv policy.dtr", "not a saved policy"),
        ("recommend policy.dtr trial.csv --out policy.dtr -f csv", "one of the inputs"),
        ("recommend policy.dtr trial.csv --read shet=1", "Did you mean 'sheet'?"),
        ("report study.toml --out report.pdf", "should end in .html"),
        ("simulate thre-stage", "Did you mean 'three-stage'?"),
        ("plugins tre", "Did you mean 'tree'?"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it_and_changes_no_file(run, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = run(command, 2)
    assert ran.out == "" and ran.err.startswith("Error: ") and ran.err.count("\n") == 1
    assert message in ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_policy_for_other_stages_is_not_quietly_refitted(run):
    for name in map(Path, ("study.toml", "trial.csv")):
        name.write_text(name.read_text().replace("second", "rescue"))
    assert (
        "policy.dtr decides 'first', 'second'"
        in run("compare study.toml --policy policy.dtr", 2).err
    )
