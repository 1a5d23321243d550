"""One server and one browser for all the tests of the page."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from gpstudio.web import processes

PATIENCE = 120  # seconds; every wait ends as soon as its condition holds
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@dataclass
class Server:
    process: psutil.Popen
    port: int
    out: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def workers(self):
        """Every living process of a job: each worker, then those that it started."""
        family = []
        for child in processes.descendants(self.process):
            try:
                if child not in family and "gpstudio.web.worker" in child.cmdline():
                    family += [child, *child.children(recursive=True)]
            except psutil.Error:  # it has just ended
                pass
        return family


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serving(out):
        words = ["web", "--port", "0", "--no-browser", "--lang", "en", "--out", out]
        command = [sys.executable, "-m", "gpstudio", *words]
        # NiceGUI changes its behaviour when it sees pytest.
        env = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
        with psutil.Popen(command, stdout=subprocess.PIPE, env=env, cwd=out.parent) as process:
            try:
                port = int(re.search(rb"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
                yield Server(process, port, out)
            finally:
                processes.terminate(processes.suspend_tree(process))

    return serving


@pytest.fixture(scope="session")
def server(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("web") / "results") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("GPSTUDIO_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH, and GPSTUDIO_CHROMIUM does not name it")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu"])
        # Reduced motion, so that no click waits for a fold or a menu to slide open.
        context = launched.new_context(reduced_motion="reduce")
        context.set_default_timeout(1000 * PATIENCE)
        yield context
        launched.close()


@pytest.fixture(scope="module")
def new_tab(browser):
    """A tab that must meet no script error or dialog, and ask nothing of any other host."""

    @contextmanager
    def new_tab(url="about:blank"):
        page, faults, asked = browser.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url)
        try:
            yield page
        finally:
            page.close()
        assert not faults
        assert all(each.startswith(("http://127.0.0.1:", "data:")) for each in asked)

    return new_tab


@pytest.fixture
def blank(new_tab):
    """For a test that does not start at the home page, which takes a second to load."""
    with new_tab() as opened:
        yield opened


@pytest.fixture
def page(new_tab, server):
    with new_tab(server.url) as opened:
        yield opened


@pytest.fixture(scope="session")
def until():
    def until(condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    return until
