"""A job's progress. The job belongs to the server, so the page may be reloaded or closed."""

import json
import time

from nicegui import ui

from gpstudio.web.job_messages import ProgressUpdate
from gpstudio.web.jobs import Job
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import alert, box, bullet_list, button, label, link

_POLL_SECONDS = 0.15


async def show(context: PageContext, key: str) -> None:
    if (job := context.jobs.get(key)) is None:
        context.not_found("job")
        return
    shown: object = None

    def poll() -> None:
        nonlocal shown
        if job.state == "running":
            minutes, seconds = divmod(int(time.monotonic() - job.started), 60)
            clock.text = f"{minutes}:{seconds:02}"
        else:
            timer.cancel()
            job.reported = True
        if job.result is not None:
            # Replace, so that the browser's Back leads to the settings and not here again.
            address = context.url(f"/result/{job.result.key}")
            ui.run_javascript(f"location.replace({json.dumps(address)})")
        elif (now := ([*job.steps], len(job.remarks), job.state)) != shown:
            shown = now
            with body.clear():
                _state(context, job)
            cancel.visible = job.state == "running"
            leave.visible = cancel.visible

    def stop() -> None:
        cancel.disable()
        job.cancel()

    with box("card narrow"):
        with box("heading"):
            with box("name"):
                label(context.text(f"job.{job.request.kind}"), tag="h1")
                label(job.request.file.name, "note")
            clock = label(classes="clock")
            cancel = button(context.text("job.cancel"), stop, "close")
        body = box("stack")
        leave = label(context.text("job.leave"), "note")
    timer = ui.timer(_POLL_SECONDS, poll)


def _state(context: PageContext, job: Job) -> None:
    if job.state in ("running", "done"):
        _steps(context, [*job.steps])
    else:
        if job.state == "failed" and job.failure is not None:
            alert().text = context.render(job.failure)
        else:
            label(context.text("job.cancelled"), "notice").props("role=status")
        link(context.text("job.back"), context.url(job.back), "button", "arrow_back")
    bullet_list(map(context.render, [*job.remarks]), "remarks")


def _steps(context: PageContext, steps: list[ProgressUpdate]) -> None:
    *finished, step = steps
    with box("steps", "ol"):
        for each in finished:
            with box(tag="li"):
                ui.icon("check_circle")
                label(context.render(each.what))
        with box("current", "li"):
            ui.icon("autorenew")
            label(context.render(step.what))
            if step.total > 1:
                label(f"{step.done} / {step.total}", "note")
    ui.linear_progress(step.done / step.total, show_value=False, size="6px").props("rounded")
