import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import dtr

METHODS = ["q-learning", "a-learning", "dwols"]


def cohort(n, seed=0):
    """Confounded, with a main effect far from linear. Gains over a: b 1 + x, c -0.5 x."""
    rng = np.random.default_rng(seed)
    x, site = rng.normal(size=n), rng.choice(["p", "q", "r"], n)
    odds = np.exp(np.column_stack([0 * x, x, -0.7 * x]))
    group = rng.integers(2, size=n)
    frame = pd.DataFrame({"x": x, "site": site, "group": group, "z": rng.uniform(1, 2, n)})

    def treated(menus=("abc", "abc")):
        open = np.array([[a in menu for a in "abc"] for menu in menus])[group]
        shares = (odds * open) / (odds * open).sum(axis=1, keepdims=True)
        a = (rng.uniform(size=(n, 1)) > shares.cumsum(axis=1)).sum(axis=1)
        gain = np.choose(a, [0 * x, 1 + x, -0.5 * x])
        y = x**2 + 2 * group * (1 + x) + gain + rng.normal(size=n)
        return frame.assign(t=np.array(list("abc"))[a], y=y)

    return treated


def study_of(frame, covariates=("x", "site", "z"), stage=None, **settings):
    stages = [dtr.Stage("t", list(covariates), **(stage or {}))]
    return dtr.Study(frame, stages, "y", **{"better": "higher"} | settings)


def estimates(study, method, **settings):
    return dtr.coefficients(study, method, **settings).to_frame().loc["t"]


@pytest.mark.parametrize("method", ["a-learning", "dwols"])
@pytest.mark.parametrize("menus", [("abc", "abc"), ("ab", "abc"), ("ab", "bc"), ("a", "abc")])
def test_either_model_may_be_wrong_with_three_options_and_closed_ones(method, menus):
    study = study_of(cohort(30_000)(menus), ["x", "group"], {"options_by": ["group"]})
    right = "I(x**2) + group * x"
    for free, propensity in (("1", "~ x"), (right, "1")):
        table = estimates(study, method, blip="x", treatment_free=free, propensity_model=propensity)
        assert list(table.index) == ["t[b]", "x:t[b]", "t[c]", "x:t[c]"]
        assert (abs(table.estimate - [1, 1, 0, -0.5]) < 3.5 * table.se).all()
        assert table.se.max() < 0.2
    wrong = estimates(study, method, blip="x", treatment_free="1", propensity_model="1")
    assert (abs(wrong.estimate - [1, 1, 0, -0.5]) > 6 * wrong.se).any()


@pytest.mark.parametrize("method", METHODS)
def test_separate_menus_are_separate_analyses(method):
    frame = cohort(600)(("ab", "ab"))
    frame["t"] = frame.t.where(frame.group == 0, frame.t.map({"a": "c", "b": "d"}))
    both = estimates(
        study_of(frame, ["x", "group"], {"options_by": "group", "tailoring": "x"}), method
    )
    assert both.versus.tolist() == ["a", "a", "c", "c"]
    apart = [estimates(study_of(part, ["x"]), method) for _, part in frame.groupby("group")]
    assert both.estimate.tolist() == pytest.approx(pd.concat(apart).estimate.tolist())


@pytest.mark.parametrize(
    ("ours", "theirs", "tailoring"),
    [
        ("linear", "(site + x + z) * t", None),
        ("linear", "site + z + x * t", ["x"]),
        ("z + x:t", "z + x:t", None),
        ("0 + t + log(z):t", "0 + t + np.log(z):t", None),
    ],
)
def test_q_learning_is_least_squares(ours, theirs, tailoring):
    frame = cohort(300)()
    study = study_of(frame, stage={"tailoring": tailoring}, better="lower")
    policy = dtr.learn(study, "q-learning", outcome_model=ours)
    peer = smf.ols(f"y ~ {theirs}", frame).fit(cov_type="HC3")
    table = dtr.coefficients(study, policy, all_terms=True).to_frame().loc["t"]
    names = [
        re.sub(r"T\.|np\.", "", name).replace("Intercept", "(Intercept)")
        for name in peer.params.index
    ]
    assert table.estimate[names].tolist() == pytest.approx(peer.params.tolist())
    assert table.se[names].tolist() == pytest.approx(peer.bse.tolist())
    best = pd.DataFrame({a: peer.predict(frame.assign(t=a)) for a in "abc"}).idxmin(axis=1)
    open = study.decisions[0].supported.all(axis=1)
    assert (policy.recommend(frame) == best)[open].all()


def test_a_dose_may_enter_as_a_number():
    frame = cohort(300)()
    frame["t"] = frame.t.map({"a": 0, "b": 10, "c": 25})
    formula = "x + I(t) + I(t * x) + I((t - 10 * z)**2)"
    study, method = study_of(frame), dtr.method("q-learning", outcome_model=formula)
    table = dtr.coefficients(study, method, all_terms=True).to_frame()
    assert table.estimate.tolist() == pytest.approx(
        smf.ols(f"y ~ {formula}", frame).fit().params.tolist()
    )


