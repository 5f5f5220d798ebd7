"""Sweeps on a real Dask scheduler and two workers, each a process of its own on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

from gridqml.grid import load_grid, make_dataset
from gridqml.learn import MEAN, NN, QCNN, score, sweep, train, use_cluster
from gridqml.parameters import ParameterError, Scheduler, convert
from gridqml.runtime import cluster, in_parallel
from gridqml.trial import load_contenders

BIN = Path(sys.executable).parent


@contextmanager
def dask_cluster(folder, workers):
    file = folder / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--scheduler-file", file]
    shared += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", "0"],
        *[["worker", "--nthreads", "1", "--no-nanny"]] * workers,
    ]
    environment = os.environ | {
        "GRIDQML_CACHE": str(folder),
        "DASK_TEMPORARY_DIRECTORY": str(folder),
    }
    processes = [
        subprocess.Popen([BIN / "dask", *own, *shared], env=environment, stderr=subprocess.DEVNULL)
        for own in commands
    ]
    try:
        with Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, 120)
        yield json.loads(file.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """The tests below wear it down in order: they kill a worker, and then the scheduler."""
    with dask_cluster(tmp_path_factory.mktemp("dask"), 2) as started:
        yield started


@pytest.fixture(autouse=True)
def back_to_this_machine():
    yield
    use_cluster("")


def test_a_sweep_gives_the_same_results_on_a_cluster(running):
    datasets = [make_dataset(load_grid("4-bus"), seed, 32) for seed in range(2)]
    runs = sweep([MEAN, NN(), QCNN(shots=32)], datasets)
    here = score(train(runs, 3))
    use_cluster(running[0])
    assert score(train(runs, 3)).equals(here)
    assert set(in_parallel(os.getpid, [()] * 4)) <= {worker.pid for worker in running[1][1:]}
    with pytest.raises(ZeroDivisionError):
        in_parallel(divmod, [(1, 0)])


def test_a_users_models_reach_workers_that_lack_their_files(running, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "beside_it.py").write_text(
        "from sklearn.dummy import DummyRegressor\nclass Mine(DummyRegressor): ...\n"
    )
    (tmp_path / "mine.py").write_text("import beside_it\ncontenders = [beside_it.Mine()]\n")
    (mine,) = load_contenders(tmp_path / "mine.py")
    use_cluster(running[0])
    (fit,) = train(sweep(mine.regressor, [data := make_dataset(load_grid("4-bus"), 0, 32)]))
    np.testing.assert_allclose(fit.predict(data.test.x)[0], data.train.y.mean(0))


def test_workers_with_another_library_are_refused(running, monkeypatch):
    monkeypatch.setattr(cluster, "fingerprint", lambda: "another")
    with pytest.raises(ParameterError, match=r"workers lack this gridqml.*127\.0\.0\.1"):
        convert("scheduler", Scheduler, running[0])


def test_a_worker_that_is_killed_part_way_loses_no_job(running, tmp_path):
    address, (_, *workers) = running

    def job(k, data):
        if k == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.1)
        return data.sum()

    use_cluster(address)
    results = in_parallel(job, [(k, np.full(10_000, k)) for k in range(12)])
    assert results == [10_000 * k for k in range(12)]
    assert sorted(worker.poll() is None for worker in workers) == [False, True]


def test_a_scheduler_that_dies_ends_the_sweep_with_an_error(running):
    address, (scheduler, *_) = running
    pid = scheduler.pid
    use_cluster(address)
    with pytest.raises(ConnectionError, match="was lost"):
        in_parallel(lambda: (os.kill(pid, signal.SIGKILL), time.sleep(5)), [()])


def test_a_scheduler_without_workers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 2)
    with dask_cluster(tmp_path, 0) as (address, _), pytest.raises(ValueError, match="no workers"):
        convert("scheduler", Scheduler, address)


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_that_does_not_answer_is_refused(listens, monkeypatch):
    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 0.5)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(ParameterError, match=f"No Dask scheduler answers at '{address}'"):
            convert("scheduler", Scheduler, address)
