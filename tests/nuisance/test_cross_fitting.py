import numpy as np
import pytest

from dtr.extend import Nuisance, NuisanceSettings
from dtr.testing.studies import one_stage, patients


@pytest.mark.parametrize("model", ["auto", "linear", "forest", "x + z"])
def test_a_fold_learns_nothing_from_itself(model):
    """Not its outcomes, nor the mean that fills its blanks."""
    frame = patients(200)
    frame.loc[0, "x"] = np.nan
    folds = np.arange(200) % 2
    changed = frame.copy()
    changed.loc[2::2, ["x", "y1"]] += 5

    def first_patient(table):
        study = one_stage(table, probabilities=None)
        nuisance = Nuisance(
            study, NuisanceSettings(outcome_model=model, propensity_model=model), 0, folds
        )
        return nuisance.outcomes(0, study.total)[0], nuisance.propensities(0)[0]

    np.testing.assert_array_equal(first_patient(frame), first_patient(changed))


@pytest.mark.parametrize("k", [2, 3])
def test_default_propensities_find_a_curved_confounder_among_noise(k):
    rng, frame = np.random.default_rng(0), patients(3000)
    noise = [f"n{j}" for j in range(20)]
    frame[noise] = rng.normal(size=(3000, 20))
    odds = np.ones((3000, k))
    odds[:, 0] = np.exp(0.7 * frame.x - 0.4 * frame.z**2)
    truth = odds / odds.sum(axis=1, keepdims=True)
    frame["a1"] = (rng.random((3000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    study = one_stage(frame, ["x", "z", *noise], probabilities=None)

    def error(model):
        nuisance = Nuisance(study, NuisanceSettings(propensity_model=model), 0, study.folds(5, 0))
        fitted = nuisance.raw_propensities(0)[:, study.decisions[0].treatment.labels.index(0)]
        return np.abs(fitted - truth[:, 0]).mean()

    assert error("auto") < 0.03 and error("linear") > 0.06
