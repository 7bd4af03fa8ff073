"""Tables 1 to 4 and the delta study of Fan, Lu, Zhao, Fu and Liu, beside the published figures.

    python examples/hoal_tables.py [--tables 1 2 3 4 delta] [--replications N] [--workers N]

The paper's methods get its training set and a validation set of the same size. The defaults get
the training set alone. The output is Markdown.
"""

import argparse

import dtr
from dtr_hoal import HOAL, MOML, SBOWL, SMOML

METRICS = ["zero-one-loss", "symmetric-loss", "sibling-loss", "subtree-loss", "layer-value"]
HEADINGS = ["0-1", "Symmetric", "Sibling", "Subtree", "Layer value", "Seconds"]
LOSSES = ["linear", "weighted-linear", "hinge"]
DELTAS = {"0.1": 0.1, "1": 1, "2": 2, "√5": 5**0.5, "2.5": 2.5, "3": 3}

# The five metrics and the seconds of MOML, SMOML, SBOWL, and HOAL under each of LOSSES.
PUBLISHED = {
    (1, "layers", 3): [
        (0.234, 0.075, 0.056, 0.049, 3.712, 2.036),
        (0.164, 0.049, 0.037, 0.030, 3.987, 1.709),
        (0.168, 0.050, 0.038, 0.031, 3.967, 3.639),
        (0.162, 0.043, 0.032, 0.025, 3.999, 0.702),
        (0.141, 0.036, 0.027, 0.021, 4.082, 1.032),
        (0.141, 0.039, 0.029, 0.023, 4.063, 24.798),
    ],
    (1, "layers", 4): [
        (0.744, 0.167, 0.180, 0.170, 2.255, 5.375),
        (0.720, 0.153, 0.164, 0.153, 2.415, 4.036),
        (0.716, 0.151, 0.160, 0.149, 2.448, 8.342),
        (0.605, 0.110, 0.112, 0.099, 2.845, 0.999),
        (0.606, 0.111, 0.113, 0.100, 2.830, 1.529),
        (0.617, 0.113, 0.115, 0.102, 2.757, 58.456),
    ],
    (2, "noise", 5): [
        (0.183, 0.069, 0.045, 0.050, 3.766, 1.958),
        (0.143, 0.053, 0.034, 0.038, 3.956, 1.758),
        (0.144, 0.052, 0.034, 0.037, 3.923, 3.678),
        (0.137, 0.048, 0.032, 0.035, 3.998, 0.672),
        (0.121, 0.043, 0.028, 0.031, 4.049, 1.015),
        (0.118, 0.041, 0.027, 0.029, 4.04, 25.336),
    ],
    (2, "noise", 10): [
        (0.221, 0.084, 0.055, 0.062, 3.645, 2.054),
        (0.171, 0.063, 0.041, 0.046, 3.878, 2.074),
        (0.177, 0.064, 0.042, 0.047, 3.823, 4.231),
        (0.165, 0.059, 0.039, 0.043, 3.921, 0.67),
        (0.153, 0.054, 0.036, 0.040, 3.964, 1.001),
        (0.152, 0.054, 0.036, 0.039, 3.939, 31.441),
    ],
    (3, "layers", 3): [
        (0.263, 0.095, 0.070, 0.066, 3.851, 163.619),
        (0.203, 0.081, 0.060, 0.058, 4.001, 54.061),
        (0.191, 0.074, 0.055, 0.053, 4.050, 86.863),
        (0.191, 0.056, 0.042, 0.040, 4.226, 2.026),
        (0.169, 0.050, 0.037, 0.035, 4.277, 3.160),
        (0.173, 0.061, 0.045, 0.042, 4.129, 254.995),
    ],
    (3, "layers", 4): [
        (0.777, 0.185, 0.205, 0.198, 1.600, 551.337),
        (0.768, 0.181, 0.200, 0.192, 1.713, 58.672),
        (0.775, 0.183, 0.202, 0.193, 1.665, 100.524),
        (0.725, 0.168, 0.184, 0.177, 1.789, 2.787),
        (0.713, 0.157, 0.172, 0.164, 1.826, 4.519),
        (0.741, 0.166, 0.181, 0.170, 1.775, 543.331),
    ],
    (4, "noise", 5): [
        (0.379, 0.166, 0.106, 0.131, 3.036, 102.037),
        (0.333, 0.150, 0.099, 0.122, 3.217, 47.171),
        (0.328, 0.143, 0.094, 0.115, 3.248, 76.654),
        (0.345, 0.149, 0.102, 0.128, 3.287, 1.865),
        (0.331, 0.121, 0.080, 0.099, 3.450, 3.053),
        (0.318, 0.135, 0.090, 0.109, 3.331, 197.455),
    ],
    (4, "noise", 10): [
        (0.463, 0.209, 0.135, 0.166, 2.631, 99.149),
        (0.443, 0.200, 0.131, 0.161, 2.783, 43.238),
        (0.438, 0.198, 0.129, 0.158, 2.805, 68.957),
        (0.463, 0.210, 0.141, 0.176, 2.746, 2.045),
        (0.412, 0.181, 0.119, 0.146, 2.960, 3.311),
        (0.416, 0.184, 0.122, 0.149, 2.900, 200.726),
    ],
}


