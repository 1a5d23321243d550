"""The first rows of a table, the reader's notes, and a menu on each column."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from nicegui import run, ui

from gpstudio.locales import text
from gpstudio.report.build_page_data import first_rows
from gpstudio.tables import Column, Table
from gpstudio.tables.names import some
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import box, bullet_list, button, label, table_body

_DIGITS = 10
_MOST_NOTICES = 4
# Problems that a missing-value code can settle, and the slot that holds the code.
_BLANKABLE = {"tables.problem.code": "code", "tables.problem.stray": "value"}
_ICONS = {"number": "tag", "date": "event", "category": "label"}


class Preview:
    def __init__(
        self, context: PageContext, values: dict[str, Any], choose: Callable[[str, object], None]
    ) -> None:
        self._context, self._values, self._choose = context, values, choose
        self._heads: dict[str, tuple[Column, ui.element, ui.element]] = {}
        self._problems: Collection[str] = ()
        with box("stack") as self._place:
            ui.spinner(size="2em")

    def wait(self) -> None:
        self._place.classes("stale")

    async def show(self, table: Table | None) -> None:
        columns = await run.io_bound(lambda: table.columns if table else ())
        self._heads = {}
        self._place.clear().classes(remove="stale").set_visibility(table is not None)
        if table is None:
            return
        self._problems = table.problems
        context, shown = self._context, first_rows(table.frame, _DIGITS)
        with self._place:
            self._warn(table)
            with box("card preview"):
                with box("scroll").props("tabindex=0"), box(tag="table"):
                    with box(tag="thead"), box(tag="tr"):
                        for column, title, align in zip(
                            columns, shown.headers, shown.aligns, strict=False
                        ):
                            self._head(column, title, align)
                    table_body(shown, shown.aligns)
                size = {"rows": len(shown.rows), "columns": len(shown.headers)}
                part = "whole" if (*size.values(),) == table.frame.shape else "corner"
                label(context.text(f"table.{part}", **size), "note")
            if table.notes:
                with box("card notes"):
                    label(context.text("table.notes"), tag="h2")
                    bullet_list(map(context.render, table.notes))

    def mark(self, inputs: Collection[str] | None) -> None:
        """Show each column's part. `inputs` is None while they are not settled."""
        for name, (column, head, menu) in self._heads.items():
            unused = inputs is not None and name not in inputs
            part = "target" if name == self._values.get("target") else "unused" if unused else ""
            head.classes(part, remove="target unused")
            with menu.clear():
                self._menu(column)

    def _warn(self, table: Table) -> None:
        """One notice for each fault, however many columns share it, with its usual remedy."""
        alike: dict[tuple[str, str], list[str]] = {}
        for name, problem in table.problems.items():
            mark = problem.values.get(_BLANKABLE.get(problem.key, ""), "")
            alike.setdefault((problem.key, str(mark)), []).append(name)
        context, codes = self._context, self._values.get("missing") or ()
        for (_, mark), (first, *others) in [*alike.items()][:_MOST_NOTICES]:
            with box("notice beyond stack"):
                label(context.render(table.problems[first]))
                if others:
                    label(context.text("table.likewise", columns=some(others)))
                if mark:
                    blank = partial(self._choose, "missing", "\n".join([*codes, mark]))
                    button(context.text("table.as-blank", value=mark), blank)

    def _head(self, column: Column, title: str, align: str) -> None:
        kind = text(self._context.language, f"tables.kind.{column.kind}")
        with box(align, "th") as head, box(tag="button").props("type=button"):
            label(title, "title")
            with box("note"):
                ui.icon("warning" if column.name in self._problems else _ICONS[column.kind])
                label(kind, tag="span")
                if column.blanks:
                    label(self._context.text("table.blanks", count=column.blanks), tag="span")
                ui.icon("arrow_drop_down")
            self._heads[column.name] = column, head, ui.menu().props("auto-close")

    def _menu(self, column: Column) -> None:
        name, say = column.name, self._context.text
        ui.menu_item(say("table.menu.target"), partial(self._choose, "target", name))
        for field in ("exclude", "categorical"):
            listed = [*(self._values.get(field) or ())]
            if name in listed:
                rest = [each for each in listed if each != name]
                ui.menu_item(say(f"table.menu.not-{field}"), partial(self._choose, field, rest))
            elif field == "exclude" or column.kind != "category" or name in self._problems:
                more = [*listed, name]
                ui.menu_item(say(f"table.menu.{field}"), partial(self._choose, field, more))
