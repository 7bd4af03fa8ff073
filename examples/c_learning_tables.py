"""Simulate the counterparts of the C-learning supplement's tables, and of the cd4 study.

    python examples/c_learning_tables.py [s1 s2 s3 cd4] [--replications 100] [--rows C-learning]

Each cell is the mean true value of the learnt policies, its standard deviation, and the published
mean. docs/published-results.md says how far the scenarios can be compared with the papers'.
"""

import argparse
from functools import partial

import attrs

import dtr


def on_relevant_columns(method, study):
    """Rules see only the two covariates that the best rule uses, which no analyst could know."""
    stages = [attrs.evolve(stage, tailoring=stage.covariates[:2]) for stage in study.stages]
    return method.fit(study.replace(stages=stages))


# For three-stage: each treatment crossed with its own stage's covariates, and the earlier terms.
TERMS = ["a1 * (x11 + x12 + x13)", "a2 * x2", "a3 * x3"]
FORMULAS = dtr.per_stage({f"a{k}": " + ".join(TERMS[:k]) for k in (1, 2, 3)})

METHODS = {
    "BOWL": dtr.method("bowl"),
    "BOWL, modified": dtr.method("bowl", weighting="modified"),
    "BOWL, original": dtr.method("bowl", weighting="original"),
    "IOWL": dtr.method("iowl"),
    "SOWL": dtr.method("sowl"),
    "SOWL, hinge": dtr.method("sowl", surrogate="hinge"),
    "SOWL, original": dtr.method("sowl", surrogate="hinge", weighting="original"),
    "Q-learning": dtr.method("q-learning"),
    "Q-learning, formulas": dtr.method("q-learning", outcome_model=FORMULAS),
    "A-learning": dtr.method("a-learning"),
    "Value search": dtr.method("value-search"),
    "Value search, linear": dtr.method("value-search", regime="linear"),
    "Value search, raw IPW": dtr.method("value-search", estimator="raw-ipw"),
    "C-learning": dtr.method("c-learning"),
    "C-learning, linear": dtr.method("c-learning", rule="linear"),
    "C-learning, forest": dtr.method("c-learning", rule="forest"),
}
METHODS |= {
    f"{label} †": partial(on_relevant_columns, METHODS[label])
    for label in ("BOWL", "Q-learning", "Value search", "Value search, linear")
}

# Each table's columns, and for each row the published means; None where there is no such cell.
TABLES = {
    "s1": (
        [(scenario, n) for scenario in ("two-stage-1", "two-stage-2") for n in (200, 400)],
        {
            "BOWL": (4.50, 5.81, 2.85, 3.10),
            "IOWL": (4.21, 5.00, 2.87, 3.05),
            "SOWL": (5.93, 6.19, 3.12, 3.21),
            "SOWL, hinge": (5.93, 6.19, 3.12, 3.21),
            "SOWL, original": (5.93, 6.19, 3.12, 3.21),
            "C-learning, forest": (6.43, 6.57, 3.68, 3.71),
        },
    ),
    "s2": (
        [("three-stage", n) for n in (200, 400, 800)],
        {
            "BOWL, original": (3.33, 4.71, 5.83),
            "BOWL, modified": (10.84, 12.13, 13.02),
            "BOWL": (10.84, 12.13, 13.02),
            "Q-learning": (12.49, 12.76, 13.05),
            "Q-learning, formulas": (12.49, 12.76, 13.05),
            "Value search, linear": (13.25, 15.08, 16.28),
            "Value search": (13.25, 15.08, 16.28),
            "C-learning": (17.27, 18.52, 19.37),
        },
    ),
    "s3": (
        [(scenario, 100) for scenario in ("three-stage", "wide-linear", "wide-tree")],
        {
            "BOWL": (8.77, 2.41, 2.23),
            "BOWL †": (None, 13.55, 11.50),
            "Q-learning": (11.78, None, None),
            "Q-learning, formulas": (11.78, None, None),
            "Q-learning †": (None, 13.94, 12.92),
            "Value search": (11.12, None, None),
            "Value search †": (None, 16.46, 15.82),
            "Value search, linear †": (None, 16.46, 15.82),
            "C-learning": (15.43, 13.24, 14.41),
            "C-learning, linear": (None, 13.24, None),
            "C-learning, forest": (None, 10.03, 11.82),
        },
    ),
    "cd4": (
        [("cd4", 500)],
        {
            "Q-learning": (1119,),
            "A-learning": (1120,),
            "Value search": (1118,),
            "Value search, raw IPW": (1105,),
        },
    ),
}


def table(name, prefixes, **run):
    """One table's lines in Markdown, followed by a line for any method that failed."""
    columns, published = TABLES[name]
    rows = {label: [] for label in published if label.startswith(prefixes)}
    notes = []
    for j, (scenario, n) in enumerate(columns):
        methods = {label: METHODS[label] for label in rows if published[label][j] is not None}
        if methods:
            simulation = dtr.simulate(scenario, methods, n=n, **run)
            found = simulation.to_frame()
            notes += [f"{scenario}, n={n}: {note}" for note in simulation.notes]
        for label, cells in rows.items():
            if label in methods:
                mean, sd, figure = *found.loc[label, ["value", "sd"]], published[label][j]
                cells.append(f"{mean:.2f} ({sd:.2f}) / {figure:.{2 * isinstance(figure, float)}f}")
            else:
                cells.append("")
    lines = [
        [f"Table {name}", *(f"{scenario}, n={n}" for scenario, n in columns)],
        ["---"] * (len(columns) + 1),
        *([label, *cells] for label, cells in rows.items()),
    ]
    return [*(f"| {' | '.join(line)} |" for line in lines), "", *notes] if rows else []


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; default: all")
    parser.add_argument("--rows", nargs="+", default=[""], help="only rows that start like this")
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    run = vars(parser.parse_args())
    names, prefixes = run.pop("tables") or TABLES, tuple(run.pop("rows"))
    if unknown := set(names) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}; choose from {', '.join(TABLES)}")
    for name in names:
        for line in table(name, prefixes, **run):
            print(line, flush=True)


if __name__ == "__main__":
    main()
