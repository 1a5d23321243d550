"""A form generated from an options model. It collects text, which pydantic validates."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement
from nicegui.elements.mixins.value_element import ValueElement

from gpstudio.locales import catalogue
from gpstudio.options import choices, is_list, is_switch
from gpstudio.tables import Table
from gpstudio.tables.cells import as_text
from gpstudio.web.advice import reword
from gpstudio.web.commands import COMMANDS, Command, Values, as_list
from gpstudio.web.dropzone import dropzone
from gpstudio.web.page_context import PageContext
from gpstudio.web.targets import target_rows
from gpstudio.web.widgets import alert, box, label, select, typed

_MOST_LEVELS = 100


class Form:
    """`values` is the only record of what was entered. The controls are drawn from it."""

    def __init__(
        self,
        context: PageContext,
        command: Command,
        values: Values,
        on_change: Callable[[str], object],
    ) -> None:
        self._context, self._command, self._values = context, command, values
        self._on_change = on_change
        self._columns: Sequence[str] = ()
        self._levels: Sequence[str] = ()
        self._places: dict[str, ui.element] = {}
        self._alerts: dict[str, TextElement] = {}

    def stages(self, without: Iterable[str]) -> None:
        """Every other field, folded away stage by stage."""
        asked = {*self._command.fields}.difference(without)
        for stage, names in self._command.options.stages().items():
            if asked.intersection(names):
                with ui.expansion(self._text(f"stage.{stage}")).classes("fold"):
                    self.fields(name for name in names if name in asked)

    def fields(self, names: Iterable[str]) -> None:
        with box("fields"):
            for name in names:
                if name == "goal":  # each target has its own, beside it
                    self._alerts[name] = self._alerts["target"]
                    continue
                with box("field").props(f"data-field={name}"):
                    self._places[name] = box("control")
                    self._alerts[name] = alert()
                    own = name == "target" and self._command is COMMANDS["study"]
                    label(self._text("help.study-target" if own else f"help.{name}"), "note")
                self.redraw(name)

    def offer(self, table: Table) -> None:
        """Let the controls choose among this table's columns, and its fidelity levels."""
        if (columns := list(table.frame.columns)) != self._columns:
            self._columns = columns
            self.redraw(*self._command.column_fields)
        fidelity = self._values.get("fidelity")
        found = table.frame[fidelity].dropna().unique() if fidelity in columns else ()
        if (levels := [*map(as_text, found[:_MOST_LEVELS])]) != self._levels:
            self._levels = levels
            self.redraw("fidelity_level")

    def redraw(self, *names: str) -> None:
        for name in self._places.keys() & names:
            with self._places[name].clear():
                self._control(name)

    def alert(self, name: str | None) -> TextElement | None:
        """The place for an error beside a field."""
        return self._alerts.get(name or "")

    def _text(self, entry: str) -> str:
        language = self._context.language
        return reword(self._command.text(language, entry), language, self._command)

    def _control(self, name: str) -> None:
        spec, title = self._command.options.model_fields[name], self._text(f"label.{name}")
        kind, default = spec.annotation, None if spec.is_required() else spec.default
        value, several = self._values.get(name, default), is_list(kind)
        if name == "target" and several:
            target_rows(self._context, self._command, self._values, self._columns, self._on_change)
        elif Path in get_args(kind):
            self._file(name, title)
        elif kind is bool:
            self._bind(name, ui.switch(title, value=value).props("dense"))
        elif name in self._command.column_fields:
            absent = [column for column in as_list(value) if column not in self._columns]
            control = select({c: c for c in self._columns}, title, value, several, optional=True)
            self._bind(name, control, lambda picked: [*picked, *absent] if several else picked)
        elif name == "fidelity_level":
            levels = {each: each for each in (*self._levels, *as_list(value))}
            # A campaign may not have run the level that matters yet.
            self._bind(name, select(levels, title, value, optional=True, open_ended=True))
        elif offered := self._choices(kind):
            self._bind(name, select(offered, title, value, several, optional=default is None))
        elif several:
            lines = ui.textarea(title, value="\n".join(map(str, as_list(value)))).props(
                "autogrow stack-label"
            )
            lines.props["placeholder"] = self._context.text("form.lines")
            self._bind(name, typed(lines), _lines)
        else:
            self._bind(name, typed(ui.input(title, value="" if value is None else str(value))))

    def _choices(self, kind: Any) -> dict[Any, str]:
        words = catalogue(self._context.language, "options")
        listed = [True, False] if is_switch(kind) else choices(kind)
        return {each: words.get(f"choice.{each}", str(each).upper()) for each in listed}

    def _file(self, name: str, title: str) -> None:
        def use(path: Path | None) -> None:
            self._store(name, path and str(path))
            with chosen.clear():
                chip()

        def chip() -> None:
            if path := self._values.get(name):
                shown = ui.chip(Path(path).name, icon="description", removable=True)
                shown.props("outline").on_value_change(lambda: use(None))

        dropzone(self._context, title, use, small=True)
        with box() as chosen:
            chip()

    def _bind(
        self, name: str, control: ValueElement[Any], read: Callable[[Any], object] = lambda v: v
    ) -> None:
        control.on_value_change(lambda event: self._store(name, read(event.value)))

    def _store(self, name: str, value: object) -> None:
        self._values[name] = value
        self._on_change(name)


def _lines(text: str) -> list[str]:
    """Without the quotes around a whole line, which messages show for the command line's sake."""
    lines = (line.strip() for line in text.splitlines())
    return [re.sub(r'^"([^"]+)"$', r"\1", line) for line in lines if line]
