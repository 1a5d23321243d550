"""A form generated from an options model. It collects text, which pydantic validates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement

from gpstudio.locales import catalogue
from gpstudio.options import Options, choices, is_list, is_switch
from gpstudio.web.dropzone import dropzone
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import FIELD, box, label

Model = TypeVar("Model", bound=Options)

SET_ASIDE = ("weight", "noise_std", "group", "split_column")  # a study's columns that are no inputs
COLUMN_FIELDS = ("target", "features", "exclude", "categorical", "integer", "time", *SET_ASIDE)
# The page decides the first two, and a cluster would take the data off this computer.
_NOT_ASKED = ("out", "lang", "scheduler")
_TYPING_MILLISECONDS = 400


@dataclass
class Form(Generic[Model]):
    context: PageContext
    model: type[Model]
    help_prefix: str  # the catalogue prefix of the command's own help
    values: dict[str, Any]  # may be shared with the forms of other models
    on_change: Callable[[str], object] = lambda name: None
    columns: Sequence[str] = ()
    _controls: dict[str, ValueElement[Any]] = field(default_factory=dict)

    def options(self) -> Model:
        """Raises GPStudioError. A field left empty takes its default."""
        fields = self.model.model_fields
        given = {
            name: value
            for name, value in self.values.items()
            if name in fields and name not in _NOT_ASKED and value not in (None, "", [])
        }
        return self.model.parse(
            given | ({"lang": self.context.language} if "lang" in fields else {})
        )

    def set(self, name: str, value: object) -> None:
        """As if the user had picked or typed it."""
        self._controls[name].value = value

    def stages(self, without: Iterable[str]) -> None:
        """Every other field, folded away stage by stage."""
        skipped = {*without, *_NOT_ASKED}
        for stage, names in self.model.stages().items():
            if asked := [name for name in names if name not in skipped]:
                with ui.expansion(
                    self.context.option_text(self.help_prefix, f"stage.{stage}")
                ).classes("fold"):
                    self.fields(asked)

    def fields(self, names: Iterable[str]) -> None:
        with box("fields"):
            for name in names:
                with box("field").props(f"data-field={name}"):
                    self._control(name)
                    label(
                        self.context.render(
                            self.context.option_text(self.help_prefix, f"help.{name}")
                        ),
                        "note",
                    )

    def _control(self, name: str) -> None:
        spec, title = self.model.model_fields[name], self.context.label(name)
        kind, default = spec.annotation, None if spec.is_required() else spec.default
        value, several = self.values.get(name, default), is_list(kind) and name != "target"
        if Path in get_args(kind):
            self._file(name, title)
        elif kind is bool:
            self._add(name, ui.switch(title, value=value).props("dense"))
        elif name in COLUMN_FIELDS:
            offered = {column: column for column in self.columns}
            self._select(name, offered, value, several, optional=name != "target")
        elif offered := self._choices(name, kind):
            self._select(name, offered, value, several, optional=default is None)
        elif several:
            lines = ui.textarea(title, value="\n".join(value or ())).props("autogrow")
            lines.props["placeholder"] = self.context.text("form.lines")
            self._add(name, _typed(lines), _lines)
        elif name == "goal":
            self._goal(title, value)
        else:
            self._add(name, _typed(ui.input(title, value="" if value is None else str(value))))

    def _choices(self, name: str, kind: Any) -> dict[Any, str]:
        words = catalogue(self.context.language, "options")
        listed = [True, False] if is_switch(kind) else choices(kind)
        return {each: words.get(f"choice.{each}", str(each)) for each in listed}

    def _select(
        self, name: str, offered: dict[Any, str], value: Any, several: bool, optional: bool
    ) -> None:
        select = ui.select(
            offered,
            label=self.context.label(name),
            value=list(value) if several else value if value in offered else None,
            multiple=several,
            clearable=optional and not several,
            with_input=len(offered) > 20,
        )
        self._add(name, select.props(FIELD + " options-dense" + " use-chips" * several))

    def _goal(self, title: str, value: object) -> None:
        """A select for the goal, with a field for a value to aim for."""
        goals = {goal: self.context.text(f"form.goal.{goal}") for goal in ("max", "min", "explore")}
        aimed = value is not None and value not in goals

        def changed() -> None:
            number.visible = select.value == "value"
            self._store("goal", number.value if number.visible else select.value)

        goals["value"] = self.context.text("form.goal.value")
        chosen = "value" if aimed else value
        select = ui.select(goals, label=title, value=chosen, on_change=changed).props(FIELD)
        number = _typed(ui.input(self.context.text("form.goal.number"), value=str(value) * aimed))
        number.on_value_change(changed).set_visibility(aimed)

    def _file(self, name: str, title: str) -> None:
        def use(path: Path | None) -> None:
            self._store(name, path and str(path))
            chosen.refresh()

        @ui.refreshable
        def chosen() -> None:
            if path := self.values.get(name):
                chip = ui.chip(Path(path).name, icon="description", removable=True)
                chip.props("outline").on_value_change(lambda: use(None))

        dropzone(self.context, title, use, small=True)
        chosen()

    def _add(
        self, name: str, control: ValueElement[Any], read: Callable[[Any], object] = lambda v: v
    ) -> None:
        self._controls[name] = control
        control.on_value_change(lambda event: self._store(name, read(event.value)))

    def _store(self, name: str, value: object) -> None:
        self.values[name] = value
        self.on_change(name)


def _typed(control: ui.input) -> ui.input:
    return control.props(f"{FIELD} debounce={_TYPING_MILLISECONDS} spellcheck=false")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
