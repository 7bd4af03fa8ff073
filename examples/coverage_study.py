"""The coverage study behind docs/coverage.md.

    python examples/coverage_study.py                 # everything
    python examples/coverage_study.py fixed cohorts   # some parts

Each row gives how often a nominal 95% interval held the truth, its mean width, and the bias with
its Monte Carlo standard error.
"""

import argparse
from functools import cache, partial

import numpy as np
import pandas as pd

import dtr
from dtr.extend import configuration, resolve, setting
from dtr.parallel import run

EFFECTS = {"no": 0.0, "weak": 0.2, "strong": 1.0}
SIZES = (200, 1000)


@configuration
class Watched(dtr.Method):
    """Notes the true value of each refit: their mean is what sequential validation estimates."""

    name = "watched"
    method: dtr.Method = setting(help="The method that is refitted.")
    record: object = setting(help="Called with each refitted policy.")

    def fit(self, study):
        policy = self.method.fit(study)
        self.record(policy)
        return policy


@cache
def scenario(name, **settings):
    model = resolve("scenario", name, **settings)
    return model, model.optimal_policy, model.optimum


@cache
def fixed_value(model, regime):
    return model.value(dtr.FixedPolicy(dict(regime)))


def judged(estimate, truth):
    low, high = estimate.interval
    return low <= truth <= high, high - low, estimate.value - truth


def learnt(model, study, method, **settings):
    truths = []
    watched = Watched(method=dtr.method(method), record=lambda p: truths.append(model.value(p)))
    return judged(dtr.evaluate(study, watched, **settings), np.mean(truths))


def fixed(effect, n, seed):
    model, policy, truth = scenario("trial", effect=EFFECTS[effect])
    study = model.draw(n, seed)
    rows = {e: judged(dtr.evaluate(study, policy, e), truth) for e in ("dr", "ipw", "tmle")}
    found = dtr.embedded_regimes(study)
    frame, pairs = found.to_frame(), found.contrasts()
    values = {
        name: fixed_value(model, tuple(tuple(p.split(": ")) for p in name.split("; ")))
        for name in frame.index
    }
    truths = pd.Series(values)
    gaps = np.array([values[a] - values[b] for a, b in pairs.index])
    for label, table, truth in (("4 regimes", frame, truths), ("6 contrasts", pairs, gaps)):
        held = ((table["joint_low"] <= truth) & (truth <= table["joint_high"])).all()
        rows[f"{label}, simultaneous"] = (
            held,
            (table["joint_high"] - table["joint_low"]).mean(),
            np.nan,
        )
    rows["best regime in the best set"] = truths.idxmax() in found.best_set, np.nan, np.nan
    return rows


def refitted(method, effect, n, seed):
    """One shuffle is the least conservative choice, and half the work of the default."""
    model = scenario("trial", effect=EFFECTS[effect])[0]
    study = model.draw(n, seed)
    rows = {"sequential": learnt(model, study, method, shuffles=1)}
    if (method, n) == ("q-learning", 200) and effect != "strong":
        rows["cross-fit"] = learnt(model, study, method, validation="cross-fit")
    return rows


def confounded(n, seed):
    model, policy, truth = scenario("confounded")
    study, right_q, right_p = model.draw(n, seed), model.outcome_formulas, model.propensity_formulas
    cases = {
        "dr, defaults": {},
        "dr, both models right": {"outcome_model": right_q, "propensity_model": right_p},
        "dr, outcome model wrong": {"outcome_model": "linear", "propensity_model": right_p},
        "dr, propensity model wrong": {"outcome_model": right_q, "propensity_model": "linear"},
        "dr, both wrong (control)": {"outcome_model": "linear", "propensity_model": "linear"},
        "ipw, fitted propensities": {"evaluator": "ipw", "propensity_model": right_p},
        "regression": {"evaluator": "regression", "outcome_model": right_q},
    }
    return {k: judged(dtr.evaluate(study, policy, **case), truth) for k, case in cases.items()}


def cohort(name, seed):
    model, policy, truth = scenario(name)
    study = model.draw(1000, seed)
    return {
        "dr": judged(dtr.evaluate(study, policy), truth),
        "ipw": judged(dtr.evaluate(study, policy, "ipw"), truth),
        "q-learning, sequential": learnt(model, study, "q-learning", shuffles=1),
        "naive dr": judged(dtr.evaluate(model.naive(study), policy), truth),
    }


def verdict(name, n, count, seed):
    """The first column is how often "tailoring helps" was declared."""
    model = scenario("trial", effect=0.0)[0] if name == "no effect" else scenario(name)[0]
    terms = ["x", "z", "x + z", "I(x**2)", "I(z**2)", "x:z", "I(x > 0)", "I(z > 0)"][:count]
    blips = {
        term: dtr.method(
            "q-learning",
            outcome_model=dtr.per_stage(
                {stage: f"x + z + {stage} * ({term})" for stage in ("a1", "a2")}
            ),
        )
        for term in terms
    }
    methods = blips or [dtr.method("c-learning", outcome_model="linear")]
    comparison = dtr.compare(model.draw(n, seed), methods, shuffles=1)
    return {"tailoring helps": (bool(comparison.helps), np.nan, np.nan)}


GRID = [(effect, n) for effect in EFFECTS for n in SIZES]
PARTS = {
    "fixed": (fixed, GRID, 1000),
    "q-learning": (partial(refitted, "q-learning"), GRID, 1000),
    "auto": (partial(refitted, "auto"), sorted(GRID, key=lambda cell: cell[1]), 300),
    "confounded": (confounded, [(n,) for n in SIZES], 1000),
    "cohorts": (cohort, [("dropout",), ("survival",)], 500),
    "designs": (cohort, [("clustered",), ("sampled",)], 1000),
    "verdict": (verdict, [("no effect", 200, 1), ("no effect", 200, 8)], 1000),
    "power": (verdict, [("three-stage", 400, 0)], 1000),
}


def attempt(function, seed):
    try:
        return function(seed)
    except dtr.OverlapError:
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--replications", type=int)
    parser.add_argument("--workers", type=int, default=-1)
    arguments = parser.parse_args()
    print(
        "| Part | Cell | Estimate | Runs | Coverage | Width | Bias (its error) |\n"
        + "|---" * 7
        + "|"
    )
    for part in arguments.parts or PARTS:
        function, cells, runs = PARTS[part]
        runs = arguments.replications or runs
        for number, cell in enumerate(cells):
            seeds = range(10_000 * number, 10_000 * number + runs)
            results = run(
                partial(attempt, partial(function, *cell)), seeds, part, arguments.workers
            )
            refused, results = results.count(None), list(filter(None, results))
            count = f"{len(results)} (and {refused} refused)" if refused else runs
            for row in results[0]:
                held, width, error = np.array([result[row] for result in results], dtype=float).T
                bias = f"{error.mean():.3f} ({error.std() / np.sqrt(runs):.3f})"
                cells_text = [
                    part,
                    ", ".join(map(str, cell)),
                    row,
                    count,
                    f"{held.mean():.1%}",
                    f"{width.mean():.2f}",
                    bias,
                ]
                print(
                    "| " + " | ".join("" if "nan" in str(c) else str(c) for c in cells_text) + " |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
