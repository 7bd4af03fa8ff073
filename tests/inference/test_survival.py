import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

import dtr
from dtr import FixedPolicy, Stage, Study, Survival
from dtr.extend import completers, resolve
from dtr.numerics.cox import RiskSets


def trial(seed, n=200, horizon=5, measure="rmst"):
    rng = np.random.default_rng(seed)
    death, loss = rng.geometric(0.15, n), rng.geometric(0.1, n)
    frame = pd.DataFrame(
        {"a": rng.integers(2, size=n), "t": np.minimum(death, loss), "d": death <= loss}
    )
    stage = Stage("a", probabilities="equal")
    return Study(frame, [stage], Survival("t", "d", horizon, measure), better="higher")


@given(st.integers(0, 1000))
def test_censoring_weights_reproduce_kaplan_meier_under_ties(seed):
    study = trial(seed, horizon=5.5, measure="probability")
    curve = SurvfuncRight(study.frame.t, study.frame.d)
    weighted = completers(study, "1")
    expected = curve.surv_prob[curve.surv_times <= 5.5][-1]
    assert np.average(weighted.total, weights=weighted.weights) == pytest.approx(expected, abs=1e-6)


def test_cox_coefficients_match_statsmodels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    time, ended = rng.exponential(np.exp(-x @ [0.8, -0.5, 0])), rng.random(400) < 0.6
    slopes = RiskSets(time, ended, np.ones(400)).fit(x, np.zeros(3))
    np.testing.assert_allclose(slopes, PHReg(time, x, ended).fit().params, atol=1e-5)


def test_the_curve_follows_the_true_one():
    # Before anyone's second decision, survival is a mixture of known exponentials.
    scenario = resolve("scenario", "survival", measure="probability")
    study = scenario.draw(6000, 1)
    curve = dtr.survival_curve(study, scenario.optimal_policy, [0.4, 1, 2, 4]).to_frame()
    x = np.linspace(-1.5, 1.5, 2001)
    early = np.exp(-0.4 * 0.15 * np.exp(0.6 * x - 0.5 * abs(x))).mean()
    assert abs(curve.value[0.4] - early) < 3 * curve.se[0.4]
    assert abs(curve.value[4] - scenario.optimum) < 3 * curve.se[4]
    assert curve.value[4] == pytest.approx(dtr.evaluate(study, scenario.optimal_policy).value)
    assert curve.value.is_monotonic_decreasing


def test_a_learnt_policys_curve_is_validated():
    curve = dtr.survival_curve(
        resolve("scenario", "survival").draw(400, 0), "q-learning", [0.2, 3], shuffles=1
    )
    assert "sequential validation" in curve.estimand
    assert 0.4 < curve.to_frame().value[3] < curve.to_frame().value[0.2] <= 1


def test_a_horizon_beyond_follow_up_is_refused():
    study = resolve("scenario", "survival").draw(300, 0)
    with pytest.raises(dtr.DataError, match="beyond the longest follow-up"):
        study.replace(outcome=Survival("time", "died", 6))
    with pytest.raises(dtr.SettingError, match="no later than the horizon"):
        dtr.survival_curve(study, FixedPolicy({"a1": 0, "a2": 0}), [4.5])


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("died", 2, "not 0 or 1"),
        ("time", -1, "blank or negative"),
        ("t2", 99, "after follow-up"),
        ("a2", np.nan, "eligible"),
    ],
)
def test_impossible_records_are_named(column, value, message):
    study = resolve("scenario", "survival").draw(300, 0)
    frame = study.frame.copy()
    frame.loc[frame.index[frame.a2.notna() & (frame.died == 1)][0], column] = value
    with pytest.raises(dtr.DataError, match=message):
        study.replace(frame=frame)
