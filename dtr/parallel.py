"""Running independent jobs through joblib, with the same answer for any number of workers."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from dtr.errors import SettingError

T = TypeVar("T")
R = TypeVar("R")

# Starting worker processes takes about two seconds, so shorter work stays in this process.
_WORTH_WORKERS = 6.0
_WORTH_A_BAR = 0.7
_inside_job = ContextVar("inside_job", default=False)


def run(
    function: Callable[[T], R], jobs: Sequence[T], title: str, workers: int | None = None
) -> list[R]:
    """`function` of each job, in order. See `stream`."""
    return list(stream(function, jobs, title, workers))


def stream(
    function: Callable[[T], R], jobs: Sequence[T], title: str, workers: int | None = None
) -> Iterator[R]:
    """Each job's result, in order, with a progress bar if the work is long and watched.

    With `workers` unset, an enclosing `joblib.parallel_config` decides; without one, all cores
    are used once the work has proved long enough. Jobs within jobs run one after another.
    """
    if workers is not None and (not isinstance(workers, int) or workers == 0):
        raise SettingError(f"`workers` is a number of processes, or -1 for all, not {workers!r}.")
    if _inside_job.get():
        yield from map(function, jobs)
        return
    with _progress(title, len(jobs)) as advance:
        for result in _results(function, jobs, workers):
            advance()
            yield result


def _results(function: Callable[[T], R], jobs: Sequence[T], workers: int | None) -> Iterator[R]:
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    if workers is None and not isinstance(backend, joblib.parallel.LokyBackend):
        configured = configured or -1
    workers, done, durations = workers or configured, 0, []
    while done < len(jobs) and workers in (None, 1):
        start = time.perf_counter()
        result = _job(function, jobs[done])
        durations.append(time.perf_counter() - start)
        done += 1
        yield result
        # The first job also pays for imports and compiling.
        typical = sum(durations[1:]) / (done - 1) if done > 1 else 0
        if (
            workers is None
            and done < len(jobs) - 1
            and typical * (len(jobs) - done) > _WORTH_WORKERS
        ):
            workers = -1
    if done < len(jobs):
        pool = joblib.Parallel(n_jobs=workers, return_as="generator")
        yield from pool(joblib.delayed(_job)(function, job) for job in jobs[done:])


def _job(function: Callable[[T], R], job: T) -> R:
    token = _inside_job.set(True)
    try:
        # One BLAS thread avoids oversubscription, and sums in the same order everywhere.
        with one_thread():
            return function(job)
    finally:
        _inside_job.reset(token)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1)
    return limit


@contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console, start = Console(stderr=True), time.perf_counter()
    watched = console.is_terminal or console.is_jupyter
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(escape(title), total=total)

    def advance() -> None:
        bar.advance(task)
        if watched and time.perf_counter() - start > _WORTH_A_BAR:
            bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
