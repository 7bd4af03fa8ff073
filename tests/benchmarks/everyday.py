"""How long a user waits: the wall time of common commands and fits, as a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from measuring import ONE_THREAD, duration, elapsed, heading, row

DTR = Path(sys.executable).with_name("dtr")
EXAMPLE = Path(__file__).parents[2] / "examples" / "study.toml"


def show(title, work, repeats):
    row(title, duration(median(elapsed(work)[0] for _ in range(repeats))))


def commands(studies):
    with tempfile.TemporaryDirectory() as cache:

        def run(*command):
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            return partial(subprocess.run, command, env=env, capture_output=True, check=True)

        show("`python -c 'import pandas'`", run(sys.executable, "-c", "import pandas"), 9)
        show("`dtr --help`", run(DTR, "--help"), 9)
        show("`dtr compare examples/study.toml`, first run", run(DTR, "compare", EXAMPLE), 1)
        show("`dtr compare examples/study.toml`", run(DTR, "compare", EXAMPLE), 3)
        for study in studies:
            show(f"`dtr compare {study.name}`", run(DTR, "compare", study), 3)


def fits():
    os.environ.update(ONE_THREAD)
    import dtr
    from dtr_scenarios import Example1, ThreeStage

    for method, scenario, n, repeats in (
        ("auto", ThreeStage(), 1000, 5),
        ("auto", ThreeStage(), 100_000, 1),
        ("hoal", Example1(), 500, 9),
    ):
        dtr.learn(scenario.draw(1000, seed=1), method)
        work = partial(dtr.learn, scenario.draw(n), method)
        show(f"`{method}` on `{scenario.name}`, n={n:,}", work, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", type=Path, help="more study files to compare")
    studies = parser.parse_args().studies
    heading("Work", "Wall time")
    commands(studies)
    fits()
