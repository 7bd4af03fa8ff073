"""dtr's side of the comparison: `python own_jobs.py JOB INPUT.npy`."""

import sys
from functools import partial

import numpy as np
import pandas as pd
from measuring import fastest, report

import dtr
from dtr_scenarios import Example1, ThreeStage

LINEAR = {"outcome_model": "linear", "propensity_model": "linear"}
PENALTIES = {"lambdas": (0.001, 0.01, 0.1, 1, 10), "folds": 4}
THREE_FEATURES = [["x11", "x12", "x13"], ["x11", "x12", "x2"], ["x11", "x2", "x3"]]


def cohort(frame, tailoring=(None, None, None)):
    """No probabilities are declared, so dtr fits propensity models wherever the peer does."""
    stages = [
        dtr.Stage(f"a{k}", ThreeStage().covariates(k), tailoring=tailoring[k - 1])
        for k in (1, 2, 3)
    ]
    return dtr.Study(frame, stages, "y", better="higher")


def problem(frame):
    return dtr.DecisionProblem(frame.filter(like="x").to_numpy(), frame[["s0", "s1"]].to_numpy())


def treated_first(policy, frame):
    return int(policy.recommend(frame.head(1000), "a1").sum())


def total_score(rule, frame):
    chosen = rule.decide(frame.filter(like="x").to_numpy())
    return frame[["s0", "s1"]].to_numpy()[np.arange(len(frame)), chosen].sum()


def learning(name, **settings):
    return lambda study: dtr.learn(study, name, **settings)


def evaluating(name, **settings):
    """In five folds, as the peer does."""
    method = partial(dtr.method, name, **settings)
    return lambda study: dtr.evaluate(study, method(), validation="cross-fit", blocks=5, **LINEAR)


def exact_tree(depth):
    return problem, lambda given: dtr.rule("tree", depth=depth, bins="all").fit(given), total_score


# How to build the input, the work, and the number that the peer should also reach.
JOBS = {
    "q-learning": (cohort, learning("q-learning", outcome_model="linear"), treated_first),
    "dwols": (cohort, lambda study: dtr.coefficients(study, "dwols", draws=200), None),
    "c-learning": (cohort, learning("c-learning", rule="cart", **LINEAR), None),
    "value-search": (cohort, learning("value-search", regime="linear", **LINEAR), None),
    "linear-bowl": (ThreeStage().describe, learning("bowl", **PENALTIES), None),
    "gaussian-bowl": (
        ThreeStage().describe,
        learning("bowl", kernel="gaussian", bandwidths=[2], **PENALTIES),
        None,
    ),
    "evaluate-linear": (cohort, evaluating("q-learning", outcome_model="linear"), None),
    "evaluate-trees": (
        partial(cohort, tailoring=THREE_FEATURES),
        evaluating("c-learning", rule="tree", **LINEAR),
        None,
    ),
    "tree-2": exact_tree(2),
    "tree-3": exact_tree(3),
    "binary-tree": exact_tree(3),
    "hinge": (
        Example1().describe,
        learning("hoal", estimator="paper", loss="hinge", validation=0.5),
        None,
    ),
}

if __name__ == "__main__":
    describe, work, answer = JOBS[sys.argv[1]]
    frame = pd.DataFrame(np.load(sys.argv[2]))
    # An untimed run pays for imports and for loading compiled code.
    work(describe(frame.head(20_000)))
    describing = fastest(describe, lambda: frame, budget=0.5)[0]
    seconds, result = fastest(work, lambda: describe(frame))
    report(seconds, answer and answer(result, frame), describing=describing)
