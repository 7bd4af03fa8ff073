"""Save one small policy for each bundled method, rule and outcome model, with what it recommends.

    python tests/saving/make_fixtures.py [FOLDER]

Later releases must go on opening the files under fixtures/, so a file that exists is left alone.
"""

import json
import sys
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
    return found


def recommendations(policy, patients):
    stages = policy.schema.names
    return {s: policy.recommend(patients, s).fillna("").tolist() for s in stages}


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
