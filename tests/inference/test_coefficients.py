import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import dtr
from dtr.extend import resolve
from dtr.inference.blip_bootstrap import resample_size

METHODS = ["q-learning", "a-learning", "dwols"]


def draw(name, n, seed=0, **settings):
    return resolve("scenario", name, **settings).draw(n, seed)


def size_of(result):
    return int(
        next(n for n in result.notes if "resamples of" in n).split("resamples of ")[1].split()[0]
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scenario", ["trial", "sampled"])
def test_a_batched_resample_is_a_refit(method, scenario):
    study = draw(scenario, 300)
    solved = dtr.method(method).solve(study)
    weights = np.random.default_rng(0).integers(1, 4, (3, len(study))) * study.weights
    for row, parameters in zip(weights, solved.resolve(weights)[0], strict=True):
        stage, refit = (
            solved.stages[0],
            dtr.method(method).solve(study.take(row > 0, row)).stages[0],
        )
        ours = stage.lines(parameters[None])[0] @ stage.layout.matrix.T
        theirs = refit.lines(refit.parameters[None])[0] @ refit.layout.matrix.T
        assert ours == pytest.approx(theirs, abs=1e-7)


def test_propensities_follow_a_resample_to_first_order():
    study = draw("confounded", 3000)
    method = dtr.method("dwols")
    weights = np.random.default_rng(0).exponential(size=len(study))
    assignment = method.solve(study).stages[0].assignment
    refit = method.solve(study.take(weights > 0, weights)).stages[0].assignment.propensities()
    stepped, fixed = assignment.propensities(weights[None]), assignment.propensities()
    assert abs(stepped - refit).mean() < 0.15 * abs(fixed - refit).mean()


def test_resamples_shrink_only_where_later_options_tie():
    tied = dtr.coefficients(draw("non-regular", 500, case=1), "q-learning", draws=50)
    clear = dtr.coefficients(draw("non-regular", 20_000, case=5), "q-learning", draws=50)
    assert size_of(tied) == resample_size(500, 1, 0.1) == int(np.ceil(500 ** (1 / 1.1)))
    assert "20,000 out of 20,000" in " ".join(clear.notes)
    assert tied.to_frame().interval.groupby("stage").first().tolist() == ["bootstrap", "sandwich"]


def test_the_answer_depends_on_the_seed_and_not_on_the_workers():
    study = draw("dropout", 600)
    method = dtr.method("dwols", dropout_model="linear")
    one, two, other = (
        dtr.coefficients(study, method, draws=90, workers=workers, seed=seed).to_frame()
        for workers, seed in ((1, 0), (2, 0), (1, 1))
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert one.estimate.equals(other.estimate)
    assert not one.low.equals(other.low)


def test_lower_is_better_keeps_the_outcomes_direction():
    study = draw("trial", 300)
    flipped = study.replace(frame=study.frame.assign(y=-study.frame.y), better="lower")
    up, down = (
        dtr.coefficients(s, "dwols", draws=50, all_terms=True).to_frame() for s in (study, flipped)
    )
    expected = up[["estimate", "se", "high", "low"]].to_numpy() * [-1, 1, -1, -1]
    assert down[["estimate", "se", "low", "high"]].to_numpy() == pytest.approx(
        expected, nan_ok=True
    )


@pytest.fixture(scope="module")
def clinics():
    rng = np.random.default_rng(0)
    clinic = rng.integers(12, size=240)
    frame = pd.DataFrame(
        {"clinic": clinic, "x": rng.normal(size=240), "a": rng.integers(2, size=240)}
    )
    frame["y"] = frame.a * (frame.x + rng.normal(size=12)[clinic]) + rng.normal(size=240)
    frame["w"] = rng.uniform(1, 3, 240)
    return dtr.Study(
        frame, [dtr.Stage("a", ["x"])], "y", better="higher", cluster="clinic", sampling_weights="w"
    )


def test_cluster_errors_are_those_of_leaving_each_cluster_out(clinics):
    def fit(frame):
        return smf.wls("y ~ x * a", frame, weights=frame.w).fit().params[["a", "x:a"]]

    frame = clinics.frame
    changes = np.array([fit(frame[frame.clinic != c]) - fit(frame) for c in range(12)])
    table = dtr.coefficients(clinics, "q-learning").to_frame()
    assert table.se.to_numpy() == pytest.approx(np.sqrt((changes**2).sum(axis=0)), rel=1e-5)
    assert ((table.high - table.estimate) / table.se).tolist() == pytest.approx([2.200985] * 2)


def test_the_bootstrap_resamples_whole_clusters():
    """Copies of a patient in one cluster add nothing, so they must not narrow the intervals."""
    study = draw("non-regular", 150)
    frame = study.frame.assign(family=np.arange(150))
    alone, copied = (
        dtr.coefficients(
            study.replace(frame=f, cluster="family"), "q-learning", draws=50, caution=0
        )
        for f in (frame, frame.loc[frame.index.repeat(3)].reset_index(drop=True))
    )
    assert copied.to_frame().low["a1"].tolist() == pytest.approx(
        alone.to_frame().low["a1"].tolist()
    )


def test_gains_are_contrasts_with_their_errors(clinics):
    study = clinics.replace(cluster=None, sampling_weights=None)
    patients = pd.DataFrame({"x": [-2.0, 2.0]}, index=pd.Index(["ann", "bo"], name="who"))
    table = dtr.gains(study, "q-learning", patients, versus=1).to_frame()
    peer = (
        smf.ols("y ~ x * a", study.frame)
        .fit(cov_type="HC3")
        .t_test([[0, 0, -1, 2], [0, 0, -1, -2]])
    )
    untreated = table.xs(0, level="option")
    assert untreated.gain.to_numpy() == pytest.approx(peer.effect)
    assert untreated.se.to_numpy() == pytest.approx(peer.sd)
    assert table.index[table.recommended].tolist() == [("ann", 0), ("bo", 1)]
    assert not table.xs(1, level="option")[["gain", "se", "low", "high"]].any(axis=None)


def test_gains_list_only_eligible_patients_and_take_visit_level_rows():
    study = draw("trial", 200)
    table = dtr.gains(study, "dwols", study.frame, "a2").to_frame()
    advice = dtr.learn(study, "dwols").recommend(study.frame, "a2").dropna()
    assert table.index[table.recommended].tolist() == list(advice.items())

    scenario = resolve("scenario", "visits", visits=3)
    study, rows = scenario.draw(200, 0), scenario.table(200, 0)
    last = study.schema.names[-1]
    table = dtr.gains(study, "dwols", rows, last).to_frame()
    advice = dtr.learn(study, "dwols").recommend(rows, last).dropna()
    assert table.index[table.recommended].tolist() == list(advice.items())


def test_what_has_no_coefficients_is_refused():
    study = draw("trial", 100)
    for method, message in [
        ("c-learning", "no model of each option's gain"),
        (dtr.FixedPolicy({"a1": 0}), "fixed policy"),
        (dtr.method("q-learning", outcome_model="lasso"), "no coefficients"),
        (dtr.learn(draw("trial", 100, seed=1), "dwols"), "not learnt from this study"),
    ]:
        with pytest.raises(dtr.SettingError, match=message):
            dtr.gains(study, method, study.frame, "a1")
    with pytest.raises(dtr.SettingError, match="Did you mean 'draws'"):
        dtr.coefficients(study, "dwols", draw=100)
    with pytest.raises(dtr.SettingError, match="cannot be changed"):
        dtr.coefficients(study, dtr.learn(study, "dwols"), blip="x")
    with pytest.raises(dtr.SettingError, match="not an option"):
        dtr.gains(study, "dwols", study.frame, "a2", versus=7)


def test_a_saved_policy_is_recognised(tmp_path):
    study = draw("trial", 200)
    dtr.save(dtr.learn(study, "a-learning", blip="x"), tmp_path / "policy.dtr")
    table = dtr.coefficients(study, dtr.load(tmp_path / "policy.dtr"), draws=50).to_frame()
    assert len(table) == 4


@pytest.mark.parametrize("method", METHODS)
def test_what_one_cluster_decides_has_no_interval(clinics, method):
    stages = [dtr.Stage("a", ["x", "clinic"], probabilities="equal")]
    study = clinics.replace(stages=stages, categorical="clinic")
    apart = dtr.coefficients(study, method).to_frame().loc["a"]
    assert apart.estimate.notna().all()
    assert list(apart.se.dropna().index) == ["x:a[1]"]
    study = study.replace(stages=[dtr.Stage("a", ["x", "clinic"], tailoring=["x"])])
    assert (dtr.coefficients(study, method).to_frame().se > 0.1).all()


def test_what_one_patient_decides_has_no_interval(clinics):
    frame = clinics.frame.assign(site=["rare"] * 2 + ["common"] * 238)
    frame.loc[:1, "a"] = 0, 1
    study = dtr.Study(frame, [dtr.Stage("a", ["site"])], "y", better="higher")
    result = dtr.coefficients(study, "q-learning")
    assert result.to_frame().se.isna().tolist() == [False, True]
    assert "single patient" in " ".join(result.notes)
