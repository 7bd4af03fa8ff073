import json

import numpy as np
import pandas as pd
import pytest

import dtr
from dtr_scenarios import Example1, ThreeStage, Trial

ALWAYS = dtr.FixedPolicy({"a1": 1, "a2": 1})


def follow_first(study):
    """Depends on the draw, and costs nothing."""
    cut = study.frame["x"].iloc[0]
    return dtr.FixedPolicy({"a1": lambda h: 1 * (h["x"] > cut), "a2": 0})


def fragile(study):
    if study.frame["x"].iloc[0] > 0:
        raise ZeroDivisionError("no luck")
    return ALWAYS


def run(methods=(follow_first, fragile), **settings):
    return dtr.simulate("trial", methods, **{"n": 40, "replications": 6, "workers": 1} | settings)


def assert_same(one, other):
    pd.testing.assert_frame_equal(
        one.records.drop(columns="seconds"), other.records.drop(columns="seconds"), check_exact=True
    )


def test_table_summarises_the_true_values_on_shared_draws():
    seen = {"one": [], "two": []}

    def noting(label):
        return lambda study: seen[label].append(study) or follow_first(study)

    result = run({label: noting(label) for label in seen} | {"fixed": ALWAYS})
    values = [Trial().value(follow_first(study)) for study in seen["one"]]
    table = result.to_frame()
    assert all(a.frame.equals(b.frame) for a, b in zip(*seen.values(), strict=True))
    assert len(set(values)) == 6
    assert list(table.index) == ["one", "two", "fixed"]
    assert list(table.columns) == ["value", "se", "sd", "seconds", "failed"]
    assert table.loc["one", "value"] == pytest.approx(np.mean(values))
    assert table.loc["one", "se"] == pytest.approx(np.std(values, ddof=1) / 6**0.5)
    assert table.loc["fixed", "value"] == pytest.approx(0.125, abs=1e-3)
    assert result.optimum == Trial().optimum
    assert result.notes == ()


def test_seeds_share_no_draws():
    values = [set(run([follow_first], seed=seed).records["value"]) for seed in (0, 1)]
    assert not values[0] & values[1]


def test_a_named_method_learns():
    table = run("c-learning", n=500, replications=2).to_frame()
    assert 0.6 < table.loc["c-learning", "value"] <= Trial().optimum


def test_metrics_appear_where_they_apply():
    scenario = Example1()
    methods = {"bayes": scenario.optimal_policy, "one leaf": dtr.FixedPolicy({"a": 4})}
    table = dtr.simulate(scenario, methods, replications=3).to_frame()
    assert table["zero-one-loss"].tolist() == pytest.approx([0.062, 5 / 6], abs=0.015)
    assert (table["layer-value se"] > 0).all()


def test_failures_are_counted_and_shown():
    result = run({"fragile": fragile, "steady": ALWAYS, "broken": lambda study: 1 / 0})
    failed = result.to_frame()["failed"]
    assert 0 < failed["fragile"] < 6
    assert failed.tolist()[1:] == [0, 6]
    assert len(result.records) == 18
    assert f"fragile failed in {failed['fragile']} of 6" in result.notes[0]
    assert "ZeroDivisionError: no luck" in result.notes[0]
    assert np.isnan(result.to_frame().loc["broken", "value"])


def test_a_draw_that_fails_is_counted_too():
    result = dtr.simulate("clustered", ALWAYS, n=10, replications=2)
    assert result.to_frame()["failed"].tolist() == [2]
    assert "Raise `n`" in result.notes[0]


def test_an_interrupted_run_resumes(tmp_path):
    out, calls = tmp_path / "run.jsonl", []

    def interrupted(study):
        calls.append(study)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return follow_first(study)

    with pytest.raises(KeyboardInterrupt):
        run({"it": interrupted}, out=out)
    assert len(out.read_text().splitlines()) == 1 + 4
    assert_same(run({"it": interrupted}, out=out), run({"it": follow_first}))
    assert len(calls) == 5 + 1 + 2, "one repeat as a check, and the two that were left"


@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.97, 1])
def test_a_file_cut_anywhere_resumes(tmp_path, kept):
    out = tmp_path / "run.jsonl"
    whole = run(out=out)
    out.write_bytes(out.read_bytes()[: int(kept * out.stat().st_size)])
    assert_same(run(out=out), whole)
    lines = [json.loads(line) for line in out.read_text().splitlines()]
    assert [line["replication"] for line in lines[1:]] == list(range(6))


def test_a_run_can_be_extended_or_read_in_part(tmp_path):
    out = tmp_path / "run.jsonl"
    short = run(replications=3, out=out)
    assert_same(run(out=out), run())
    pd.testing.assert_frame_equal(run(replications=3, out=out).to_frame(), short.to_frame())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": 41}, "differs in n"),
        ({"seed": 1}, "differs in seed"),
        ({"methods": {"it": ALWAYS}}, "differs in methods"),
        (
            {"methods": {"it": dtr.FixedPolicy({"a1": lambda h: 1, "a2": 0})}},
            "no longer gives the result",
        ),
    ],
)
def test_another_simulation_is_refused_and_kept(tmp_path, change, message):
    out = tmp_path / "run.jsonl"
    original = {"it": dtr.FixedPolicy({"a1": lambda h: 0, "a2": 0})}
    run(original, out=out)
    before = out.read_bytes()
    with pytest.raises(dtr.DataError, match=message):
        run(**{"methods": original} | change, out=out)
    assert out.read_bytes() == before


@pytest.mark.parametrize("content", [b"id,y\n1,2\n", b"\xff\xfe no newline", b"[1]\n"])
def test_a_foreign_file_is_left_alone(tmp_path, content):
    out = tmp_path / "data.csv"
    out.write_bytes(content)
    with pytest.raises(dtr.DataError, match="not a simulation's file"):
        run(out=out)
    assert out.read_bytes() == content


def test_damage_before_the_last_line_is_refused(tmp_path):
    out = tmp_path / "run.jsonl"
    run(out=out)
    out.write_text(out.read_text().replace('{"replication": 2', "{oops"))
    with pytest.raises(dtr.DataError, match="damaged at line 4"):
        run(out=out)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 0}, "`n` is a whole number"),
        ({"replications": 2.5}, "`replications` is a whole number"),
        ({"seed": -1}, "`seed` is a whole number"),
        ({"workers": 0}, "`workers`"),
        ({"methods": []}, "at least one method"),
        ({"methods": ["c-lerning"]}, "Did you mean 'c-learning'"),
        ({"methods": [fragile, fragile]}, "Two methods are called 'fragile'"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(settings, message):
    with pytest.raises(dtr.SettingError, match=message):
        run(**settings)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(dtr.SettingError, match="Cannot write"):
        dtr.simulate(ThreeStage(), ALWAYS, out=tmp_path / "absent" / "run.jsonl")
