"""A real scheduler and two worker processes, on loopback."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.testing import assert_frame_equal

import dwellcast
from dwellcast import DwellcastError, parallel

distributed = pytest.importorskip("distributed")
PANEL = dwellcast.simulate(regions=12, months=140).panel


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    local = distributed.LocalCluster(n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0")
    line = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--nthreads", "1"]
    line += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    with local:
        workers = [
            subprocess.Popen(
                [*line, "--name", str(name)], cwd=tmp_path_factory.mktemp("worker"), stderr=subprocess.DEVNULL
            )
            for name in range(2)
        ]
        try:
            with distributed.Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
            yield local, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_study_gives_the_same_tables_and_saves_its_cells(cluster, tmp_path):
    settings = {"horizons": (3,), "rivals": (), "training.epochs": 2}
    here = dwellcast.study("ex-kan", PANEL, quick=True, settings=settings)
    there = dwellcast.study(
        "ex-kan", PANEL, quick=True, settings=settings, out=tmp_path, scheduler=cluster[0].scheduler_address
    )
    for name, table in here.tables.items():
        assert_frame_equal(there.tables[name], table)
    assert len(list(tmp_path.glob("cells/*/*.parquet"))) == 7


def test_a_backtest_outlives_a_worker_killed_midway(cluster):
    local, workers = cluster
    settings = {"models": "ex-kan,drift", "cutoffs": 8}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(dwellcast.backtest, PANEL, scheduler=local.scheduler_address, **settings)
        while not (busy := [w for w in list(local.scheduler.workers.values()) if len(w.processing) > 1]):
            assert not running.done(), running.result()
            time.sleep(0.005)
        workers[int(busy[0].name)].kill()
        there = running.result(timeout=120)
    assert len(local.scheduler.workers) == 1
    assert_frame_equal(there.to_polars(), dwellcast.backtest(PANEL, **settings).to_polars())


def test_a_jobs_own_error_reaches_the_user(cluster):
    def refuse(job):
        raise DwellcastError(f"job {job}")

    with parallel.on_cluster(cluster[0].scheduler_address), pytest.raises(DwellcastError, match="job 1"):
        list(parallel.each_done(refuse, [1], "Refusing"))


def test_a_malformed_address_is_a_clear_error():
    with pytest.raises(DwellcastError, match="cannot reach a Dask scheduler"):
        dwellcast.backtest(PANEL, models="naive", scheduler="nonsense://")


def test_threads_run_no_further_ahead_than_asked():
    begun = []
    answers = parallel.in_threads(lambda job: begun.append(job) or job, range(9), ahead=2)
    for job in range(9):
        assert next(answers) == job and max(begun) <= job + 2
