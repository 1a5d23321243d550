"""The first screen: a new file, an example, or something begun earlier."""

from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from nicegui import run, ui

from gpstudio.report.digest import Digest
from gpstudio.web.dropzone import dropzone
from gpstudio.web.jobs import Job
from gpstudio.web.later import screen
from gpstudio.web.store import Result
from gpstudio.web.visit import Visit
from gpstudio.web.widgets import box, button, label, link

_EXAMPLES = {
    "regression": ("simulated_yield.xlsx", "yield", "show_chart"),
    "classification": ("wine.csv", "cultivar", "category"),
}
_ICONS = {"study": "insights", "suggestions": "science", "predictions": "table_view"}
_AT_A_TIME = 15


async def show(visit: Visit, _: str) -> None:
    with box("hero"):
        label(visit.say("home.title"), tag="h1")
        label(visit.say("home.lead"), "lead", "p")
        dropzone(visit, visit.say("drop.table"), visit.open_table)
        with box("examples"):
            label(visit.say("home.examples"), "note")
            for task, (name, target, icon) in _EXAMPLES.items():
                button(visit.say(f"home.{task}"), partial(_try, visit, name, target), icon)
    # Load the table reader while the user looks for a file.
    ui.context.client.on_connect(lambda: screen("table"))
    jobs = visit.jobs.values()
    _jobs(visit, "running", [job for job in jobs if job.state == "running"], "autorenew")
    _jobs(visit, "failed", [job for job in jobs if job.state == "failed" and not job.told], "error")
    if results := await run.io_bound(visit.store.results):
        with box("earlier", "section"):
            label(visit.say("home.earlier"), tag="h2")
            _list(visit, results, box("card rows"))
            label(visit.say("home.kept", path=visit.store.root), "note")


def _try(visit: Visit, name: str, target: str) -> None:
    # The wheel carries the tables of examples/: see pyproject.toml.
    example = Path(str(distribution("gpstudio").locate_file(f"gpstudio/examples/{name}")))
    visit.open_table(visit.store.keep(name, example.read_bytes()), target=target)


def _jobs(visit: Visit, heading: str, jobs: list[Job], icon: str) -> None:
    if jobs:
        with box("earlier", "section"):
            label(visit.say(f"home.{heading}"), tag="h2")
            with box("card rows"):
                for job in jobs:
                    with link("", visit.url(f"/job/{job.key}"), icon=icon), box("name"):
                        label(visit.say(f"job.{job.order.kind}"), "title")
                        label(job.order.file.name, "note")


def _list(visit: Visit, results: list[Result], rows: ui.element) -> None:
    def more() -> None:
        further.delete()
        _list(visit, results[_AT_A_TIME:], rows)

    with rows:
        for result in results[:_AT_A_TIME]:
            if digest := result.digest(visit.language):
                _row(visit, result, digest)
        if results[_AT_A_TIME:]:
            further = ui.button(visit.say("home.more"), on_click=more).props("flat no-caps")


def _row(visit: Visit, result: Result, digest: Digest) -> None:
    with link("", visit.url(f"/result/{result.key}"), icon=_ICONS[digest.kind]):
        with box("name"):
            label(digest.title, "title")
            label(digest.source, "note")
        for name, value in digest.scores[:1]:
            label(f"{name} {value}", "pill")
        label(f"{result.made:%Y-%m-%d %H:%M}", "note")
