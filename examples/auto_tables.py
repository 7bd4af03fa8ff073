"""What `auto` reaches with no settings: beside its goals, beside single methods, and under no gain.

    python examples/auto_tables.py [--tables goals constant rivals] [--out FOLDER] [--workers N]

The output is Markdown. With `--out`, finished replications are kept, shared between the tables,
and resumed from.
"""

import argparse
from pathlib import Path
from typing import ClassVar

import numpy as np

import dtr
from dtr.extend import CohortScenario, ConstantRule, configuration, resolve, setting

COVARIATES = [f"x{j + 1}" for j in range(10)]

# Each option's gain over option 0, from the covariates.
GAINS = {
    "smooth": lambda x: [np.sin(2 * x[0]) + 2 * np.exp(-(x[1] ** 2) - x[2] ** 2) - 0.7],
    "weak linear": lambda x: [0.1 + 0.2 * (x[0] + x[1] - x[2] + x[3])],
    "five arms": lambda x: [x[0] - 0.5, -x[0] - 0.5, x[1] - 0.5, 0.7 * (x[2] - x[1]) - 0.5],
    "heavy tails": lambda x: [2 * (x[0] > 0.3) - 1 + x[1] / 2],
    "no effect": lambda x: [0 * x[0]],
    "no effect, four arms": lambda x: [0 * x[0]] * 3,
    "even benefit": lambda x: [0 * x[0] + 0.2],
    "uneven benefit": lambda x: [1 / (1 + np.exp(-2 * x[0]))],
}


@configuration
class OneStage(CohortScenario):
    """A trial with ten normal covariates, a curved main effect, and one of `GAINS`."""

    name: ClassVar[str] = "one-stage"

    shape: str = setting(help="The name of the gains.")

    def gains(self, history):
        x = [np.asarray(history[name]) for name in COVARIATES]
        return np.array([0 * x[0], *GAINS[self.shape](x)])

    def course(self, cohort):
        for name in COVARIATES:
            cohort[name] = cohort.normal()
        gains = self.gains(cohort)
        given = cohort.treat("a", range(len(gains))).astype(int)
        noise = cohort.noise()
        if self.shape == "heavy tails":
            # Student's t with two degrees of freedom, which has no variance.
            noise = noise / np.sqrt((cohort.normal() ** 2 + cohort.normal() ** 2) / 2)
        main = cohort["x1"] + np.sin(cohort["x2"]) + cohort["x3"] * cohort["x4"] / 2
        cohort["y"] = main + np.choose(given, gains) + noise
        return cohort["y"]

    def describe(self, frame):
        stage = dtr.Stage("a", COVARIATES, probabilities="equal")
        return dtr.Study(frame, [stage], "y", better="higher")

    @property
    def optimal_policy(self):
        return dtr.FixedPolicy({"a": lambda history: self.gains(history).argmax(axis=0)})


def cell(name, n, goal=None, published=None, **settings):
    label = ", ".join([name, *(f"{key} {value}" for key, value in settings.items())])
    scenario = OneStage(shape=name) if name in GAINS else resolve("scenario", name, **settings)
    return label, scenario, n, goal, published


# The HOAL examples' figures are misclassification rates; the others are values.
GOALS = [
    cell("three-stage", 100, 18.0, 15.43),
    cell("three-stage", 200, 19.3, 17.27),
    cell("three-stage", 400, 19.7, 18.52),
    cell("three-stage", 800, 19.85, 19.37),
    cell("two-stage-1", 200, 6.84, 6.43),
    cell("two-stage-1", 400, 6.91, 6.57),
    cell("two-stage-2", 200, 3.72, 3.68),
    cell("two-stage-2", 400, 3.74, 3.71),
    cell("wide-linear", 400, 18.5),
    cell("wide-tree", 400, 18.5),
    cell("cd4", 500, 1119, 1120),
    cell("hoal-1", 500, 0.10, 0.141, layers=3),
    cell("hoal-1", 500, 0.37, 0.605, layers=4),
    cell("hoal-2", 500, 0.087, 0.118, noise=5),
    cell("hoal-2", 500, 0.10, 0.152, noise=10),
    cell("hoal-3", 300, 0.05, 0.169, layers=3),
    cell("hoal-3", 300, 0.41, 0.713, layers=4),
    cell("hoal-4", 300, 0.05, 0.318, noise=5),
    cell("hoal-4", 300, 0.05, 0.412, noise=10),
]
OTHERS = [
    *(cell(name, 400) for name in list(GAINS)[:4]),
    *(cell(name, 400) for name in ("trial", "confounded", "dropout", "clustered", "sampled")),
    *(cell(name, 400) for name in ("survival", "non-regular", "visits")),
]
CONSTANT = [*(cell(name, 400) for name in list(GAINS)[4:]), cell("trial", 400, effect=0)]


