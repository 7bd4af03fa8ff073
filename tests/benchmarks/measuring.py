"""How every benchmark measures. Peers import this too, so it needs only the standard library."""

import json
import re
import time
from pathlib import Path

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"], "1"
)
NOT_INSTALLED = 3


def fastest(work, prepare=lambda: None, budget=2.0, most=15):
    """The least CPU time of `work(prepare())`, repeated until `budget` seconds, and its result."""
    times, result = [], None
    while sum(times) < budget and len(times) < most:
        # The last run's objects go first, so that they do not add to this one's peak.
        given = result = None
        given = prepare()
        start = time.process_time()
        result = work(given)
        times.append(time.process_time() - start)
    return min(times), result


def elapsed(work):
    """The wall time of `work()`, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def megabytes(field="VmHWM"):
    """This process's peak resident memory, or with "VmRSS" its present one. Linux only."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def forget_peak():
    Path("/proc/self/clear_refs").write_text("5")


def report(seconds, answer=None, **more):
    print("\n" + json.dumps({"seconds": seconds, "answer": answer, "peak": megabytes(), **more}))


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    row(*cells)
    print("|" + "---|" * len(cells), flush=True)
