"""The table as the job will read it, beside the settings of that job."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nicegui import run, ui
from nicegui.elements.mixins.text_element import TextElement

from gpstudio.errors import GPStudioError
from gpstudio.options import ReadOptions
from gpstudio.tables import sheet_names
from gpstudio.web.advice import named_fields
from gpstudio.web.campaigns import resume
from gpstudio.web.checks import Check, Checker
from gpstudio.web.commands import COMMANDS, Values
from gpstudio.web.dropzone import dropzone
from gpstudio.web.job_messages import JobKind, JobRequest
from gpstudio.web.page_context import PageContext
from gpstudio.web.pages.preview import Preview
from gpstudio.web.pages.settings import SettingsPanel
from gpstudio.web.store import Result
from gpstudio.web.widgets import alert, box, label, link, select

_READING = [name for name in ReadOptions.model_fields if name != "sheet"]
_OF_THE_TABLE = (
    *ReadOptions.model_fields,
    *("target", "goal", "features", "exclude", "categorical", "fidelity", "fidelity_level"),
)


async def show(context: PageContext, key: str) -> None:
    file, model = context.store.upload(key), context.store.result(context.state.get("model", ""))
    if file is None or (model is None and "model" in context.state):
        context.not_found("table" if file is None else "result")
        return
    ui.page_title(f"{file.name} · gpstudio")
    with box("heading"):
        with box("name"):
            label(file.name, tag="h1")
            size = label(context.text("table.reading"), "note")
        if model and (data := model.page_data(context.language)):
            address = context.url(f"/result/{model.key}")
            link(context.text("result.model", title=data.title), address, "button", "insights")
        else:
            link(context.text("table.another"), context.url(""), "button", "upload_file")
    await ui.context.client.connected(timeout=60)
    context.state = await run.io_bound(resume, file, context.state, context.store) or {}
    if later := context.state.get("later"):
        with box("notice beyond stack"):
            label(context.text("table.later-round", **later))
            link(
                context.text("table.open-round", **later),
                context.url(f"/result/{later['key']}"),
                "button",
            )
    sheets = await run.io_bound(_sheets, file)
    checker = Checker(file, model, context.language)
    await _Page(context, checker, sheets or (), size).panel.update()


async def use_model(context: PageContext, mode: JobKind, file: Path, model: Result) -> None:
    """Predict a new file at once, unless the user must choose its sheet or say how to read it."""
    values = {"mode": mode, "model": model.key}
    checker = Checker(file, model, context.language)
    check = await run.io_bound(checker.check, mode, values) if mode == "predictions" else None
    if check and check.options and check.table and len(check.table.sheets) < 2:
        back = context.address(f"/table/{file.parent.name}", values)
        context.start(JobRequest(mode, file, check.options, model), back)
    else:
        context.open_table(file, **values)


def _sheets(file: Path) -> tuple[str, ...]:
    with suppress(GPStudioError):  # reading the table reports it
        return sheet_names(file)
    return ()


class _Page:
    def __init__(
        self, context: PageContext, checker: Checker, sheets: tuple[str, ...], size: TextElement
    ) -> None:
        self.context, self.values, self.size = context, context.state, size
        self.values.setdefault("mode", "study")
        self.modes: list[JobKind] = (
            [self.values["mode"]] if checker.model else ["study", "suggestions"]
        )
        with box("split bench"):
            with box("stack"):
                names = {name: name for name in sheets}
                title = COMMANDS["study"].text(context.language, "label.sheet")
                self.sheet = select(names, title, self.values.get("sheet")).classes("sheet")
                self.sheet.on_value_change(self.switch_sheet).set_visibility(len(sheets) > 1)
                self.unreadable = alert()
                self.preview = Preview(context, self.values, self.choose)
                with box("card folds"):
                    self.fold = ui.expansion(context.text("table.how")).classes("fold")
                with box("stack") as self.another:
                    dropzone(context, context.text("drop.another"), self.open_another, small=True)
                self.another.visible = False
            self.side = box("card stack side")
        self.panel = SettingsPanel(context, checker, self.values, self.show, self.preview.wait)
        self.draw()

    def draw(self) -> None:
        mode, say = self.values["mode"], self.context.text
        self.context.command = COMMANDS[mode]
        with self.side.clear():
            if len(self.modes) > 1:
                modes = {each: say(f"table.mode.{each}") for each in self.modes}
                toggle = ui.toggle(modes, value=mode, on_change=lambda e: self.switch_mode(e.value))
                toggle.props("spread no-caps unelevated")
            self.panel.draw(mode)
        with self.fold.clear():
            self.panel.form.fields(_READING)

    def open_another(self, file: Path) -> None:
        kept = {name: self.values[name] for name in ("mode", "model") if "model" in self.values}
        self.context.open_table(file, **kept)

    def choose(self, **values: object) -> None:
        """As if the user had entered these in the form."""
        self.values.update(values)
        self.panel.form.redraw(*values)
        for name in values:
            self.panel.changed(name)

    def switch_mode(self, mode: JobKind) -> None:
        own = {name for each in self.modes for name in COMMANDS[each].fields} - {*_OF_THE_TABLE}
        _swap(self.values, "mode", mode, own, carried=())
        self.draw()
        self.panel.changed("mode")

    def switch_sheet(self) -> None:
        if self.sheet.value != self.values.get("sheet"):
            shared = [n for n in COMMANDS[self.values["mode"]].column_fields if n in _OF_THE_TABLE]
            own = ["header_row", "goal", *shared]
            _swap(self.values, "sheet", self.sheet.value, own, carried=own[1:])
            self.panel.form.redraw(*own)
            self.panel.changed("sheet")

    async def show(self, check: Check) -> None:
        table, context = check.table, self.context
        self.side.visible, self.another.visible = table is not None, table is None
        self.size.text = self.unreadable.text = ""
        if table is not None:
            rows, columns = table.frame.shape
            self.size.text = context.text("table.size", rows=rows, columns=columns)
            if self.sheet.visible:  # the job must read the sheet that is shown
                self.sheet.value = self.values["sheet"] = table.sheet
                context.save_state()
        elif check.error is not None:
            if check.at_fault not in _READING:
                self.unreadable.text = context.render(check.error)
            self.fold.value |= bool({*named_fields(check.error)} & {*_READING})
        await self.preview.show(check)


def _swap(values: Values, key: str, new: str, own: Iterable[str], carried: Iterable[str]) -> None:
    """Go to another sheet or mode, putting the `own` values of this one aside until it returns.

    One that is opened for the first time starts from the `carried` values.
    """
    shelf = values.setdefault("shelf", {})
    left = {name: values.pop(name) for name in own if name in values}
    shelf[f"{key} {values.get(key)}"], values[key] = left, new
    first = {name: left[name] for name in carried if name in left}
    values.update(shelf.pop(f"{key} {new}", first))
