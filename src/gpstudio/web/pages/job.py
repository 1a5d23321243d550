"""A job's progress. The job belongs to the server, so the page may be reloaded or closed."""

import json
import time

from nicegui import ui

from gpstudio.web.jobs import Job
from gpstudio.web.orders import Step
from gpstudio.web.visit import Visit
from gpstudio.web.widgets import alert, box, button, label, link, sentences

_POLL_SECONDS = 0.15


async def show(visit: Visit, key: str) -> None:
    if (job := visit.jobs.get(key)) is None:
        visit.missing("job")
        return
    shown: object = None

    def poll() -> None:
        nonlocal shown
        if job.state == "running":
            minutes, seconds = divmod(int(time.monotonic() - job.started), 60)
            clock.text = f"{minutes}:{seconds:02}"
        else:
            timer.cancel()
            job.told = True
        if job.result is not None:
            # Replace, so that the browser's Back leads to the settings and not here again.
            address = visit.url(f"/result/{job.result.key}")
            ui.run_javascript(f"location.replace({json.dumps(address)})")
        elif (now := ([*job.steps], len(job.remarks), job.state)) != shown:
            shown = now
            with body.clear():
                _state(visit, job)
            cancel.visible = job.state == "running"
            leave.visible = cancel.visible

    def stop() -> None:
        cancel.disable()
        job.cancel()

    with box("card narrow"):
        with box("heading"):
            with box("name"):
                label(visit.say(f"job.{job.order.kind}"), tag="h1")
                label(job.order.file.name, "note")
            clock = label(classes="clock")
            cancel = button(visit.say("job.cancel"), stop, "close")
        body = box("stack")
        leave = label(visit.say("job.leave"), "note")
    timer = ui.timer(_POLL_SECONDS, poll)


def _state(visit: Visit, job: Job) -> None:
    if job.state in ("running", "done"):
        _steps(visit, [*job.steps])
    else:
        if job.state == "failed" and job.failure is not None:
            alert().text = visit.tell(job.failure)
        else:
            label(visit.say("job.cancelled"), "notice").props("role=status")
        link(visit.say("job.back"), visit.url(job.back), "button", "arrow_back")
    sentences(map(visit.tell, [*job.remarks]), "remarks")


def _steps(visit: Visit, steps: list[Step]) -> None:
    *finished, step = steps
    with box("steps", "ol"):
        for each in finished:
            with box(tag="li"):
                ui.icon("check_circle")
                label(visit.tell(each.what))
        with box("current", "li"):
            ui.icon("autorenew")
            label(visit.tell(step.what))
            if step.total > 1:
                label(f"{step.done} / {step.total}", "note")
    ui.linear_progress(step.done / step.total, show_value=False, size="6px").props("rounded")