@pytest.mark.parametrize("method", METHODS)
@given(seed=st.integers(0, 1000))
def test_an_integer_weight_is_a_repeated_row(method, seed):
    frame = cohort(150, seed)().assign(w=np.random.default_rng(seed).integers(1, 4, 150))
    frame.loc[:25, "z"] = np.nan
    weighted = study_of(frame, ["x", "z"], sampling_weights="w")
    repeated = study_of(frame.loc[frame.index.repeat(frame.w)], ["x", "z"])
    if weighted.decisions[0].open.all() and repeated.decisions[0].open.all():
        expected = estimates(repeated, method).estimate.tolist()
        assert estimates(weighted, method).estimate.tolist() == pytest.approx(
            expected, abs=1e-5, nan_ok=True
        )


@pytest.mark.parametrize("method", METHODS)
def test_huge_offsets_and_repeated_columns_do_no_harm(method):
    frame = cohort(400)()
    expected = estimates(study_of(frame, ["x"]), method).estimate
    moved = frame.assign(x=frame.x * 1e-3 + 1e4, y=frame.y + 1e6, zero=0.0, x_again=frame.x)
    table = estimates(study_of(moved, ["x", "x_again", "zero"]), method)
    assert table.estimate[["x:t[b]", "x:t[c]"]].tolist() == pytest.approx(
        (expected[["x:t[b]", "x:t[c]"]] * 1e3).tolist(), rel=1e-5
    )
    assert table.estimate[["x_again:t[b]", "x_again:t[c]"]].isna().all()
    assert len(table) == 6


def test_what_the_data_leave_open_is_blank_whichever_level_is_the_reference():
    frame = cohort(200)(("ab", "ab"))
    frame.loc[:2, ["site", "t"]] = "odd", "b"
    study = study_of(frame, ["site"])
    table = estimates(study, "q-learning")
    assert table.estimate.isna().all()
    gains = dtr.gains(study, "q-learning", pd.DataFrame({"site": ["odd", "p"]})).to_frame().gain
    means = frame[frame.site == "p"].groupby("t").y.mean()
    assert np.isnan(gains[0, "b"])
    assert gains[1, "b"] == pytest.approx(means["b"] - means["a"])
    assert any("undetermined" in note for note in dtr.learn(study, "q-learning").notes)


def test_a_printed_rule_can_be_applied_by_hand(tmp_path):
    frame = cohort(500)()
    frame.loc[:40, "z"] = np.nan
    study = study_of(frame, stage={"tailoring": ["site", "z"]})
    policy = dtr.learn(study, "dwols", blip="poly(z, 2) + site:log(z)")
    dtr.save(policy, tmp_path / "policy.dtr")
    *lines, blanks = (line.text for line in policy.outline().children[0].children)
    fill = float(re.search(r"z ([\d.]+)", blanks)[1])
    names = {"z": frame.z.fillna(fill), "site": frame.site, "blank": frame.z.isna(), "log": np.log}
    scores = {}
    for option, text in (line.split(": ") for line in lines):
        text = re.sub(r"is (\w)\)", r"== '\1')", text.replace("z is blank", "blank"))
        scores[option] = eval(text.replace("×", "*").replace("^", "**"), names)
    by_hand = pd.DataFrame(scores).idxmax(axis=1)
    assert by_hand.nunique() > 1
    assert (dtr.load(tmp_path / "policy.dtr").recommend(frame[["z", "site"]]) == by_hand).all()


def test_an_unseen_value_of_a_coded_number_is_refused():
    frame = cohort(300)()
    policy = dtr.learn(study_of(frame, ["x", "group"]), "dwols", blip="C(group)")
    with pytest.raises(dtr.DataError, match="'group' holds 7"):
        policy.recommend(frame.assign(group=7))


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("q-learning", {"outcome_model": "x + z"}, "leaves out the treatment"),
        ("q-learning", {"outcome_model": "t * z"}, "tailoring"),
        ("dwols", {"blip": "z"}, "tailoring"),
        ("dwols", {"blip": "t * x"}, "names the treatment"),
        ("a-learning", {"treatment_free": "y"}, "per_stage"),
        ("a-learning", {"blip": dtr.per_stage({"u": "x"})}, "not a stage"),
        ("a-learning", {"blip": 3}, "text"),
    ],
)
def test_bad_models_are_refused(method, settings, message):
    study = study_of(cohort(200)(), stage={"tailoring": ["x"]})
    with pytest.raises(dtr.SettingError, match=message):
        dtr.learn(study, method, **settings)


@pytest.mark.parametrize("method", METHODS)
def test_more_terms_than_patients_still_give_a_policy(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(30, 41)), columns=[*(f"v{j}" for j in range(40)), "y"])
    frame["t"] = np.arange(30) % 2
    policy = dtr.learn(study_of(frame, frame.columns[:40]), method)
    assert set(policy.recommend(frame)) == {0, 1}
    assert any("undetermined" in note for note in policy.notes)
