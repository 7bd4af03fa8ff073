"""Coverage and width of nominal 95% coefficient intervals in the six non-regular settings.

python examples/coefficient_coverage.py [--replications 400] [--methods dwols] [--caution 0]
"""

import argparse

import attrs
import joblib
import numpy as np
import pandas as pd

import dtr
from dtr_scenarios.non_regular import CASES, NonRegular

METHODS = ("q-learning", "a-learning", "dwols")


def truth(case: int) -> pd.Series:
    """The blips of option 1 against -1, which are twice the terms in a treatment coded that way."""
    first, (_, main, by_response, by_first, _) = NonRegular(case=case).coefficients, CASES[case - 1]
    return 2 * pd.Series(
        {
            ("a1", "a1[1]"): first["a1"],
            ("a1", "o1:a1[1]"): first["o1:a1"],
            ("a2", "a2[1]"): main - by_first,
            ("a2", "o1:a2[1]"): 0,
            ("a2", "a1[1]:a2[1]"): 2 * by_first,
            ("a2", "o2:a2[1]"): by_response,
        }
    )


def replicate(case: int, method: str, n: int, seed: int, settings: dict) -> np.ndarray:
    study = NonRegular(case=case).draw(n, seed)
    if method != "q-learning":
        # With declared, equal probabilities the two robust methods would be one and the same.
        study = study.replace(stages=[attrs.evolve(s, probabilities=None) for s in study.stages])
    table = dtr.coefficients(study, method, seed=seed, workers=1, **settings).to_frame()
    true = truth(case)
    low, high = table[["low", "high"]].reindex(true.index).to_numpy().T
    return np.array([(low <= true) & (true <= high), high - low])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=400)
    parser.add_argument("--n", type=int, default=300)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--caution", type=float, help="0 gives the ordinary bootstrap")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--seed", type=int, default=0, help="the first replication's seed")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    settings = {"draws": given.draws}
    if given.caution is not None:
        settings["caution"] = given.caution

    print("| Setting | Method | `a1[1]` | `o1:a1[1]` | Last stage, mean of 4 terms |")
    print("|---" * 5 + "|")
    with joblib.Parallel(given.workers) as pool:
        for case in range(1, len(CASES) + 1):
            # Each setting has seeds of its own, so their Monte Carlo errors are independent.
            seeds = given.seed + (case - 1) * given.replications + np.arange(given.replications)
            for method in given.methods:
                jobs = (
                    joblib.delayed(replicate)(case, method, given.n, int(s), settings)
                    for s in seeds
                )
                means = np.mean(pool(jobs), axis=0)
                cells = [means[:, 0], means[:, 1], means[:, 2:].mean(axis=1)]
                shown = " | ".join(f"{coverage:.1%} ({width:.2f})" for coverage, width in cells)
                print(f"| {case} | {method} | {shown} |", flush=True)


if __name__ == "__main__":
    main()
