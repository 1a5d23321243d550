"""Terminates a process tree, on every operating system."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

_GRACE_SECONDS = 3


def descendants(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return list(process.children(recursive=True))
    return []


def suspend_tree(process: psutil.Process) -> set[psutil.Process]:
    """A process and its descendants, suspended so that none can start another unseen."""
    family: set[psutil.Process] = set()
    while found := {process, *descendants(process)} - family:
        _send(psutil.Process.suspend, found)
        family |= found
    return family


def terminate(processes: Iterable[psutil.Process]) -> None:
    """Terminate, then kill."""
    left = list(processes)
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        _send(signal, left)
        _send(psutil.Process.resume, left)  # a suspended process takes no notice until then
        deadline = time.monotonic() + _GRACE_SECONDS
        while (left := list(filter(is_alive, left))) and time.monotonic() < deadline:
            time.sleep(0.02)


def _send(signal: Callable[[psutil.Process], None], processes: Iterable[psutil.Process]) -> None:
    """psutil checks that each number still belongs to the same process."""
    for process in processes:
        with suppress(psutil.Error):
            signal(process)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False
