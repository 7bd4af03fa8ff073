import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import dtr
from dtr.data.features import Features
from dtr.formulas.design import Design
from dtr.nuisance.formula import OutcomeFormula, PropensityFormula

COVARIATES = ["x", "z", "site", "grade", "odd name", "wt.kg"]


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 300
    frame = pd.DataFrame(
        {
            "x": rng.normal(50, 10, n),
            "z": rng.uniform(1, 3, n),
            "site": rng.choice(["north", "east", "south"], n),
            "grade": rng.choice([3, 1, 2], n),
            "odd name": rng.normal(size=n),
            "wt.kg": rng.uniform(50, 90, n),
            "a": rng.choice([2, 0, 5], n),
        }
    )
    return frame.assign(y=frame.x * frame.z / 50 + frame.a * frame.z + rng.normal(size=n))


def stage(frame, **study):
    stages = [dtr.Stage("a", covariates=COVARIATES)]
    return dtr.Study(frame, stages, "y", better="higher", **study).decisions[0]


def columns(formula, frame):
    data = stage(frame)
    design = Design.fit(formula, data.features, data.weights)
    return pd.DataFrame(design.matrix(data.features), columns=design.names)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ x + a*z", "x + C(a)*z"),
        ("~ site*a + C(grade)", "site*C(a) + C(grade)"),
        ("x + a:x + I(x^2)", "x + C(a):x + I(x**2)"),
        ("0 + site + a:z", "0 + site + C(a):z"),
        ("I(a*z) + np.log(z) + I((x > 50) & (site == 'east'))", None),
        ("(x + z + site)**2 + a", "(x + z + site)**2 + C(a)"),
        ("poly(x, 3) + scale(z):a", "x + I(x**2) + I(x**3) + center(z):C(a)"),
        ("bs(x, knots=[45, 55], degree=2) + a", "bs(x, knots=[45, 55], degree=2) + C(a)"),
        ("log(wt.kg) + abs(`odd name`)", "np.log(Q('wt.kg')) + np.abs(Q('odd name'))"),
        (". - `odd name` - wt.kg", "x + z + site + grade + C(a)"),
        ("1", "1"),
    ],
)
def test_predictions_match_statsmodels_under_every_option(frame, ours, theirs):
    data = stage(frame)
    fitted = OutcomeFormula(ours).fit(data, frame.y.to_numpy())
    peer = smf.ols(f"y ~ {theirs or ours}", frame).fit()
    for code, label in enumerate(data.treatment.labels):
        expected = peer.predict(frame.assign(a=label))
        assert fitted.predict(data.features)[:, code] == pytest.approx(expected, abs=1e-7)


def test_propensities_match_statsmodels(frame):
    data = stage(frame)
    ours = PropensityFormula("a ~ x + site").fit(data).predict(data.features, data.open)
    peer = sm.MNLogit(frame.a, columns("x + site", frame)).fit(disp=0).predict()
    assert ours[:, list(data.treatment.order)] == pytest.approx(peer, abs=1e-7)


def test_zero_is_the_empty_model(frame):
    data = stage(frame)
    assert not OutcomeFormula("0").fit(data, frame.y.to_numpy()).predict(data.features).any()
    shares = PropensityFormula("0").fit(data).predict(data.features, data.open)
    assert shares == pytest.approx(1 / 3)


def test_names_and_reference_follow_the_users_order(frame):
    assert list(columns("x*site", frame)) == [
        *("(Intercept)", "x", "site[north]", "site[south]", "x:site[north]", "x:site[south]")
    ]


def test_a_caret_is_a_power_with_its_usual_precedence(frame):
    table = columns("0 + I(z^(1+1)) + I(z^2+1)", frame).to_numpy()
    assert table == pytest.approx(np.column_stack([frame.z**2, frame.z**2 + 1]))


def test_orthogonal_polynomials_are_orthonormal(frame):
    table = columns("0 + poly(x, 3)", frame).to_numpy()
    assert table.T @ table == pytest.approx(np.eye(3), abs=1e-10)
    assert table.sum(axis=0) == pytest.approx(0, abs=1e-10)


def test_blanks_get_the_mean_and_an_indicator(frame):
    holed = frame.assign(x=frame.x.mask(frame.index < 30), site=frame.site.mask(frame.index > 280))
    table = columns("log(x)*z + site", holed)
    assert table["log(x)"][:30].to_numpy() == pytest.approx(np.log(holed.x.mean()))
    assert table["is.na(x):z"].to_numpy() == pytest.approx(holed.x.isna() * frame.z)
    assert table["is.na(site)"].sum() == 19


def test_a_wholly_blank_column_drops_out(frame):
    data = stage(frame)
    values = data.features.values.copy()
    values[:, data.features.names.index("x")] = np.nan
    features = Features(values, data.features.columns)
    design = Design.fit("log(x) + bs(x, df=4) + C(x) + z", features, data.weights)
    assert design.names == ("(Intercept)", "is.na(x)", "z")


def test_integer_weights_are_repeated_rows(frame):
    counts = np.random.default_rng(1).integers(1, 4, len(frame))
    holed = frame.assign(z=frame.z.mask(frame.index < 20), w=counts)
    repeated = holed.loc[holed.index.repeat(counts)]
    model, data = OutcomeFormula("bs(x, df=5) + a*log(z)"), stage(holed, sampling_weights="w")
    weighted = model.fit(data, holed.y.to_numpy()).predict(data.features)
    plain = model.fit(stage(repeated), repeated.y.to_numpy()).predict(data.features)
    assert weighted == pytest.approx(plain)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + later", "per_stage"),
        ("sitte", "Did you mean 'site'"),
        ("log(x - 50)", "undefined"),
        ("I(log(x - 50) > 0)", "undefined"),
        ("I(9**9**9)", "infinite"),
        ("(x + z)**99999999", "multiplies out"),
        ("*".join(f"v{j}" for j in range(40)), "multiplies out"),
        ("I(print(1))", "not allowed"),
        ("I([j for j in x])", "not allowed"),
        ("I(x.mean())", "not allowed"),
        ("I(x.__class__)", "not among the columns"),
        ("poly(x, 10**9)", "not valid"),
        ("I(x > 1 & z < 2)", "brackets"),
        ("I(site * 2)", "categories"),
        ("I(site == 'est')", "Did you mean 'east'"),
        ("C(x)", "300 categories"),
        ("log(y) ~ x", "left side"),
        ("x +* z", "cannot be read"),
        ("x | z", "cannot be read"),
        ("y ~", "empty"),
    ],
)
def test_bad_formulas_are_refused(frame, formula, message):
    with pytest.raises(dtr.DTRError, match=message):
        columns(formula, frame)


PIECES = [*"xz+-*:/()~^.01,`'{}[]| ", "I(", "C(", "log(", "poly(", "bs(", "site", "**", "2", "=="]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_gives_a_finite_matrix_or_a_clear_error(frame, formula):
    data = stage(frame.head(25))
    try:
        matrix = Design.fit(formula, data.features, data.weights).matrix(data.features)
    except dtr.DTRError:
        return
    assert np.isfinite(matrix).all()
