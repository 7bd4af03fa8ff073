import os
import socket
import time
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import dtr
from dtr import parallel
from dtr.extend import Method, configuration
from dtr_qlearning import QLearning

METHOD = QLearning()


def simulation(method=METHOD, **settings):
    result = dtr.simulate("trial", {"it": method}, n=100, replications=8, **settings)
    assert not result.notes
    return result.records.drop(columns="seconds")


def assert_as_one_worker(records):
    pd.testing.assert_frame_equal(records, simulation(workers=1), check_exact=True)


def dying_once(folder):
    """The method, except that the fourth fit ends the worker that runs it."""
    parent = os.getpid()

    def fit(study):
        assert os.getpid() != parent
        (folder / f"fit {study.final[0]}").touch()
        if len(list(folder.iterdir())) >= 4:
            try:
                (folder / "died").touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os._exit(1)
        return METHOD.fit(study)

    return fit


@pytest.fixture(scope="module")
def dask():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


def test_results_keep_their_order_when_jobs_finish_out_of_it(tmp_path):
    def job(k):
        while k == 0 and not (tmp_path / "2").exists():
            time.sleep(0.005)
        (tmp_path / str(k)).touch()
        return k * k

    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert parallel.run(job, range(4), "") == [0, 1, 4, 9]


def test_short_work_stays_in_this_process():
    assert set(parallel.run(lambda _: os.getpid(), range(5), "")) == {os.getpid()}
    assert parallel.run(abs, [], "", workers=2) == []


def test_work_that_proves_long_moves_to_workers(monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_WORKERS", 0)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    if joblib.cpu_count() < 2:
        pytest.skip("needs two cores")
    here = [pid == os.getpid() for pid in parallel.run(lambda _: os.getpid(), range(5), "")]
    assert here == [True, True, False, False, False]


def test_jobs_get_one_thread():
    with threadpool_limits(2):
        [pools] = parallel.run(lambda _: threadpool_info(), [0], "")
    assert {pool["num_threads"] for pool in pools} == {1}


def test_jobs_within_jobs_start_no_workers():
    def outer(_):
        return set(parallel.run(lambda _: os.getpid(), range(3), "", workers=2)) == {os.getpid()}

    assert parallel.run(outer, range(2), "", workers=2) == [True, True]


def test_large_arrays_reach_workers_writable():
    job = partial(lambda array, _: array.flags.writeable, np.zeros(300_000))
    assert parallel.run(job, range(2), "", workers=2) == [True, True]


def test_two_workers_agree_with_one_on_a_method_registered_here(monkeypatch):
    @configuration
    class Local(Method):
        name = "only-here"

        def fit(self, study):
            return METHOD.fit(study)

    registry = dtr.plugging.registry.registry()
    monkeypatch.setattr(registry, "entries", registry.entries)
    dtr.register(Local)
    assert_as_one_worker(simulation("only-here", workers=2))


def test_a_lost_local_worker_changes_nothing(tmp_path):
    assert_as_one_worker(simulation(dying_once(tmp_path), workers=2))
    assert (tmp_path / "died").exists()


def test_a_job_that_always_ends_its_worker_is_reported(monkeypatch):
    monkeypatch.setattr(parallel, "_MOST_DEATHS", 1)
    with pytest.raises(dtr.LimitError, match="keep dying"):
        parallel.run(os._exit, [1, 1], "", workers=2)


def test_dask_agrees_with_one_worker(dask):
    with parallel.cluster(dask.scheduler_address):
        records = simulation()
        assert os.getpid() not in parallel.run(lambda _: os.getpid(), range(3), "")
        with pytest.raises(dtr.SettingError, match="no method 'x'"):
            parallel.run(partial(dtr.extend.resolve, "method"), ["x"], "")
    assert_as_one_worker(records)


def test_a_lost_dask_worker_changes_nothing(dask, tmp_path):
    with parallel.cluster(dask.scheduler_address):
        records = simulation(dying_once(tmp_path))
    assert_as_one_worker(records)
    assert (tmp_path / "died").exists()


def test_a_job_that_dask_gives_up_on_is_reported(dask, monkeypatch):
    monkeypatch.setattr(dask.scheduler, "allowed_failures", 0)
    with parallel.cluster(dask.scheduler_address), pytest.raises(dtr.LimitError, match="gave up"):
        parallel.run(os._exit, [1], "")


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_PATIENCE", 0.2)
    # Bound but not listening: the port is this test's own, and refuses connections.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(dtr.SettingError, match="No Dask scheduler"), parallel.cluster(address):
            pass