def is_hierarchical(scenario):
    return scenario.name.startswith("hoal")


def rivals(scenario):
    methods = {name: name for name in ("q-learning", "dwols", "c-learning")}
    methods["q-learning, lasso"] = dtr.method("q-learning", outcome_model="lasso")
    methods["q-learning, additive"] = dtr.method("q-learning", outcome_model="auto")
    if is_hierarchical(scenario):
        kernel = "gaussian" if scenario.nonlinear else "linear"
        return methods | {f"hoal, {kernel}": dtr.method("hoal", kernel=kernel)}
    return methods | {"c-learning, linear": dtr.method("c-learning", rule="linear"), "bowl": "bowl"}


def figures(scenario, n, methods, replications, options, file):
    """Replications × methods: the value, or the misclassification rate. A failure is blank."""
    out = options.out and options.out / f"{file}-{n}.jsonl"
    records = dtr.simulate(
        scenario,
        methods,
        n=n,
        replications=replications,
        seed=options.seed,
        workers=options.workers,
        out=out,
    ).records
    measure = "zero-one-loss" if is_hierarchical(scenario) else "value"
    return records.pivot(index="replication", columns="method", values=measure)


def own_figures(label, scenario, n, replications, options):
    own = figures(scenario, n, "auto", replications, options, label)["auto"]
    if own.isna().any():
        raise SystemExit(f"auto failed on {label}, n = {n}.")
    return own


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def goals(options):
    print_heading("Scenario", "n", "auto", "SE", "Goal", "Met", "Best published")
    for label, scenario, n, goal, published in GOALS:
        own = own_figures(label, scenario, n, options.replications, options)
        met = own.mean() <= goal if is_hierarchical(scenario) else own.mean() >= goal
        shown = f"{own.mean():.3f}", f"{own.sem():.3f}"
        print_row(label, n, *shown, goal, "yes" if met else "**no**", published or "")


def constant(options):
    print_heading("Scenario", "n", "Constant at every stage")
    for label, scenario, n, *_ in CONSTANT:
        seeds = np.random.SeedSequence(options.seed).generate_state(options.replications).tolist()
        policies = (dtr.learn(scenario.draw(n, seed)) for seed in seeds)
        share = np.mean([all(isinstance(r, ConstantRule) for r in p.rules) for p in policies])
        print_row(label, n, f"{share:.0%}")


def against_rivals(options):
    print_heading("Scenario", "n", "auto", "Best single method", "Its figure", "Lead", "SE")
    for label, scenario, n, *_ in [*OTHERS, *GOALS]:
        own = own_figures(label, scenario, n, options.paired, options)
        others = figures(scenario, n, rivals(scenario), options.paired, options, f"{label}-rivals")
        leads = others.dropna(axis=1).rsub(own, axis=0) * (-1 if is_hierarchical(scenario) else 1)
        best = leads.mean().idxmin()
        lead, error = leads[best].mean(), leads[best].sem()
        shown = f"**{lead:+.3f}**" if lead < -2 * error else f"{lead:+.3f}"
        theirs = f"{others[best].mean():.3f}"
        print_row(label, n, f"{own.mean():.3f}", best, theirs, shown, f"{error:.3f}")


def main():
    tables = {"goals": goals, "constant": constant, "rivals": against_rivals}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--paired", type=int, default=20, help="replications against the rivals")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    for name in options.tables:
        tables[name](options)


if __name__ == "__main__":
    main()