def design(example):
    """The kernel, the size of the training set, and the replications unless told otherwise."""
    return ("linear", 500, 100) if example < 3 else ("gaussian", 300, 30)


def simulate(setting, methods, patients, options):
    example, key, size = setting
    result = dtr.simulate(
        {"name": f"hoal-{example}", key: size},
        methods,
        n=patients,
        replications=options.replications or design(example)[2],
        seed=options.seed,
        workers=options.workers,
    )
    if result.notes:
        raise SystemExit("\n".join(result.notes))
    return result.to_frame()


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_table(setting, options):
    kernel, n, _ = design(setting[0])
    paper = {"kernel": kernel, "estimator": "paper", "validation": 0.5}
    published = {kind.name.upper(): kind(**paper) for kind in (MOML, SMOML, SBOWL)}
    published |= {f"HOAL {loss}": HOAL(loss=loss, **paper) for loss in LOSSES}
    defaults = {f"Default {loss}": HOAL(loss=loss, kernel=kernel) for loss in [*LOSSES, "logistic"]}
    theirs = dict(zip(published, PUBLISHED[setting], strict=True))

    print("\n### Example {}, {} = {}\n".format(*setting))
    print_row("Method", *HEADINGS, "SE of 0-1")
    print_row(*["---"] * (len(HEADINGS) + 2))
    for methods, patients in ((published, 2 * n), (defaults, n)):
        for label, ours in simulate(setting, methods, patients, options).iterrows():
            cells = [f"{ours[column]:.3f}" for column in [*METRICS, "seconds"]]
            for column, figure in enumerate(theirs.get(label, ())):
                cells[column] += f" ({figure:.3f})"
            print_row(label, *cells, f"{ours['zero-one-loss se']:.3f}")


def print_delta_study(options):
    print("\n### 0-1 loss of the paper's hinge estimator by δ\n")
    print_row("Setting", *DELTAS)
    print_row(*["---"] * (len(DELTAS) + 1))
    for setting in list(PUBLISHED)[::2]:
        kernel, n, _ = design(setting[0])
        hinge = HOAL(loss="hinge", kernel=kernel, estimator="paper", validation=0.5)
        methods = {label: hinge.replace(delta=delta) for label, delta in DELTAS.items()}
        losses = simulate(setting, methods, 2 * n, options)["zero-one-loss"]
        print_row("Example {}, {} = {}".format(*setting), *(f"{loss:.3f}" for loss in losses))


def main():
    tables = ["1", "2", "3", "4", "delta"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--replications", type=int, help="default: 100 if linear, 30 if Gaussian")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for setting in PUBLISHED:
        if str(setting[0]) in options.tables:
            print_table(setting, options)
    if "delta" in options.tables:
        print_delta_study(options)


if __name__ == "__main__":
    main()
