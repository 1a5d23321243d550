"""How soon the page is up, and how soon it answers: `python benchmarks/web.py [--rows N]`.

Needs Chromium on PATH or in GPSTUDIO_CHROMIUM. The data are simulated. Each time is taken in the
browser, and set beside the least that it could be.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from common import simulate, timed
from playwright.sync_api import sync_playwright

from gpstudio import read_table, run_study
from gpstudio.web.store import Store

# From the keystroke to the frame that shows the new answer.
ANSWER_MILLISECONDS = """value => new Promise(done => {
    const input = document.querySelector(".setting input"), start = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    }).observe(document.querySelector(".answer"), {childList: true});
    input.value = value;
    input.dispatchEvent(new Event("input"));
})"""


def table(rows):
    X, y = simulate(rows, 8)
    return pd.DataFrame(X.round(4), columns=list("abcdefgh")).assign(y=y.round(4))


@contextmanager
def serving(out):
    command = [sys.executable, "-m", "gpstudio", "web", "--port=0", "--no-browser", f"--out={out}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield re.search(rb"http://[\d.:]+/", server.stdout.readline())[0].decode()
        finally:
            server.terminate()


def start_up(browser, out):
    times = []
    for _ in range(3):
        page, start = browser.new_page(), time.perf_counter()  # a new page has an empty cache
        with serving(out) as url:
            page.goto(url)
            page.wait_for_function("window.did_handshake")
            times.append(time.perf_counter() - start)
            page.close()
    floor, _ = timed(lambda: subprocess.run([sys.executable, "-c", "import nicegui"], check=True))
    usual = np.median(times)
    print(f"From the command to a live page: {usual:.2f} s, {usual / floor:.1f}x `import nicegui`")


def what_if(page, url, out, frame, name):
    study = run_study(frame, "y", quick=True, cv_folds=2, cv_max_rows=50, curve_max_rows=50, dpi=50)
    study.save(out)
    page.goto(f"{url}en/result/{Store(out).results()[0].key}")
    page.get_by_role("tab", name="What if").click()
    page.locator(".answer .figure").wait_for()
    times = [page.evaluate(ANSWER_MILLISECONDS, f"{value:.3f}") for value in np.linspace(-2, 2, 50)]
    floor, _ = timed(lambda: study.model.predict_interval(frame.head(1)), repeats=20)
    print(
        f"What if, {name} on {study.summary.rows:,} rows: median {np.median(times):.0f} ms, "
        f"slowest {max(times):.0f} ms; predict_interval alone {1000 * floor:.1f} ms"
    )


def preview(page, url, file, rows):
    table(rows).to_csv(file, index=False)
    page.goto(f"{url}en")
    page.wait_for_function("window.did_handshake")
    start = time.perf_counter()
    page.locator("input[type=file]").set_input_files(file)
    page.locator("tbody").wait_for()
    seconds, (floor, _) = time.perf_counter() - start, timed(lambda: read_table(file))
    print(f"From a drop to the table, {rows:,} rows: {seconds:.2f} s; read_table {floor:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="training rows of the models")
    frame = table(parser.parse_args().rows * 5 // 4)
    chromium = os.environ.get("GPSTUDIO_CHROMIUM") or shutil.which("chromium")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        out = Path(folder)
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        start_up(browser, out)
        with serving(out) as url:
            page = browser.new_page()
            what_if(page, url, out, frame, "regression")
            what_if(page, url, out, frame.assign(y=frame["y"] > frame["y"].median()), "two classes")
            for rows in (300, 200_000):
                preview(page, url, out / "table.csv", rows)


if __name__ == "__main__":
    main()
