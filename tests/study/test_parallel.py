import os
import signal
import socket
import subprocess
import sys
from functools import partial

import pytest
from distributed import LocalCluster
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


def test_worker_processes_give_the_serial_numbers(run, serial):
    assert numbers(run(jobs=2)) == serial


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
