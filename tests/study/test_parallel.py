import os
import pickle
import signal
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import SchedulerPlugin

from gpstudio import GPStudioError
from gpstudio.options import StudyOptions
from gpstudio.study import parallel

LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


def numbers(study):
    rivals = [rival.difference.value for rival in study.comparison.baselines]
    return [*study.cv.pooled.predictions.mean, *study.learning_curve.validation_mean, *rivals]


@pytest.fixture(scope="module")
def run(clean_table, small_study):
    return partial(small_study, clean_table(40), quick=False)


@pytest.fixture(scope="module")
def serial(run):
    return numbers(run(jobs=1))


def test_worker_processes_give_the_serial_numbers_under_a_chinese_user_folder(
    run, serial, tmp_path, monkeypatch
):
    (tmp_path / "张三").mkdir()
    monkeypatch.chdir(tmp_path / "张三")
    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(tmp_path / "张三" / "Temp"))
    assert numbers(run(jobs=2)) == serial
    assert not list(Path(parallel._UNUSED_FOLDER).glob("joblib_*"))


def test_a_worker_process_that_dies_gets_a_message():
    options = StudyOptions(target="y", jobs=2)
    with (
        pytest.raises(GPStudioError, match="ended abruptly"),
        parallel.workers(options) as start,
    ):
        list(start([partial(os._exit, 1)] * 2, 0.0))


class KillFirstToFinish(SchedulerPlugin):
    """Kills the first worker to finish a fit, while it holds that result and has more to do."""

    def __init__(self, cluster):
        self.cluster, self.killed = cluster, None

    def transition(self, key, start, finish, *args, **details):
        if finish == "memory" and self.killed is None:
            self.killed = details["worker"]
            (nanny,) = (n for n in self.cluster.workers.values() if n.worker_address == self.killed)
            os.kill(nanny.pid, 9)


def test_a_cluster_gives_the_serial_numbers_though_a_worker_is_killed(run, serial):
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOCAL) as cluster:
        killer = KillFirstToFinish(cluster)
        cluster.scheduler.add_plugin(killer)
        study = run(scheduler=cluster.scheduler_address)
        assert killer.killed is not None
        assert killer.killed not in cluster.scheduler.workers
    assert numbers(study) == serial


def test_a_cluster_without_workers_is_refused(run):
    with (
        LocalCluster(n_workers=0, **LOCAL) as cluster,
        pytest.raises(GPStudioError, match="no workers"),
    ):
        run(scheduler=cluster.scheduler_address)


def test_a_job_holds_no_path_of_this_system(planned, clean_table):
    plan = planned(clean_table(30), out="D:/结果", seed=3)
    sent = pickle.dumps(plan.validation.jobs)
    assert b"pathlib" not in sent
    assert pickle.loads(sent)[0].args[0].options == plan.prepared.task.options


@pytest.fixture
def cluster_in_this_process():
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", silence_logs=50, **LOCAL
    ) as made:
        yield made


def absent(name):
    raise ModuleNotFoundError("No module named 'gpstudio'")


def older(name):
    return "0.0.1"


@pytest.mark.parametrize("answer", [absent, older])
def test_a_cluster_without_this_gpstudio_is_refused(
    run, cluster_in_this_process, monkeypatch, answer
):
    monkeypatch.setattr(parallel, "resolve_name", answer)
    with pytest.raises(GPStudioError, match="lacks gpstudio"):
        run(scheduler=cluster_in_this_process.scheduler_address)


def test_losing_the_last_worker_ends_the_wait(cluster_in_this_process, monkeypatch):
    monkeypatch.setattr(parallel, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(parallel, "_RESTART_SECONDS", 0.2)
    address = cluster_in_this_process.scheduler_address
    with parallel.workers(StudyOptions(target="y", scheduler=address)) as start:
        with Client(address, set_as_default=False) as client:
            client.retire_workers(list(client.nthreads()), close_workers=True)
        with pytest.raises(GPStudioError, match="lost its last worker"):
            list(start([os.getpid], 0.0))


def test_a_scheduler_that_does_not_answer_is_named(run, monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        with pytest.raises(GPStudioError, match="No Dask scheduler answered"):
            run(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.skipif(os.name != "posix", reason="only POSIX processes inherit an ignored signal")
def test_a_process_launched_with_the_workers_ignores_ctrl_c_from_its_start():
    child = [sys.executable, "-I", "-S", "-c", "import signal; signal.raise_signal(signal.SIGINT)"]
    before = signal.getsignal(signal.SIGINT)
    with parallel._ignoring_ctrl_c():
        assert subprocess.run(child, check=False).returncode == 0
    assert signal.getsignal(signal.SIGINT) is before
