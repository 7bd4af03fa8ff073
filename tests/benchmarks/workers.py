"""A simulation's throughput on one worker, two, and a local Dask cluster of two."""

import argparse
import os

from measuring import ONE_THREAD, duration, elapsed, heading, row

os.environ.update(ONE_THREAD)


def throughput(replications):
    import dask.config
    from distributed import LocalCluster

    import dtr
    from dtr.parallel import cluster

    def simulate(workers=None, replications=replications):
        settings = {"n": 800, "replications": replications, "workers": workers}
        result = dtr.simulate("three-stage", ["q-learning", "c-learning"], **settings)
        return result.records.drop(columns="seconds")

    simulate(1, 2)
    alone, expected = elapsed(lambda: simulate(1))
    heading("Workers", "Wall time", "Throughput", "Identical results")

    def show(title, seconds, records):
        row(title, duration(seconds), f"{alone / seconds:.2f}×", records.equals(expected))

    show("One", alone, expected)
    show("Two, with their start-up", *elapsed(lambda: simulate(2)))
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        # Dask's threshold of 64 kB hands every temporary array back to the system, which is slow.
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}),
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **local) as pool,
        cluster(pool.scheduler_address),
    ):
        show("Dask, two", *elapsed(simulate))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=500)
    throughput(parser.parse_args().replications)
