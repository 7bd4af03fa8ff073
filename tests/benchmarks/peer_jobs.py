"""The Python peers' side of the comparison: `python peer_jobs.py JOB INPUT.npy`."""

import sys
from importlib.metadata import version
from importlib.util import find_spec

from measuring import NOT_INSTALLED, fastest, report

HISTORIES = {
    "a1": ["x11", "x12", "x13"],
    "a2": ["x11", "x12", "x13", "a1", "x2"],
    "a3": ["x11", "x12", "x13", "a1", "x2", "a2", "x3"],
}


def q_learning(frame):
    from pydtr.iqlearn.regression import IqLearnReg

    # pydtr adds the next stage's outcome column to what it carries back.
    frame = frame.assign(nothing=0.0)
    stages = [
        {
            "model": f"p_outcome ~ ({' + '.join(history)}) * {treatment}",
            "action_dict": {treatment: [0, 1]},
            "feature": [*history, treatment],
            "outcome": "y" if treatment == "a3" else "nothing",
        }
        for treatment, history in HISTORIES.items()
    ]
    seconds, fit = fastest(lambda _: IqLearnReg(3, stages).fit(frame))
    some = frame.head(1000)
    first = fit.model_all[0]
    return seconds, int((first.predict(some.assign(a1=1)) > first.predict(some.assign(a1=0))).sum())


def binary_tree(frame):
    import numpy as np
    from pystreed import STreeDPrescriptivePolicyGenerator

    x, scores = frame.filter(like="x").to_numpy(int), frame[["s0", "s1"]].to_numpy()
    # Under "DM" only the last columns count: each option's score.
    target = np.column_stack([np.arange(len(x)) % 2, scores[:, 0], np.full(len(x), 0.5), scores])
    seconds, tree = fastest(
        lambda _: STreeDPrescriptivePolicyGenerator(3, teacher_method="DM").fit(x, target)
    )
    return seconds, scores[np.arange(len(x)), tree.predict(x).astype(int)].sum()


JOBS = {"q-learning": ("pydtr", q_learning), "binary-tree": ("pystreed", binary_tree)}

if __name__ == "__main__":
    package, job = JOBS[sys.argv[1]]
    if find_spec(package) is None:
        sys.exit(NOT_INSTALLED)
    import numpy as np
    import pandas as pd

    report(*job(pd.DataFrame(np.load(sys.argv[2]))), version=version(package))
