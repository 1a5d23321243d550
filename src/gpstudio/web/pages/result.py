"""A result folder: its verdict, figures, tables and downloads, and the uses of its model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from nicegui import run, ui

from gpstudio.errors import GPStudioError
from gpstudio.locales import text
from gpstudio.options import LAYOUT_FIELDS
from gpstudio.report.page_data import PageData, Verdict
from gpstudio.web.commands import COMMANDS, ROLE_FIELDS
from gpstudio.web.dropzone import dropzone
from gpstudio.web.job_messages import JobKind
from gpstudio.web.lazy_import import import_page
from gpstudio.web.page_context import PageContext
from gpstudio.web.store import Result
from gpstudio.web.widgets import alert, box, button, label, link, text_table

_LEADING_FIGURES = (
    *("prediction_interval.png", "pred_vs_true.png", "confusion_matrix.png"),
    *("feature_relevance_topN.png", "roc_curve.png", "target_correlations.png"),
)


# The command whose settings a result reopens, and its tabs.
_READING = ("summary", "figures", "tables")
_KINDS: dict[str, tuple[JobKind, tuple[str, ...]]] = {
    "study": ("study", (*_READING, "what-if", "predict", "evaluate", "render")),
    "targets": ("study", (*_READING, "render")),
    "evaluation": ("evaluation", _READING),
    "suggestions": ("suggestions", ()),
    "predictions": ("predictions", ()),
}


async def show(context: PageContext, key: str) -> None:
    result = await run.io_bound(context.store.result, key)
    if result is None or (data := result.page_data(context.language)) is None:
        context.not_found("result")
        return
    ui.page_title(f"{data.title} · gpstudio")
    page = _Page(context, result, data)
    page.heading()
    if page.tab_names:
        await ui.context.client.connected(timeout=60)
        await page.tabs()
    elif data.kind == "suggestions":
        last = [text(context.language, f"experiments.about.{key}") for key in ("space", "notes")]
        details = [each for each in data.verdicts if each.topic in last]
        page.verdicts([each for each in data.verdicts if each not in details])
        page.next_round()
        await page.tables()
        await page.figures()
        page.verdicts(details)
    else:
        await page.tables()
        page.verdicts(data.verdicts)


class _Page:
    def __init__(self, context: PageContext, result: Result, data: PageData) -> None:
        self.context, self.result, self.data = context, result, data
        self.mode, self.tab_names = _KINDS[data.kind]
        context.command = COMMANDS[self.mode]

    def address(self, name: str) -> str:
        return f"/files/{self.result.key}/{quote(name, safe='')}"

    def heading(self) -> None:
        say, files = self.context.text, self.result.files()
        with box("heading"):
            with box("name"):
                label(self.data.title, tag="h1")
                label(f"{self.data.source} · {self.result.created:%Y-%m-%d %H:%M}", "note")
                if self.data.written_in not in (None, self.context.language):
                    advice = "render" if "render" in self.tab_names else "rerun"
                    label(say("result.other-language") + say(f"result.to-{advice}"), "note")
            with box("actions"):
                main = "workbook" if self.data.workbook.endswith(".xlsx") else "csv"
                for words, name, look, icon in [
                    (main, self.data.workbook, "button main", "download"),
                    ("word", "report.docx", "button", "download"),
                ]:
                    if name in files:
                        link(say(f"result.{words}"), self.address(name), look, icon).props(
                            "download"
                        )
                archive = f"/zip/{self.result.key}"
                link(say("result.zip"), archive, "button", "folder_zip").props("download")
                if "report.html" in files:
                    report = self.address("report.html")
                    link(say("result.report"), report, "button", "article").props("target=_blank")
                if not self.tab_names:
                    self.actions()

    def actions(self) -> None:
        """What can be done next, and links to the studies that this result rests on."""
        context, record = self.context, self.result.record()
        self.again("again", self.mode, "tune")
        if self.data.kind == "study" and self.data.target_range is not None:
            self.again("suggest", "suggestions", "science")
        model = record.get("options", {}).get("model")
        for key in filter(None, [model, *record.get("members", ())]):
            if (study := context.store.result(key)) and (data := study.page_data(context.language)):
                title = context.text("result.open-model") if key == model else data.title
                link(title, context.url(f"/result/{key}"), "button", "insights")

    def again(self, words: str, mode: JobKind, icon: str) -> None:
        """Open the table that the result was made from, with the same settings."""
        table, options = self.result.source()
        if mode == "suggestions" and self.data.kind == "study":
            # Or a row's weight would be a setting to choose.
            aside = {options.pop(role, None) for role in ROLE_FIELDS}
            aside -= {None, *options.get("features", ())}
            aside |= {*options.pop("related", ())}
            options["exclude"] = sorted({*options.get("exclude", ()), *aside})

        async def reopen() -> None:
            assert table is not None
            store = self.context.store
            kept = await run.io_bound(store.save_upload, table.name, table.read_bytes())
            self.context.open_table(kept, **options, mode=mode)

        title = self.context.text(f"result.{words}")
        if table is not None:
            button(title, reopen, icon)
        elif options and mode == "suggestions" and self.data.kind == mode:
            button(title, partial(self.context.open, "/design", options), icon)

    def next_round(self) -> None:
        """The workbook that was filled in has a layout of its own, and the rest carries over."""
        options = {n: v for n, v in self.result.source()[1].items() if n not in LAYOUT_FIELDS}
        options.pop("resume", None)
        reopen = partial(self.context.open_table, previous=options | {"mode": "suggestions"})
        dropzone(self.context, self.context.text("drop.next-round"), reopen, small=True)

    async def tabs(self) -> None:
        """Each is built when first opened, as the what-if panel must load the model."""
        builders: dict[str, Callable[[], Awaitable[None]]] = {
            "summary": self.summary,
            "figures": self.figures,
            "tables": self.tables,
            "what-if": self.what_if,
            "predict": partial(self.new_rows, "predictions"),
            "evaluate": partial(self.new_rows, "evaluation"),
            "render": self.render,
        }
        builders = {name: builders[name] for name in self.tab_names}

        async def switch() -> None:
            name = str(tabs.value)
            if name != self.context.state.get("tab", "summary"):
                self.context.state["tab"] = name
                self.context.save_state()
            for each, panel in panels.items():
                panel.visible = each == name
            if build := builders.pop(name, None):
                with panels[name]:
                    await build()

        with ui.tabs(value=self.context.state.get("tab", "summary"), on_change=switch) as tabs:
            tabs.props("no-caps align=left active-color=primary").classes("underlined")
            for name in builders:
                ui.tab(name, self.context.text(f"result.tab.{name}"))
        panels = {name: box("stack").props("role=tabpanel") for name in builders}
        await switch()

    async def summary(self) -> None:
        with box("split"):
            with box("stack"):
                with box("scores"):
                    for name, value in self.data.scores:
                        with box("card"):
                            label(self.context.text("result.score", metric=name), "note")
                            label(value, "figure")
                self.verdicts(self.data.verdicts)
                with box("actions"):
                    self.actions()
                label(self.context.text("result.kept", path=self.result.folder), "note")
            with box("stack"):
                drawn = [picture.file for picture in self.data.pictures]
                for name in [name for name in _LEADING_FIGURES if name in drawn][:2]:
                    self.figure(drawn.index(name))

    def verdicts(self, verdicts: Sequence[Verdict]) -> None:
        if verdicts:
            with box("card verdict", "dl"):
                for verdict in verdicts:
                    label(verdict.topic, tag="dt")
                    with box(tag="dd"):
                        for line in verdict.lines:
                            label(self.context.render(line), tag="p")

    async def figures(self) -> None:
        with box("gallery"):
            for place in range(len(self.data.pictures)):
                self.figure(place)

    def figure(self, place: int) -> None:
        picture = self.data.pictures[place]
        with box("card", "figure").style(f"--inches: {picture.inches}"):
            label(picture.caption, tag="figcaption")
            with link("", self.address(picture.file)).props("target=_blank"):
                box(tag="img").props.update(src=self.address(picture.file), alt=picture.caption)
            label(self.context.render(picture.note), "note")

    async def tables(self) -> None:
        for table in self.data.tables:
            text_table(replace(table, note=self.context.render(table.note)))

    async def what_if(self) -> None:
        waiting = ui.spinner(size="2em")
        panel = await import_page("what_if")
        try:
            await panel.show(self.context, self.result, self.data)
        except GPStudioError as error:
            alert().text = self.context.render(error.message)
        waiting.delete()

    async def new_rows(self, mode: JobKind) -> None:
        async def use(file: Path) -> None:
            await (await import_page("table")).use_model(self.context, mode, file, self.result)

        dropzone(self.context, self.context.text(f"drop.{mode}"), use)
        label(self.context.text(f"result.about.{mode}"), "note")

    async def render(self) -> None:
        waiting = ui.spinner(size="2em")
        templates = [name for name in self.result.files() if name.endswith("names_template.csv")]
        panel = await import_page("render")
        waiting.delete()
        await panel.show(self.context, self.result, [*map(self.address, templates)])
