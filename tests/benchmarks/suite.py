"""Time every part of dtr at several sizes, on one thread, and print a Markdown table.

A cell gives CPU time and the peak memory that the work adds; for a command, the whole process's.
Growth is that of time and of memory over the last tenfold step in rows. It needs Linux.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
from contextlib import chdir
from fnmatch import fnmatch

from measuring import ONE_THREAD, duration, fastest, forget_peak, heading, megabytes, row

os.environ.update(ONE_THREAD)
# A child's own count of its peak would start from its parent's size.
COMMAND = """
import atexit, sys
from dtr.cli import main
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
main()
"""


def isolated(function, *arguments):
    """The result of a call in a forked process, or a few words on why there is none."""
    ours, theirs = multiprocessing.Pipe(duplex=False)

    def call():
        try:
            theirs.send(function(*arguments))
        except Exception as error:
            print(f"{type(error).__name__}: {error}", file=sys.stderr)
            theirs.send(type(error).__name__)

    child = multiprocessing.get_context("fork").Process(target=call)
    child.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        child.join()
        return "over the limit" if child.exitcode == -signal.SIGALRM else "died"
    finally:
        child.join()


def run_command(arguments, limit):
    def restrict():
        signal.setitimer(signal.ITIMER_REAL, limit)

    command = [sys.executable, "-c", COMMAND, *arguments]
    run = subprocess.run(command, capture_output=True, text=True, preexec_fn=restrict)
    if run.returncode == -signal.SIGALRM:
        return "over the limit"
    if run.returncode:
        raise RuntimeError(run.stderr[-500:])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, int(run.stdout.split()[-1]) / 1024


def cell(part, n, width, limit):
    signal.setitimer(signal.ITIMER_REAL, 3 * limit)
    work = part(n, width)
    if isinstance(work, list):
        return run_command(work, limit)
    signal.setitimer(signal.ITIMER_REAL, limit)
    forget_peak()
    before = megabytes("VmRSS")
    # A first run alone would also pay for touching fresh memory.
    seconds, _ = fastest(lambda _: work(), budget=1.5)
    return seconds, megabytes() - before


def cells(part, sizes, width, limit):
    # A small untimed run pays for imports and compiling, here where every cell inherits them.
    if callable(work := part(1000, 5)):
        work()
    found = {}
    for n in sizes:
        last = found.get(max(found, default=None), (0, 0))
        hopeless = isinstance(last, str) or (n // 10 in found and 6 * last[0] > limit)
        found[n] = "not tried" if hopeless else isolated(cell, part, n, width, limit)
    return found


def text(result):
    return result if isinstance(result, str) else f"{duration(result[0])}, {result[1]:,.0f} MB"


def growth(found):
    timed = {n: result for n, result in found.items() if not isinstance(result, str)}
    if not (steps := [n for n in timed if n // 10 in timed]):
        return ""
    (time, peak), (earlier_time, earlier_peak) = timed[steps[-1]], timed[steps[-1] // 10]
    # Below a few megabytes, memory that the process already held hides the need.
    memory = f", {peak / earlier_peak:.1f}×" if earlier_peak >= 8 else ""
    return f"{time / earlier_time:.1f}×{memory}"


def main():
    from parts import LINEAR, parts

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["*"], help="such as method/bowl or 'rule/*'")
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 10**4, 10**5, 10**6])
    parser.add_argument("--widths", type=int, nargs="+", default=[5, 200], help="5 or more each")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one cell")
    options = parser.parse_args()
    every, sizes = parts(), sorted(options.rows)
    for pattern in options.parts:
        if not any(fnmatch(name, pattern) for name in every):
            parser.error(f"no part matches {pattern!r}; choose from {', '.join(every)}")
    heading("Part", "Covariates", *(f"n={n:,}" for n in sizes), "Growth")
    for name, part in every.items():
        for width in options.widths if any(fnmatch(name, p) for p in options.parts) else ():
            tried = [n for n in sizes if n < 10**6 or (name in LINEAR and width <= 20)]
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                found = isolated(cells, part, tried, width, options.limit)
            found = dict.fromkeys(tried, found) if isinstance(found, str) else found
            row(name, width, *(text(found.get(n, "")) for n in sizes), growth(found))


if __name__ == "__main__":
    main()
