"""The table as it was read, beside the settings of what to do with it."""

from pathlib import Path
from typing import Any

from nicegui import background_tasks, run, ui
from nicegui.elements.mixins.text_element import TextElement

from gpstudio.api.files import read_data
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.problem import read_problem
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import LAYOUT_FIELDS, InspectOptions, ReadOptions, StudyOptions
from gpstudio.study.dataset import choose_columns
from gpstudio.tables import Table
from gpstudio.tables.names import some
from gpstudio.web.form import COLUMN_FIELDS, Form
from gpstudio.web.job_messages import JobKind, JobRequest
from gpstudio.web.page_context import PageContext
from gpstudio.web.pages.preview import Preview
from gpstudio.web.widgets import FIELD, alert, box, bullet_list, button, label, link

_MODES: dict[JobKind, tuple[type[ReadOptions], str, tuple[str, ...]]] = {
    "study": (StudyOptions, "cli.run", ("target",)),
    "suggestions": (SuggestOptions, "experiments.command", ("target", "goal", "batch")),
}
_READING = tuple(ReadOptions.model_fields)
_LISTED_INPUTS = 20


async def show(context: PageContext, key: str) -> None:
    if (file := context.store.upload(key)) is None:
        context.not_found("table")
        return
    ui.page_title(f"{file.name} · gpstudio")
    with box("heading"):
        with box("name"):
            label(file.name, tag="h1")
            size = label(context.text("table.reading"), "note")
        link(context.text("table.another"), context.url(""), "button", "upload_file")
    await ui.context.client.connected(timeout=60)
    page = _Page(context, file, context.tab_storage(key), size)
    await page.update()


class _Page:
    def __init__(
        self, context: PageContext, file: Path, values: dict[str, Any], size: TextElement
    ) -> None:
        self.context, self.file, self.values, self.size = context, file, values, size
        self.table: Table | None = None
        self.unread = True
        self.form: Form[ReadOptions] | None = None
        self.reading = Form(context, InspectOptions, "cli.inspect", values, self.changed)
        with box("split bench"):
            with box("stack"):
                self.sheets = box()
                self.unreadable = alert()
                self.preview = Preview(context, values, self.choose)
                with box("card folds"):
                    self.fold = ui.expansion(context.text("table.how")).classes("fold")
                    with self.fold:
                        self.reading.fields(name for name in _READING if name != "sheet")
            self.side = box("card stack side")

    @property
    def mode(self) -> JobKind:
        mode: JobKind = self.values.get("mode", "study")
        return mode

    def choose(self, name: str, value: object) -> None:
        if form := self.reading if name in _READING else self.form:
            form.set(name, value)

    def changed(self, name: str) -> None:
        if name in LAYOUT_FIELDS:  # the columns may be others now
            self.values.pop("categorical", None)
            self.choose("categorical", [])
        self.unread |= name in (*_READING, "categorical")
        # One update at a time. Changes made meanwhile are taken up together.
        background_tasks.create_lazy(self.update(), name=f"{self.side.client.id}/table")

    async def update(self) -> None:
        if self.unread:
            self.unread = False
            await self.read()
        if self.table is not None and self.form is not None:
            await self.check(self.table, self.form)

    async def read(self) -> None:
        self.preview.wait()
        try:
            options = self.reading.options()
            table = await run.io_bound(
                read_data, self.file, options, categorical=options.categorical
            )
        except GPStudioError as error:
            self.table, self.size.text, self.fold.value = None, "", True
            self.unreadable.text = self.context.render(error.message)
        else:
            self.table, self.unreadable.text = table, ""
            rows, columns = table.frame.shape
            self.size.text = self.context.text("table.size", rows=rows, columns=columns)
            self.fold.value |= bool(table.problems)
            self.offer_sheets(table)
            if self.form is None or list(self.form.columns) != list(table.frame.columns):
                self.build_form(list(table.frame.columns))
        self.side.visible = self.table is not None
        await self.preview.show(self.table)

    def offer_sheets(self, table: Table) -> None:
        def chosen(sheet: str) -> None:
            self.values["sheet"] = sheet
            self.changed("sheet")

        self.sheets.visible = len(table.sheets) > 1
        if self.sheets.visible:
            self.values["sheet"] = table.sheet  # the job must read the sheet that is shown
            with self.sheets.clear():
                select = ui.select(
                    [*table.sheets], label=self.context.label("sheet"), value=table.sheet
                )
                select.props(FIELD).classes("sheet").on_value_change(lambda e: chosen(e.value))

    def build_form(self, columns: list[str]) -> None:
        for name in self.values.keys() & COLUMN_FIELDS:
            value = self.values[name]
            if isinstance(value, list):
                self.values[name] = [each for each in value if each in columns]
            elif value not in columns:
                del self.values[name]
        model, words, first = _MODES[self.mode]
        self.form = form = Form(self.context, model, words, self.values, self.changed, columns)

        def switch(mode: JobKind) -> None:
            self.values["mode"] = mode
            self.build_form(columns)
            self.changed("mode")

        with self.side.clear():
            modes = {mode: self.context.text(f"table.mode.{mode}") for mode in _MODES}
            toggle = ui.toggle(modes, value=self.mode, on_change=lambda event: switch(event.value))
            toggle.props("spread no-caps unelevated")
            label(self.context.text(f"table.about.{self.mode}"), "note")
            form.fields(first)
            self.go = button(
                self.context.text(f"table.go.{self.mode}"), self.start, "play_arrow", True
            )
            # Below the button, so that it never moves under the pointer.
            self.fault = alert()
            self.inputs = box("inputs")
            with box("folds"):
                label(self.context.text("table.more"), tag="h2")
                form.stages(without=[*first, *_READING])

    async def check(self, table: Table, form: Form[ReadOptions]) -> None:
        """Say at once which inputs the job would use, or why it would be refused."""
        notes: list[Message] = []
        inputs, fault = None, ""
        try:
            if self.values.get("target") and (self.mode == "study" or self.values.get("goal")):
                inputs, notes = await run.io_bound(_inputs, table, form.options())
        except GPStudioError as error:
            fault = self.context.render(error.message)
        self.fault.text = fault
        with self.inputs.clear():
            bullet_list(map(self.context.render, notes))
        self.preview.mark(inputs)

    def start(self) -> None:
        assert self.form is not None
        try:
            self.context.start(JobRequest(self.mode, self.file, self.form.options()))
        except GPStudioError as error:
            self.fault.text = self.context.render(error.message)
        else:
            self.go.disable()  # a double click starts one job


def _inputs(table: Table, options: ReadOptions) -> tuple[tuple[str, ...], list[Message]]:
    if isinstance(options, SuggestOptions):
        problem = read_problem(table, options, listed=options.candidates is not None)
        names, notes = problem.inputs, [*problem.notes]
        if options.candidates is None:
            notes.insert(
                0, message("experiments.note.space", rules=problem.space(table.frame).rules)
            )
    else:
        assert isinstance(options, StudyOptions)
        columns = choose_columns(table, options)
        names, notes = columns.features, [*columns.warnings, *(why for _, why in columns.left_out)]
    listed = message("web.table.inputs", count=len(names), columns=some(names, _LISTED_INPUTS))
    return names, [listed, *notes[:_LISTED_INPUTS]]
