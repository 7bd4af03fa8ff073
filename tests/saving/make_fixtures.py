"""Save one small policy for each bundled method, rule and outcome model, with what it recommends.

    python tests/saving/make_fixtures.py [FOLDER]

Later releases must go on opening the files under fixtures/, so a file that exists is left alone.
The study files there describe simulated patients.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dtr
from dtr.plugging.registry import registry

FIXTURES = Path(__file__).with_name("fixtures")
EXAMPLE = Path(__file__).parents[2] / "examples" / "study.toml"
TREE = {"drug": ["oral", "injected"], "therapy": []}


def two_stages():
    return dtr.read_study(EXAMPLE)


def hierarchy():
    frame = two_stages().frame.copy()
    route = np.where(frame.index % 2, "oral", "injected")
    frame["first"] = np.where(frame["first"] == "medication", route, "therapy")
    stage = dtr.Stage("first", ["age", "course", "severity", "bmi"], options=TREE)
    return dtr.Study(frame, [stage], "week24", better="lower", id="patient")


def curved(clumped=False):
    """No readable rule follows these gains, so `auto` keeps its stacked model."""
    rng = np.random.default_rng(0)
    values, group = rng.normal(size=(400, 6)), rng.integers(8, size=400)
    x, w = values[:, :2].T
    gain = 2 * np.exp(-(x**2 + w**2) / 2) - 0.6
    if clumped:
        values, gain = values + 3 * rng.normal(size=(8, 6))[group], group % 2 * 2 - 1
    frame = pd.DataFrame(values.round(2)).add_prefix("x")
    names = list(frame)
    # Nobody high in x5 gets the drug, so the policy also holds an exclusion.
    drug = (rng.random(400) < 0.5) & (frame["x5"].rank() < 340)
    frame["first"] = np.where(drug, "drug", "therapy")
    frame["y"] = (gain * drug + rng.normal(0, 0.3, 400)).round(2)
    return dtr.Study(frame, [dtr.Stage("first", names)], "y", better="higher")


def cases():
    """Name to (study, method, settings)."""

    def bundled(kind):
        parts = {name: registry().lookup(kind, name) for name in registry().names(kind)}
        ours = ("dtr", *(p.name for p in EXAMPLE.parents[1].glob("plugins/*")))
        return {n: part for n, part in parts.items() if part.__module__.split(".")[0] in ours}

    def small(part):
        return {"trees": 5} if "trees" in {field.name for field, _ in part.fields()} else {}

    found = {}
    for name, part in bundled("method").items():
        study = hierarchy if part.__module__.startswith("dtr_hoal") else two_stages
        found[f"method-{name}"] = study, name, {}
        if name in ("bowl", "sowl", "hoal"):
            found[f"method-{name}-gaussian"] = study, name, {"kernel": "gaussian"}
    found["method-auto-flexible"] = curved, "auto", {}
    found["method-auto-subgroups"] = partial(curved, clumped=True), "auto", {}
    found["method-value-search-linear"] = two_stages, "value-search", {"regime": "linear"}
    for name, part in bundled("rule learner").items():
        study = hierarchy if name == "hierarchical" else two_stages
        found[f"rule-{name}"] = study, "c-learning", {"rule": {"name": name, **small(part)}}
    for name, part in bundled("outcome model").items():
        model = {"name": name, **small(part)}
        found[f"outcome-{name}"] = two_stages, "q-learning", {"outcome_model": model}
    formulas = {
        "first": "first * (bs(severity, df=4) + course)",
        "second": "second * log(adherence)",
    }
    settings = {"outcome_model": dtr.per_stage(formulas)}
    found["outcome-formula"] = two_stages, "q-learning", settings
    for file in sorted(FIXTURES.glob("*.toml")):
        found[f"study-{file.stem}"] = partial(dtr.read_study, file), "q-learning", {}
    return found


def recommendations(policy, patients):
    stages = policy.schema.names
    return {s: policy.recommend(patients, s).astype(object).fillna("").tolist() for s in stages}


def write(folder, name):
    """Save a case, and beside it some patients and what the unsaved policy gives them."""
    study, method, settings = cases()[name]
    study = study()
    policy = dtr.learn(study, method, **settings)
    patients = study.frame.head(40)
    expected = {
        "patients": json.loads(patients.to_json(orient="split", index=False)),
        "recommended": recommendations(policy, patients),
    }
    dtr.save(policy, folder / f"{name}.dtr")
    (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
    return policy, study


def verify(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    policy = dtr.load(path)
    found = recommendations(policy, pd.DataFrame(**expected["patients"]))
    assert found == expected["recommended"], f"{path.name} recommends something else"


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else FIXTURES
    folder.mkdir(exist_ok=True)
    for name in cases():
        if not (folder / f"{name}.dtr").exists():
            write(folder, name)
            verify(folder / f"{name}.dtr")
            print(f"{name}.dtr: {(folder / f'{name}.dtr').stat().st_size:,} bytes")
