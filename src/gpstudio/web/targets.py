"""The form's targets, one on each row, each with its goal if the command has goals."""

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from gpstudio.web.commands import Command, Values, target_goals
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import box, select, typed

_WORDS = ("max", "min", "explore")
_NUMBERS = {"value": ("number",), "range": ("low", "high")}  # the fields that such a goal needs


def target_rows(
    context: PageContext,
    command: Command,
    values: Values,
    columns: Sequence[str],
    on_change: Callable[[str], object],
) -> None:
    """Edit `values["target"]` and `values["goal"]`, which are lists of one length."""
    targets, goals = map(list, zip(*target_goals(values) or [(None, None)], strict=True))
    title = command.text(context.language, "label.target")

    def store(into: list[object], row: int, value: object) -> None:
        into[row] = value
        changed()

    def changed() -> None:
        values.update(target=[*targets], goal=[*goals])
        on_change("target")

    def resize(remove: int | None) -> None:
        for each in (targets, goals):
            each.append(None) if remove is None else each.pop(remove)
        changed()
        with place.clear():
            draw()

    def draw() -> None:
        for row, target in enumerate(targets):
            with box("target"):
                control = (
                    select({column: column for column in columns}, title, target)
                    if command.column_fields
                    else typed(ui.input(title, value=target or ""))
                )
                control.on_value_change(lambda event, row=row: store(targets, row, event.value))
                if len(targets) > 1:
                    remove = ui.button(icon="close", on_click=partial(resize, row))
                    remove.props("flat dense").props["aria-label"] = context.text("form.remove")
                if "goal" in command.fields:
                    _goal(context, command, goals[row], partial(store, goals, row))
        add = ui.button(context.text("form.add-target"), icon="add", on_click=lambda: resize(None))
        add.props("flat dense no-caps")

    with box("targets") as place:
        draw()


def _goal(
    context: PageContext, command: Command, goal: object, store: Callable[[object], None]
) -> None:
    """A select for the kind of goal, and fields for the value or the range to aim for."""
    ends = [] if goal is None or goal in _WORDS else str(goal).split(":")
    kind = {0: goal, 1: "value"}.get(len(ends), "range")
    numbers = dict(zip(_NUMBERS.get(str(kind), ()), ends, strict=False))

    def show() -> None:
        for name, field in fields.items():
            field.visible = name in _NUMBERS.get(chosen.value, ())

    def changed() -> None:
        show()
        entered = [fields[name].value.strip() for name in _NUMBERS.get(chosen.value, ())]
        store(":".join(entered) if entered else chosen.value)

    with box("goal").props("data-field=goal"):
        kinds = {each: context.text(f"form.goal.{each}") for each in (*_WORDS, *_NUMBERS)}
        chosen = select(kinds, command.text(context.language, "label.goal"), kind)
        fields = {
            name: typed(ui.input(context.text(f"form.goal.{name}"), value=numbers.get(name, "")))
            for name in ("number", "low", "high")
        }
    for control in (chosen, *fields.values()):
        control.on_value_change(changed)
    show()
