import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import dtr
from dtr.extend import resolve
from dtr_qlearning import Lasso


def trial(n, p, options, seed=0, **stage):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, p)), columns=[f"x{j}" for j in range(p)])
    frame["a"] = rng.integers(options, size=n)
    frame["y"] = 2 * frame.x1 + (frame.a == 1) * 2 * frame.x0 + rng.normal(size=n)
    return dtr.Study(
        frame, [dtr.Stage("a", list(frame.columns[:p]), **stage)], "y", better="higher"
    )


def test_a_linear_estimator_at_any_stage_gives_the_linear_policy():
    study = resolve("scenario", "trial").draw(400, 0)
    linear = dtr.learn(study, "q-learning")
    for model in (LinearRegression(), dtr.per_stage({"a2": LinearRegression()})):
        policy = dtr.learn(study, "q-learning", outcome_model=model)
        for stage in ("a1", "a2"):
            assert policy.recommend(study.frame, stage).equals(linear.recommend(study.frame, stage))


@pytest.mark.parametrize("options", [2, 3])
def test_a_tiny_penalty_gives_least_squares(options):
    study = trial(300, 3, options)
    data = study.decisions[0]
    lasso = Lasso(penalty=1e-6).fit(data, study.final).predict(data.features)
    linear = resolve("outcome model", "linear").fit(data, study.final).predict(data.features)
    assert lasso == pytest.approx(linear, abs=1e-3)


def test_the_lasso_beats_least_squares_on_idle_covariates():
    study, new = trial(130, 50, 2), trial(3000, 50, 2, seed=1).frame

    def regret(model):
        advice = dtr.learn(study, "q-learning", outcome_model=model).recommend(new)
        return (abs(2 * new.x0) * (advice != (new.x0 > 0))).mean()

    assert regret("lasso") < min(0.1, regret("linear") / 3)


@pytest.mark.parametrize("model", ["linear", "lasso", "auto", "forest"])
def test_the_rule_reads_only_the_tailoring_columns(model):
    study = trial(300, 3, 2, tailoring=["x0"])
    policy = dtr.learn(study, "q-learning", outcome_model=model)
    assert policy.recommend(pd.DataFrame({"x0": [-1, 1]})).tolist() == [0, 1]
    assert "×x0" in str(policy.outline())
