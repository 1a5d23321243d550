import os
import pickle
import socket
import subprocess
import sys
import threading
from functools import partial

import psutil
import pytest
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import SchedulerPlugin

from gpstudio import GPStudioError
from gpstudio.options import StudyOptions
from gpstudio.processes import processes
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
    study = run(jobs=1, dpi=50)
    alone = study.save("alone")
    with processes(2, ["gpstudio.study.run", "gpstudio.report.folder"]) as start:
        worker_of(start)
        assert numbers(run(jobs=2)) == serial
        shared = study.save("shared")
    pictures = sorted(path.name for path in alone.glob("*.png"))
    assert len(pictures) > 10
    assert all((alone / name).read_bytes() == (shared / name).read_bytes() for name in pictures)


def by_a_worker(start, job):
    """This process takes jobs only while it waits for one, so it waits elsewhere."""
    results = start([marked := Marked(job)])
    assert marked.sent.wait(60)
    return next(results)


class Marked:
    """A job that tells when it is being sent to a worker."""

    def __init__(self, job):
        self.job, self.sent = job, threading.Event()

    def __call__(self):
        return self.job()

    def __reduce__(self):
        self.sent.set()
        return partial, (self.job,)


def worker_of(start):
    worker = by_a_worker(start, os.getpid)
    assert worker != os.getpid()
    return worker


def test_a_worker_process_that_dies_gets_a_message():
    with pytest.raises(GPStudioError, match="ended abruptly"), processes(2) as start:
        by_a_worker(start, partial(os._exit, 1))


def test_workers_return_errors_leave_what_they_cannot_load_and_end_with_their_block():
    with processes(2) as start:
        worker, lock = worker_of(start), threading.Lock()
        assert by_a_worker(start, lambda: lock.locked() or os.getpid()) == os.getpid()
        with pytest.raises(ValueError, match="invalid literal"):
            by_a_worker(start, partial(int, "a"))
        assert list(start([partial(pow, 2, k) for k in range(50)])) == [2**k for k in range(50)]
    assert not psutil.pid_exists(worker)


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import time\n"
        "from gpstudio.processes import processes\n"
        "print('ran', flush=True)\n"
        "with processes(2) as start:\n"
        "    list(start([lambda: time.sleep(0.1)] * 8))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("ran\n", "")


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
            list(start([os.getpid]))


def test_a_scheduler_that_does_not_answer_is_named(run, monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        with pytest.raises(GPStudioError, match="No Dask scheduler answered"):
            run(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no process groups to compare")
def test_the_terminals_ctrl_c_does_not_reach_a_worker():
    with processes(2) as start:
        assert os.getpgid(worker_of(start)) != os.getpgid(0)
