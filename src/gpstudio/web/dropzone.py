"""A file upload area."""

from collections.abc import Callable
from functools import partial
from inspect import isawaitable
from pathlib import Path

from nicegui import run, ui
from nicegui.events import UploadEventArguments

from gpstudio.errors import GPStudioError
from gpstudio.web.guard import UPLOAD_BYTES, UPLOAD_MEGABYTES
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import alert, box, label


def dropzone(
    context: PageContext, title: str, use: Callable[[Path], object], small: bool = False
) -> None:
    """`use` is given the stored copy, and may refuse it with a GPStudioError."""

    async def received(event: UploadEventArguments) -> None:
        fault.text = ""
        try:
            content = await event.file.read()
            used = use(await run.io_bound(context.store.save_upload, event.file.name, content))
            if isawaitable(used):
                await used
        except GPStudioError as error:
            fault.text = context.render(error.message)
        ready()

    def ready() -> None:
        upload.reset()
        zone.classes(remove="stale")

    def refuse(key: str) -> None:
        fault.text = context.text(f"drop.{key}", limit=UPLOAD_MEGABYTES)
        ready()

    with box("drop small" if small else "drop") as zone:
        with box("face"):
            ui.icon("upload_file")
            label(title, "title")
            if not small:
                label(context.text("drop.formats", limit=UPLOAD_MEGABYTES), "note")
        upload = ui.upload(
            auto_upload=True,
            max_file_size=UPLOAD_BYTES,
            on_begin_upload=lambda: zone.classes("stale"),
            on_upload=received,
            on_rejected=lambda: refuse("too-large"),
        )
        upload.on("failed", lambda: refuse("failed"), args=[])
        for fault_kind in ("folder", "several"):  # raised by drops.js
            zone.on(fault_kind, partial(refuse, fault_kind), args=[])
        # The whole area is the button that opens the file chooser.
        with upload.add_slot("header"):
            chooser = box("chooser", "button").props("type=button")
            chooser.props["aria-label"] = title
            chooser.on("click", js_handler=f"() => runMethod({upload.id}, 'pickFiles', [])")
            box(tag="q-uploader-add-trigger")
    fault = alert()
