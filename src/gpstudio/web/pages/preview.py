"""The first rows of a table, the reader's notes, and a menu on each column."""

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import run, ui

from gpstudio.locales import text
from gpstudio.report.build_page_data import first_rows
from gpstudio.tables import Column, Table
from gpstudio.web.checks import Check
from gpstudio.web.commands import COMMANDS, Values, as_list
from gpstudio.web.page_context import PageContext
from gpstudio.web.pages.questions import Questions
from gpstudio.web.widgets import box, label, table_body

_DIGITS = 10
_LEVELS = 5  # a column with more values is seldom one of fidelity levels
_ICONS = {"number": "tag", "date": "event", "category": "label"}


class Preview:
    def __init__(self, context: PageContext, values: Values, choose: Callable[..., None]) -> None:
        self._context, self._values, self._choose = context, values, choose
        self._heads: dict[str, tuple[Column, ui.element, ui.element]] = {}
        self._check, self._questions = Check(), Questions(context, values, choose)
        with box("stack") as self._place:
            ui.spinner(size="2em")

    def wait(self) -> None:
        self._place.classes("stale")

    async def show(self, check: Check) -> None:
        table, known = check.table, self._check.table
        self._check = check
        if table is None or table is not known:
            columns = await run.io_bound(lambda: table.columns if table else ())
            self._heads = {}
            with self._place.clear():
                if table is not None:
                    self._questions.show(table)
                    self._table(table, columns or ())
                elif check.error is not None:
                    self._questions.buttons(check.error)
        self._place.classes(remove="stale")
        for name, (column, head, menu) in self._heads.items():
            unused = (inputs := check.outlook.inputs) is not None and name not in inputs
            head.classes(
                "target" if name in self._listed("target") else "unused" if unused else "",
                remove="target unused",
            )
            with menu.clear():
                self._menu(column, unused)

    def _table(self, table: Table, columns: Sequence[Column]) -> None:
        context, shown = self._context, first_rows(table.with_limits(), _DIGITS)
        aligns = ["right" if column.kind == "number" else "left" for column in columns]
        with box("card preview"):
            with box("scroll").props("tabindex=0"), box(tag="table"):
                with box(tag="thead"), box(tag="tr"):
                    for column, title, align in zip(columns, shown.headers, aligns, strict=False):
                        self._head(column, title, align, column.name in table.problems)
                table_body(shown, aligns)
            size = {"rows": len(shown.rows), "columns": len(shown.headers)}
            part = "whole" if (*size.values(),) == table.frame.shape else "corner"
            hint = "" if "model" in self._values else context.text("table.click")
            label(context.text(f"table.{part}", **size) + hint, "note")
        if table.notes:
            with box("card notes"):
                label(context.text("table.notes"), tag="h2")
                with box("sentences", "ul"):
                    for note in table.notes:
                        with label(context.render(note), tag="li"):
                            self._questions.buttons(note)

    def _head(self, column: Column, title: str, align: str, unsafe: bool) -> None:
        kind = text(self._context.language, f"tables.kind.{column.kind}")
        with box(align, "th") as head, box(tag="button").props("type=button"):
            label(title, "title")
            with box("note") as note:
                ui.icon("warning" if unsafe else _ICONS[column.kind])
                label(kind, tag="span")
                if column.blanks:
                    label(self._context.text("table.blanks", count=column.blanks), tag="span")
            if "model" not in self._values:  # a fitted model has settled every column's role
                ui.icon("arrow_drop_down").move(note)
                self._heads[column.name] = column, head, ui.menu().props("auto-close")

    def _listed(self, field: str) -> list[str]:
        return as_list(self._values.get(field))

    def _menu(self, column: Column, unused: bool) -> None:
        name, table = column.name, self._check.table

        def item(action: str, **values: object) -> None:
            ui.menu_item(
                self._context.text(f"table.menu.{action}"), partial(self._choose, **values)
            )

        def without(field: str) -> list[str]:
            return [each for each in self._listed(field) if each != name]

        fields = COMMANDS[self._values["mode"]].fields
        if name == self._values.get("fidelity"):
            item("not-fidelity", fidelity=None, fidelity_level=None)
        elif name in self._listed("related"):
            item("not-related", related=without("related"))
        elif name not in self._listed("target"):
            item("target", target=[name], goal=self._listed("goal")[:1])
            if name in self._listed("exclude"):
                item("not-exclude", exclude=without("exclude"))
            elif unused:
                item("include", features=[*without("features"), name])
            else:
                item("exclude", exclude=[*without("exclude"), name])
            if "related" in fields and column.kind == "number":
                item("related", related=[*without("related"), name])
            if "fidelity" in fields and 1 < column.distinct <= _LEVELS:
                item("fidelity", fidelity=name, fidelity_level=None)
        if name in self._listed("categorical"):
            item("not-categorical", categorical=without("categorical"))
        elif column.kind != "category" or (table and name in table.problems):
            item("categorical", categorical=[*without("categorical"), name])
