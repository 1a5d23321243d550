"""A command's form and its Run button. Every change is checked as the job would check it."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from functools import partial

from nicegui import background_tasks, run

from gpstudio.options import ReadOptions
from gpstudio.tables.names import some
from gpstudio.web.advice import reword
from gpstudio.web.checks import READING_FIELDS, Check, Checker
from gpstudio.web.commands import COMMANDS, Values
from gpstudio.web.form import Form
from gpstudio.web.job_messages import JobKind, JobRequest
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import alert, box, bullet_list, button, label, reveal

_MOST_NOTES = 24
_UNFILLED = ("options.required", "experiments.nothing-to-design")


class SettingsPanel:
    def __init__(
        self,
        context: PageContext,
        checker: Checker,
        values: Values,
        on_check: Callable[[Check], Awaitable[None]] | None = None,
        on_reread: Callable[[], object] = lambda: None,
    ) -> None:
        self._context, self._checker, self._values = context, checker, values
        self._on_check, self._on_reread, self._lock = on_check, on_reread, asyncio.Lock()
        self.check = Check()

    def draw(self, kind: JobKind) -> None:
        """Every field but those of the reader, which the caller adds to `form` by the table."""
        self._kind, command, say = kind, COMMANDS[kind], self._context.text
        self.form = Form(self._context, command, self._values, self.changed)
        label(say(f"table.about.{kind}"), "note")
        self.form.fields(command.main_fields)
        self._button = button(say(f"table.go.{kind}"), self._start, "play_arrow", main=True)
        self._error = self._general = alert()
        self._notes = box("inputs")
        elsewhere = [*command.main_fields, *ReadOptions.model_fields]
        if {*command.fields}.difference(elsewhere):
            with box("folds"):
                label(say("table.more"), tag="h2")
                self.form.stages(without=elsewhere)

    def changed(self, name: str) -> None:
        if name == "features":
            self._add_to_inputs()
        if name in READING_FIELDS:  # the table is about to be read again
            self._on_reread()
        self._context.save_state()
        # One check at a time. Changes made meanwhile are checked together.
        background_tasks.create_lazy(self.update(), name=f"{id(self)}/check")

    def _add_to_inputs(self) -> None:
        """To name a column that was left out adds it to the inputs, and does not replace them."""
        named, used = self._values.get("features") or [], self.check.outlook.inputs or ()
        automatic = self.check.options and not dict(self.check.options).get("features")
        if automatic and len(named) == 1 and named[0] not in used:
            self._values["features"] = [*used, *named]
            self.form.redraw("features")

    async def update(self, submitting: bool = False) -> None:
        async with self._lock:
            checked = None
            while checked != (self._kind, self._values):
                checked = self._kind, deepcopy(self._values)
                found = await run.io_bound(self._checker.check, *checked)
            if found is None or self._notes.is_deleted:  # the server or the page has closed
                return
            self.check = found
            if found.table is not None:
                self.form.offer(found.table)
            self._show(found, submitting)
            if self._on_check is not None:
                await self._on_check(found)

    def _show(self, check: Check, submitting: bool) -> None:
        context, before = self._context, (self._error, self._error.text)
        render = partial(reword, language=context.language, command=COMMANDS[self._kind])
        self._error.text = ""
        # A form that is not filled in yet is no error, until Run is pressed.
        if check.error and (submitting or check.error.key not in _UNFILLED):
            self._error = self.form.alert(check.at_fault) or self._general
            self._error.text = render(check.error)
            if submitting or (self._error, self._error.text) != before:
                reveal(self._error)
        with self._notes.clear():
            if check.absent:
                label(context.text("table.absent", columns=some(check.absent)), "notice beyond")
            for warning in check.outlook.warnings:
                label(render(warning), "notice beyond")
            bullet_list(map(render, check.outlook.notes[:_MOST_NOTES]))

    async def _start(self) -> None:
        if self._button.enabled:
            self._button.disable()  # a double click starts one job
            await self.update(submitting=True)
            if (options := self.check.options) is None:
                self._button.enable()
            else:
                checker = self._checker
                self._context.start(JobRequest(self._kind, checker.file, options, checker.model))
