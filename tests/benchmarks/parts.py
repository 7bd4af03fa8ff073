"""What the suite times. Each part prepares for `n` rows and `width` covariates, in the current
folder, and returns the work: a function, or the arguments of a `dtr` command."""

from functools import partial
from pathlib import Path

from inputs import tree_scores

import dtr
from dtr.plugging.registry import registry
from dtr_scenarios import Example2, ThreeStage, Visits

HIERARCHICAL = {"hoal", "moml", "smoml", "sbowl"}
LINEAR = {"method/q-learning", "method/a-learning", "method/dwols", "method/hoal", "study/wide"}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False, float_format="%.6g"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "sav": lambda frame, path: __import__("pyreadstat").write_sav(frame, path),
    "xpt": lambda frame, path: __import__("pyreadstat").write_xport(frame, path),
}


def scenario(width):
    return ThreeStage(baseline=width - 2)


def learnt(width):
    return dtr.learn(scenario(width).draw(1000, seed=1), "q-learning")


def wide_study(n, width):
    return partial(scenario(width).describe, scenario(width).table(n))


def long_study(n, width):
    """Twelve visits; the width plays no part."""
    return partial(Visits().describe, Visits().table(n))


def method(name, settings, n, width):
    model = Example2(noise=max(0, width - 7)) if name in HIERARCHICAL else scenario(width)
    return partial(dtr.learn, model.draw(n), name, **settings)


def rule(name, n, width):
    table = tree_scores(n, width).to_numpy()
    return lambda: dtr.rule(name).fit(dtr.DecisionProblem(table[:, :-2], table[:, -2:]))


def evaluator(name, n, width):
    model = scenario(width)
    return partial(dtr.evaluate, model.draw(n), model.optimal_policy, evaluator=name)


def reader(suffix, n, width):
    WRITERS[suffix](scenario(width).table(n), f"data.{suffix}")
    return partial(dtr.read_table, f"data.{suffix}")


def recommend(n, width):
    return partial(learnt(width).recommend, scenario(width).table(n), "a3")


def save(n, width):
    return partial(dtr.save, dtr.learn(scenario(width).draw(n), "q-learning"), "policy.dtr")


def load(n, width):
    save(n, width)()
    return partial(dtr.load, "policy.dtr")


def compare(n, width):
    return partial(dtr.compare, scenario(width).draw(n))


def report(n, width):
    return partial(dtr.write_report, scenario(width).draw(n), "report.html")


def command(arguments, n, width):
    model = scenario(width)
    WRITERS["csv"](model.table(n), "data.csv")
    lines = ['data = "data.csv"', 'outcome = "y"', 'better = "higher"']
    for k in (1, 2, 3):
        lines += ["[[stages]]", f'treatment = "a{k}"', f"covariates = {model.covariates(k)}"]
        lines += ['probabilities = "equal"']
    Path("study.toml").write_text("\n".join(lines))
    dtr.save(learnt(width), "policy.dtr")
    return arguments.format(n=n).split()


COMMANDS = [
    "check study.toml",
    "learn study.toml --method q-learning --out new.dtr",
    "recommend policy.dtr data.csv --stage a3",
    "evaluate study.toml --policy policy.dtr",
    "compare study.toml",
    "report study.toml --out report.html",
    "simulate three-stage --method q-learning --n {n} --replications 5",
]


def parts():
    """Every registered part is found by itself, so a third party's is timed too."""
    names = registry().names
    found = {"study/wide": wide_study, "study/long": long_study}
    found |= {f"method/{name}": partial(method, name, {}) for name in names("method")}
    for name in ("bowl", "hoal"):
        found[f"method/{name}-gaussian"] = partial(method, name, {"kernel": "gaussian"})
    found |= {f"rule/{name}": partial(rule, name) for name in names("rule learner")}
    found |= {f"evaluator/{name}": partial(evaluator, name) for name in names("evaluator")}
    found |= {f"reader/{suffix}": partial(reader, suffix) for suffix in WRITERS}
    found |= {f"library/{job.__name__}": job for job in (recommend, save, load, compare, report)}
    return found | {f"command/{line.split()[0]}": partial(command, line) for line in COMMANDS}
