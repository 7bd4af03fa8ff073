"""Running independent jobs through joblib, with the same answer for any number of workers."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from numbers import Integral
from typing import Any, TypeVar

from dtr.errors import LimitError, SettingError

T = TypeVar("T")
R = TypeVar("R")

# Starting worker processes takes about two seconds, so shorter work stays in this process.
_WORTH_WORKERS = 6.0
_WORTH_A_BAR = 0.7
_MOST_DEATHS = 3
_PATIENCE = 10
_inside_job = ContextVar("inside_job", default=False)


def run(
    function: Callable[[T], R], jobs: Sequence[T], title: str, workers: int | None = None
) -> list[R]:
    """`function` of each job, in order. See `stream`."""
    return list(stream(function, jobs, title, workers))


def stream(
    function: Callable[[T], R], jobs: Sequence[T], title: str, workers: int | None = None
) -> Iterator[R]:
    """Each job's result, in order. See `as_finished`."""
    early: dict[int, R] = {}
    due = 0
    for position, result in as_finished(function, jobs, title, workers):
        early[position] = result
        while due in early:
            yield early.pop(due)
            due += 1


def as_finished(
    function: Callable[[T], R], jobs: Sequence[T], title: str, workers: int | None = None
) -> Iterator[tuple[int, R]]:
    """Each job's position and result, with a progress bar if the work is long and watched.

    With `workers` unset, an enclosing `joblib.parallel_config` decides; without one, all cores
    are used once the work has proved long enough. Jobs within jobs run one after another.
    """
    if workers is not None and (not isinstance(workers, Integral) or workers == 0):
        raise SettingError(f"`workers` is a number of processes, or -1 for all, not {workers!r}.")
    if _inside_job.get():
        yield from enumerate(map(function, jobs))
        return
    with _progress(title, len(jobs)) as advance:
        for finished in _results(function, jobs, workers):
            advance()
            yield finished


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the jobs in this block to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise SettingError('A scheduler needs Dask: pip install "dtrkit[dask]".') from None
    try:
        client = Client(address, set_as_default=False, timeout=_PATIENCE)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SettingError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints when it starts."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise SettingError(
                f"The scheduler at {address!r} has no workers. Start some with `dask worker`."
            ) from None
        with joblib.parallel_config(backend=_dask_backend(client)):
            yield


def _dask_backend(client: Any) -> Any:
    from joblib._dask import DaskDistributedBackend

    class Backend(DaskDistributedBackend):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            # Told of one thread, joblib would leave the cluster out and do the work here.
            return max(2, int(super().effective_n_jobs(n_jobs)))

        def submit(self, func: Any, callback: Any = None) -> Any:
            # joblib would wait for ever on a job that the scheduler has given up on.
            def report(done: Any) -> None:
                if error := done.exception():
                    callback(LimitError(f"The cluster gave up on a job. {error}"))

            future = super().submit(func, callback)
            future.add_done_callback(report)
            return future

    return Backend(client=client)


def _results(
    function: Callable[[T], R], jobs: Sequence[T], workers: int | None
) -> Iterator[tuple[int, R]]:
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    if workers is None and not isinstance(backend, joblib.parallel.LokyBackend):
        configured = configured or -1
    workers, done, spent = workers or configured, 0, 0.0
    while done < len(jobs) and workers in (None, 1):
        start = time.perf_counter()
        finished = _job(function, done, jobs[done])
        # The first job also pays for imports and compiling, so it is not counted.
        spent += time.perf_counter() - start if done else 0
        ahead = spent / max(done, 1) * (len(jobs) - done - 1)
        done += 1
        yield finished
        if workers is None and done < len(jobs) - 1 and ahead > _WORTH_WORKERS:
            workers = -1
    yield from _pooled(function, dict(enumerate(jobs[done:], done)), workers)


def _pooled(
    function: Callable[[T], R], pending: dict[int, T], workers: int | None
) -> Iterator[tuple[int, R]]:
    """Dask repeats a lost worker's jobs by itself; a local pool has to be started again."""
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    deaths = 0
    while pending:
        # Jobs travel inside the callable. As arguments they could become read-only memory maps,
        # or be stored on one Dask worker and lost with it.
        calls = [joblib.delayed(partial(_job, function, *job))() for job in pending.items()]
        pool = joblib.Parallel(workers, return_as="generator_unordered", max_nbytes=None)
        try:
            for position, result in pool(calls):
                del pending[position]
                deaths = 0
                yield position, result
        except TerminatedWorkerError as error:
            deaths += 1
            if deaths == _MOST_DEATHS:
                raise LimitError(
                    "Worker processes keep dying, most often for want of memory. Use fewer "
                    "`workers`; with workers=1 everything runs in this process."
                ) from error


def _job(function: Callable[[T], R], position: int, job: T) -> tuple[int, R]:
    token = _inside_job.set(True)
    try:
        # One BLAS thread avoids oversubscription, and sums in the same order everywhere.
        with one_thread():
            return position, function(job)
    finally:
        _inside_job.reset(token)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the pools is slow, so it is repeated only after an import, which may add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _thread_pools(len(sys.modules)).limit(limits=1)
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
