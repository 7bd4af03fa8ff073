import numpy as np
import pandas as pd
import pytest

import dtr


@pytest.fixture(scope="session")
def hostile():
    """A study whose every name means something to a terminal, a browser, TeX or a spreadsheet."""
    rng = np.random.default_rng(0)
    arm, group = rng.choice(["[red]x", "<script>", "=1+1"], 240), rng.choice(["$\\a$", "b|c_"], 240)
    best = np.where(group == "b|c_", "=1+1", "[red]x")
    frame = pd.DataFrame(
        {
            "id": [f"patient-{i}" for i in range(240)],
            "[/]arm": arm,
            "<b>&%": group,
            "\x1b[31mage": rng.normal(size=240),
            "@y#": 5.0 * (arm == best) + rng.normal(size=240),
        }
    )
    tree = {"{old}": ["[red]x", "<script>"], "=1+1": []}
    stage = dtr.Stage("[/]arm", ["<b>&%", "\x1b[31mage"], options=tree, probabilities="equal")
    return dtr.Study(frame, [stage], "@y#", better="higher", id="id")


@pytest.fixture(scope="session")
def comparison(hostile):
    methods = {"=1+1": "c-learning", "<script>": "q-learning"}
    return dtr.compare(hostile, methods, shuffles=1, workers=1)


@pytest.fixture(scope="session")
def policy(comparison):
    return comparison.policies["=1+1"]
