"""A saved policy recommends what it did before, in any process and in later releases."""

import io
import json
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import dtr
from dtr.extend import ConstantRule, Encoder, Plain, plain
from dtr.saving.classes import find_class, saved_name

SCRIPT = Path(__file__).with_name("make_fixtures.py")
FIXTURES = runpy.run_path(str(SCRIPT))
CASES = list(FIXTURES["cases"]())


@pytest.fixture(scope="module")
def study():
    return FIXTURES["two_stages"]()


@pytest.fixture(scope="module")
def policy(study):
    return dtr.learn(study, "c-learning", seed=7)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "policy.dtr"


def assert_recommend_alike(one, other, frame):
    for stage in one.schema.names:
        pd.testing.assert_series_equal(one.recommend(frame, stage), other.recommend(frame, stage))


def holds_a_row(path, study):
    """Whether any stored array has a row that is a patient's, raw or standardised and rescaled."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in names]
    for data in study.decisions:
        encoded = Encoder.fit(data.rule_features).matrix(data.rule_features)
        scales = [1, *(a for a in arrays if a.shape == encoded.shape[1:] and a.all())]
        for rows in [data.rule_features.values, *(encoded * scale for scale in scales)]:
            for array in arrays:
                alike = array.ndim == 2 and array.shape[1] == rows.shape[1]
                if alike and np.isclose(array[:, None], rows, atol=1e-4).all(axis=2).any():
                    return True
    return False


def test_every_method_and_rule_holds_no_patient_and_loads_in_a_new_process(tmp_path):
    for name in CASES:
        policy, study = FIXTURES["write"](tmp_path, name)
        path = tmp_path / f"{name}.dtr"
        loaded = dtr.load(path)
        assert_recommend_alike(loaded, policy, study.frame)
        assert loaded.method == policy.method, name
        assert str(loaded) == str(policy), name
        assert not holds_a_row(path, study), name
        assert b"P001" not in zipfile.ZipFile(path).read("policy.json"), name
    program = (
        "import pathlib, runpy, sys; verify = runpy.run_path(sys.argv[1])['verify'];"
        "print(len([verify(path) for path in pathlib.Path(sys.argv[2]).glob('*.dtr')]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, SCRIPT, tmp_path], capture_output=True, text=True
    )
    assert done.stdout.strip() == str(len(CASES)), done.stderr


def test_the_file_records_settings_seed_and_versions_and_is_reproducible(policy, path):
    dtr.save(policy, path)
    first = path.read_bytes()
    document = json.loads(zipfile.ZipFile(path).read("policy.json"))
    assert (document["version"], document["libraries"]["numpy"]) == (1, np.__version__)
    assert document["policy"]["fields"]["method"]["fields"]["seed"] == 7
    assert "problems" not in document["policy"]["fields"]
    dtr.save(dtr.load(path), path)
    assert path.read_bytes() == first


def test_a_loaded_policy_knows_its_training_rows_from_coarse_hashes(study, policy, path):
    dtr.save(policy, path)
    prints = dtr.load(path).fingerprints
    assert prints.bits <= 15 and prints.hashes.max() < 2**15
    assert prints.recognise(study.frame) == "taught"


def test_labels_keep_their_types(path):
    rng = np.random.default_rng(0)
    arms = np.array([1, 2.5, "01", "é\n<b>"], dtype=object)
    frame = pd.DataFrame({"a": rng.choice(arms, 200), "flag": rng.random(200) < 0.5})
    frame["y"] = 1.0 * (frame["a"] == np.where(frame["flag"], arms[:1], arms[2:3]))
    study = dtr.Study(frame, [dtr.Stage("a", ["flag"])], "y", better="higher")
    dtr.save(dtr.learn(study, "c-learning"), path)
    assert dtr.load(path).recommend(pd.DataFrame({"flag": [True, False]})).tolist() == [1, "01"]


def test_a_fixed_policy(study, path):
    fixed = dtr.FixedPolicy({"first": "therapy", "second": ["switch", "augment"]})
    dtr.save(fixed, path)
    loaded = dtr.load(path)
    assert str(loaded) == str(fixed)
    np.testing.assert_array_equal(loaded.decide(study, 1), fixed.decide(study, 1))
    with pytest.raises(dtr.SettingError, match="'first' is a function"):
        dtr.save(dtr.FixedPolicy({"first": lambda frame: "therapy"}), path)
    with pytest.raises(dtr.SettingError, match="not a Study"):
        dtr.save(study, path)


def test_a_failed_save_leaves_the_old_file_and_no_litter(policy, path, monkeypatch):
    path.write_bytes(b"old")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(dtr.DataError, match="No space left"):
        dtr.save(policy, path)
    assert [(p.name, p.read_bytes()) for p in path.parent.iterdir()] == [("policy.dtr", b"old")]
    with pytest.raises(dtr.DataError, match="Check the path"):
        dtr.save(policy, path.parent / "absent" / "policy.dtr")


@plain
class Remembering(ConstantRule):
    rows: object = None

    @property
    def holds_patients(self):
        return isinstance(self.rows, np.ndarray)


def test_a_rule_that_holds_patients_needs_consent(study, policy, path):
    rule = Remembering((0, 1), study.decisions[0].rule_features.values[:3])
    policy = attrs.evolve(policy, rules=(rule, policy.rules[1]))
    with pytest.raises(dtr.SettingError, match=r"Remembering.*allow_patient_rows"):
        dtr.save(policy, path)
    assert not path.exists()
    dtr.save(policy, path, allow_patient_rows=True)
    assert holds_a_row(path, study)


def test_a_rule_that_is_not_plain_data_is_refused_at_once(policy, path):
    for rule, message in [
        (Remembering((0, 1), print), r"Remembering\.rows holds a builtin_function"),
        (Remembering((0, 1), np.array(["a"])), "holds a ndarray"),
        (Remembering(("0", "1")), "would not load again.*ranking"),
    ]:
        with pytest.raises(dtr.SettingError, match=message):
            dtr.save(attrs.evolve(policy, rules=(rule, rule)), path)


def test_a_renamed_class_keeps_its_saved_name():
    @plain
    class Renamed(Plain):
        saved_as = "elsewhere.Original"

    assert find_class("elsewhere.Original") is Renamed
    assert saved_name(ConstantRule) == "dtr.ConstantRule"


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("c-learning", {"rule": LogisticRegression()}),
        ("q-learning", {"outcome_model": KNeighborsRegressor(algorithm="brute")}),
    ],
)
def test_a_fitted_estimator_needs_consent_to_save_and_trust_to_load(study, path, method, settings):
    policy = dtr.learn(study, method, **settings)
    with pytest.raises(dtr.SettingError, match="allow_patient_rows"):
        dtr.save(policy, path)
    dtr.save(policy, path, allow_patient_rows=True)
    (kind,) = map(type, settings.values())
    name = f"{kind.__module__}.{kind.__name__}"
    with pytest.raises(dtr.SettingError, match=f"trusted=.'{name}'."):
        dtr.load(path)
    assert_recommend_alike(dtr.load(path, trusted=name), policy, study.frame)


def test_an_estimator_among_the_settings_is_saved_without_what_it_learnt(study, path):
    fitted = KNeighborsRegressor().fit(np.eye(6), np.arange(6))
    dtr.save(dtr.learn(study, "c-learning", outcome_model=fitted), path)
    loaded = dtr.load(path, trusted=f"{type(fitted).__module__}.KNeighborsRegressor")
    assert not hasattr(loaded.method.outcome_model.estimator, "n_samples_fit_")


def test_an_estimator_that_cannot_be_stored_is_refused_at_once(study, path, monkeypatch):
    model = make_pipeline(FunctionTransformer(lambda x: x), KNeighborsRegressor())
    policy = dtr.learn(study, "c-learning", outcome_model=model)
    with pytest.raises(dtr.SettingError, match="skops cannot store its Pipeline"):
        dtr.save(policy, path)
    monkeypatch.setitem(sys.modules, "skops.io", None)
    with pytest.raises(dtr.SettingError, match=r"dtrkit\[skops\]"):
        dtr.save(policy, path)
