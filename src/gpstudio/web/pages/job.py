"""A job's progress. The job belongs to the server, so the page may be reloaded or closed."""

import json
from datetime import datetime
from pathlib import Path

from nicegui import ui

from gpstudio.locales import catalogue
from gpstudio.web.commands import COMMANDS, as_list
from gpstudio.web.job_messages import ProgressUpdate
from gpstudio.web.jobs import Job
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import alert, box, bullet_list, button, label, link

_POLL_SECONDS = 0.15


async def show(context: PageContext, key: str) -> None:
    if (job := context.jobs.get(key)) is None:
        context.not_found("job")
        return
    context.command = COMMANDS[job.request.kind]
    shown: object = None

    def poll() -> None:
        nonlocal shown
        if job.state == "running":
            minutes, seconds = divmod((datetime.now() - job.started).seconds, 60)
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
                title, details = describe(context, job)
                label(title, tag="h1")
                label(details, "note")
            clock = label(classes="clock")
            cancel = button(context.text("job.cancel"), stop, "close")
        body = box("stack")
        leave = label(context.text("job.leave"), "note")
    timer = ui.timer(_POLL_SECONDS, poll)


def describe(context: PageContext, job: Job) -> tuple[str, str]:
    """A title, and the details that tell two jobs on one file apart."""
    request, language = job.request, context.language
    changed = request.options.model_dump(exclude_defaults=True)
    title, command = context.text(f"job.{request.kind}"), COMMANDS[request.kind]
    if targets := changed.pop("target", None):
        title = context.text("job.of", job=title, targets=targets)
    details = [
        source.name for source in (request.file, request.model and request.model.folder) if source
    ]
    details.append(context.text("job.started", time=job.started))
    words = catalogue(language, "options")
    for name in filter(changed.__contains__, command.fields):
        parts = [part.name if isinstance(part, Path) else part for part in as_list(changed[name])]
        if name not in command.column_fields:
            parts = [words.get(f"choice.{part}", part) for part in parts]
        field, value = command.text(language, f"label.{name}"), parts[:5] + ["…"] * (len(parts) > 5)
        details.append(context.text("job.setting", label=field, value=value))
    return title, " · ".join(details)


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
