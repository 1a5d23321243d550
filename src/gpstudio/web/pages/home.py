"""The home page: the upload area, the examples, running jobs and earlier results."""

from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from nicegui import run, ui

from gpstudio.report.page_data import PageData
from gpstudio.web.dropzone import dropzone
from gpstudio.web.jobs import Job
from gpstudio.web.lazy_import import import_page
from gpstudio.web.page_context import PageContext
from gpstudio.web.pages.job import describe
from gpstudio.web.store import Result
from gpstudio.web.widgets import box, button, label, link

_EXAMPLES = {
    "regression": ("simulated_yield.xlsx", "yield", "show_chart"),
    "classification": ("wine.csv", "cultivar", "category"),
}
_ICONS = {"evaluation": "fact_check", "suggestions": "science", "predictions": "table_view"}
_AT_A_TIME = 15
_POLL_SECONDS = 0.5


async def show(context: PageContext, _: str) -> None:
    with box("hero"):
        label(context.text("home.title"), tag="h1")
        label(context.text("home.lead"), "lead", "p")
        dropzone(context, context.text("drop.table"), context.open_table)
        with box("examples"):
            label(context.text("home.no-data"), "note")
            link(context.text("home.design"), context.url("/design"), "button", "science")
        with box("examples"):
            label(context.text("home.examples"), "note")
            for task, (name, target, icon) in _EXAMPLES.items():
                button(context.text(f"home.{task}"), partial(_try, context, name, target), icon)
    # Load the table reader while the user looks for a file.
    ui.context.client.on_connect(lambda: import_page("table"))
    lists, shown = box("stack"), None

    async def refresh() -> None:
        nonlocal shown
        if (now := [(job.state, job.reported) for job in context.jobs.values()]) != shown:
            shown, results = now, await run.io_bound(context.store.results)
            with lists.clear():
                _lists(context, results or [])

    await refresh()
    ui.timer(_POLL_SECONDS, refresh)


def _lists(context: PageContext, results: list[Result]) -> None:
    jobs = context.jobs.values()
    _jobs(context, "running", [job for job in jobs if job.state == "running"], "autorenew")
    _jobs(context, "failed", [j for j in jobs if j.state == "failed" and not j.reported], "error")
    if results:
        with box("earlier", "section"):
            label(context.text("home.earlier"), tag="h2")
            _list(context, results, box("card rows"))
            label(context.text("home.kept", path=context.store.root), "note")


def _try(context: PageContext, name: str, target: str) -> None:
    # The wheel carries the tables of examples/: see pyproject.toml.
    example = Path(str(distribution("gpstudio").locate_file(f"gpstudio/examples/{name}")))
    context.open_table(context.store.save_upload(name, example.read_bytes()), target=target)


def _jobs(context: PageContext, heading: str, jobs: list[Job], icon: str) -> None:
    if jobs:
        with box("earlier", "section"):
            label(context.text(f"home.{heading}"), tag="h2")
            with box("card rows"):
                for job in jobs:
                    with link("", context.url(f"/job/{job.key}"), icon=icon), box("name"):
                        title, details = describe(context, job)
                        label(title, "title")
                        label(details, "note")


def _list(context: PageContext, results: list[Result], rows: ui.element) -> None:
    def more() -> None:
        further.delete()
        _list(context, results[_AT_A_TIME:], rows)

    with rows:
        for result in results[:_AT_A_TIME]:
            if data := result.page_data(context.language):
                _row(context, result, data)
        if results[_AT_A_TIME:]:
            further = ui.button(context.text("home.more"), on_click=more).props("flat no-caps")


def _row(context: PageContext, result: Result, data: PageData) -> None:
    with link("", context.url(f"/result/{result.key}"), icon=_ICONS.get(data.kind, "insights")):
        with box("name"):
            label(data.title, "title")
            label(data.source, "note")
        for name, value in data.scores[:1]:
            label(f"{name} {value}", "pill")
        label(f"{result.created:%Y-%m-%d %H:%M:%S}", "note")
