"""Time dtr and its fastest peers on the same inputs, and print a Markdown table.

Each side runs in a process of its own, on one thread. A peer that is not installed is stood in for
by the time recorded for it on the hardware of docs/speed.md, and marked so.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from inputs import hierarchical, three_stage, tree_scores
from measuring import NOT_INSTALLED, ONE_THREAD, duration, heading, row

HERE = Path(__file__).parent


class Race(NamedTuple):
    work: str
    job: str
    n: int
    peer: str
    recorded: float
    target: int
    script: str = "peer_jobs.R"
    data: Callable = three_stage
    recorded_peak: float | None = None


# fmt: off
RACES = [
    Race("Linear Q-learning", "q-learning", 10**6, "pydtr", 5.4, 10, "peer_jobs.py",
         recorded_peak=1200),
    Race("Linear Q-learning", "q-learning", 1000, "pydtr", 0.04, 3, "peer_jobs.py"),
    Race("dWOLS, 200 bootstrap draws", "dwols", 1000, "DTRreg", 7.5, 20),
    Race("C-learning, linear models and CART", "c-learning", 800, "DynTxRegime", 0.09, 2),
    Race("Value search, linear rules", "value-search", 800, "DynTxRegime", 26, 20),
    Race("Linear BOWL, 5 penalties × 4 folds", "linear-bowl", 800, "DTRlearn2", 3.0, 10),
    Race("Linear BOWL, 5 penalties × 4 folds", "linear-bowl", 3200, "DTRlearn2", 41, 30),
    Race("Gaussian BOWL, 5 penalties × 4 folds", "gaussian-bowl", 800, "DynTxRegime", 6.6, 5),
    Race("Learn and evaluate, linear models", "evaluate-linear", 1000, "polle", 2.2, 20),
    Race("Learn and evaluate, linear models", "evaluate-linear", 10**5, "polle", 65, 20),
    Race("Learn and evaluate, depth-2 trees on 3 features", "evaluate-trees", 10**4, "polle",
         43, 50),
    Race("Exact tree, depth 2, 10 features", "tree-2", 10**4, "fastpolicytree", 3.0, 25,
         data=tree_scores),
    Race("Exact tree, depth 3, 10 features", "tree-3", 500, "fastpolicytree", 9.3, 5,
         data=tree_scores),
    Race("Exact tree, depth 3, 30 binary features", "binary-tree", 10**4, "pystreed", 0.15, 2,
         "peer_jobs.py", partial(tree_scores, width=30, binary=True)),
    Race("HOAL hinge, 11 penalties", "hinge", 500, "Dual program in Clarabel", 25, 50,
         "dual_program.py", hierarchical),
]
# fmt: on


def timed(program, script, job, frame, limit):
    """What a side reports, or a few words on why it reports nothing."""
    if shutil.which(program) is None:
        return "not installed"
    with tempfile.TemporaryDirectory() as folder:
        if script.endswith(".R"):
            frame.to_csv(path := Path(folder, "input.csv"), index=False)
        else:
            np.save(path := Path(folder, "input.npy"), frame.to_records(index=False))
        command = [program, HERE / script, job, path]
        try:
            run = subprocess.run(
                command, capture_output=True, text=True, env=os.environ | ONE_THREAD, timeout=limit
            )
        except subprocess.TimeoutExpired:
            return f"stopped after {limit:g} s"
    if run.returncode == NOT_INSTALLED:
        return "not installed"
    if run.returncode:
        print(f"{script} {job}:", run.stderr[-1500:], file=sys.stderr)
        return "failed"
    return json.loads(run.stdout.splitlines()[-1])


def compare(race, options):
    """Print the race's row, and return any remarks for under the table."""
    frame, title = race.data(race.n), f"{race.work}, n={race.n:,}"
    own = timed(sys.executable, "own_jobs.py", race.job, frame, options.limit)
    program = {"peer_jobs.R": options.rscript, "peer_jobs.py": options.peer_python}
    program = program.get(race.script, sys.executable)
    peer = (
        "not run"
        if options.recorded
        else timed(program, race.script, race.job, frame, options.limit)
    )
    if isinstance(peer, str):
        name, shown = race.peer, f"{duration(race.recorded)} (recorded; {peer})"
        peer = {"seconds": race.recorded, "peak": race.recorded_peak, "answer": None}
    else:
        name, shown = f"{race.peer} {peer['version']}", duration(peer["seconds"])
    if isinstance(own, str):
        row(title, name, shown, own, "", f"{race.target}×, missed", "")
        return []
    ratio = peer["seconds"] / own["seconds"]
    whole = peer["seconds"] / (own["seconds"] + own["describing"])
    target = f"{race.target}×" + ("" if ratio >= race.target else ", missed")
    row(title, name, shown, duration(own["seconds"]), f"{ratio:.1f}×", target, f"{whole:.1f}×")
    remarks = []
    if race.recorded_peak:
        remarks.append(
            f"{title}: peak memory {own['peak']:,.0f} MB against {peer['peak']:,.0f} MB "
            f"({own['peak'] / peer['peak']:.0%}; the target is 50%)."
        )
    if peer["answer"] is not None:
        same = math.isclose(own["answer"], peer["answer"], rel_tol=1e-7)
        differing = f"dtr gets {own['answer']:.7g} and the peer {peer['answer']:.7g}"
        remarks.append(f"{title}: {'the answers agree' if same else differing}.")
    return remarks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(dict.fromkeys(r.job for r in RACES)))
    parser.add_argument("--rscript", default="Rscript", help="the R that has the R peers")
    parser.add_argument("--peer-python", default=sys.executable, help="has pydtr and pystreed")
    parser.add_argument("--recorded", action="store_true", help="run no peer")
    parser.add_argument("--limit", type=float, default=150, help="seconds for one side of a row")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {race.job for race in RACES}:
        parser.error(f"no such job: {', '.join(unknown)}")
    heading("Work", "Peer", "Its time", "dtr", "Ratio", "Target", "With input checks")
    chosen = [race for race in RACES if race.job in options.jobs or not options.jobs]
    remarks = [remark for race in chosen for remark in compare(race, options)]
    print("".join(f"\n- {remark}" for remark in remarks))


if __name__ == "__main__":
    main()
