"""The what-if panel: a control for each input, and the prediction for that row."""

import math
from collections.abc import Callable
from functools import partial

from nicegui import background_tasks, run, ui

from gpstudio.api.what_if import Input, Prediction, WhatIf
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, text
from gpstudio.options import ReadOptions
from gpstudio.report.formatting import percent, printable
from gpstudio.report.page_data import PageData
from gpstudio.study.result import LEVEL, Estimate
from gpstudio.tables.names import some
from gpstudio.web.numbers import rounded
from gpstudio.web.page_context import PageContext
from gpstudio.web.store import Result
from gpstudio.web.widgets import FIELD, alert, box, label

_SLIDER_STEPS = 200
_MOST_CLASSES = 6


async def show(context: PageContext, result: Result, data: PageData) -> None:
    training, options = result.source()
    reading = ReadOptions.parse({n: options[n] for n in ReadOptions.model_fields & options.keys()})
    model = await run.io_bound(WhatIf, result.folder, training, reading)
    if model is None:  # the server is closing
        return
    typical = {each.column.name: each.typical() for each in model.inputs}
    row = typical | context.state.get("what-if", {})
    follow: dict[str, Callable[[float], None]] = {}

    async def refresh() -> None:
        if row != context.state.get("what-if", typical):
            context.state["what-if"] = dict(row)
            context.save_state()
        try:
            found = await run.io_bound(model.predict, asked := dict(row))
        except GPStudioError as error:
            with shown.clear():
                alert().text = _refusal(context, error.message, asked, typical)
            return
        if found is not None:
            with shown.clear():
                _prediction(context, model, data, found)
            if asked == row:
                for name, value in found.inputs.items():
                    follow[name](value)

    def change(name: str, value: str) -> None:
        row[name] = value
        # One answer at a time. Changes made meanwhile are answered together.
        background_tasks.create_lazy(refresh(), name=f"{shown.client.id}/what-if")

    with box("split what-if"):
        with box("card stack"):
            label(context.text("what-if.inputs"), tag="h2")
            for each in model.inputs:
                name = each.column.name
                with box("setting"):
                    label(printable(name), "title")
                    if each.column.kind == "category":
                        _select(context, each, row[name], change)
                    else:
                        follow[name] = _slider(each, row[name], change)
        shown = box("card stack answer").props("aria-live=polite")
    await refresh()


def _refusal(
    context: PageContext, error: Message, row: dict[str, str], typical: dict[str, str]
) -> str:
    """The reader's own message would name a cell and options, and the panel has neither."""
    if (name := error.values.get("column")) not in row:
        return context.render(error)
    return context.text("what-if.unreadable", column=name, value=row[name], example=typical[name])


def _select(
    context: PageContext, each: Input, value: str, change: Callable[[str, str], None]
) -> None:
    column = each.column
    levels = {level: level or context.text("what-if.blank") for level in sorted(column.levels)}
    select = ui.select(levels, value=value, on_change=lambda e: change(column.name, e.value))
    select.props(FIELD).classes("whole").props["aria-label"] = printable(column.name)


def _slider(each: Input, value: str, change: Callable[[str, str], None]) -> Callable[[float], None]:
    """A slider over the training range, and a field. Returns the function that moves the slider."""
    name, low, high = each.column.name, each.column.low, each.column.high
    steps = round(min(high - low, _SLIDER_STEPS)) if each.whole else _SLIDER_STEPS

    def at(step: float | None) -> str:
        return each.text(low + (step or 0) / steps * (high - low))

    def follow(number: float) -> None:
        if typed.value != at(slider.value):
            slider.value = round(steps * _share(number, low, high))

    with box("range"):
        slider = ui.slider(min=0, max=steps, value=0)
        slider.props("dense").props["aria-label"] = printable(name)
        # The user's moves alone: one that follows the field must not round what was typed.
        slider.on(
            "update:model-value", lambda event: typed.set_value(at(event.args)), throttle=0.05
        )
        for end in (low, high):
            label(each.text(end), "note")
    typed: ui.input = ui.input(
        value=value, on_change=lambda event: change(name, event.value)
    ).props(FIELD)
    typed.props["aria-label"] = printable(name)
    if each.unit not in ("", "%"):
        typed.props["suffix"] = each.unit
    return follow


def _share(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low or 1), 0), 1) if math.isfinite(value) else 0


def _prediction(context: PageContext, model: WhatIf, data: PageData, found: Prediction) -> None:
    label(text(context.language, "study.predict.of", target=printable(model.target)), tag="h2")
    if found.value is not None and data.target_range is not None:
        _regression(context, found, data.target_range, model.percent)
    else:
        _classification(context, found)


def _flags(context: PageContext, found: Prediction) -> None:
    blanks = tuple(name for name, value in found.inputs.items() if math.isnan(value))
    flags = {"beyond": found.beyond_range, "combination": found.new_combination, "unknown": blanks}
    for key, names in flags.items():
        if names:
            with box("notice beyond"):
                ui.icon("warning")
                label(context.text(f"what-if.{key}", columns=some(map(printable, names))))
    if not any(flags.values()):
        with box("notice within"):
            ui.icon("check_circle")
            label(context.text("what-if.within"))


def _regression(
    context: PageContext, found: Prediction, measured: tuple[float, float], in_percent: bool
) -> None:
    value, (least, most) = found.value, measured
    assert value is not None
    resolution = min(value.high - value.low, most - least) or most - least
    number = partial(rounded, resolution=resolution, percent=in_percent)
    label(number(value.value), "figure")
    ends = {"low": number(value.low), "high": number(value.high)}
    label(context.text("what-if.interval", level=percent(LEVEL, 0), **ends), "interval")
    _flags(context, found)
    low, high = min(least, value.low), max(most, value.high)
    with box("range"):
        _gauge(value, low, high)
        label(number(low), "note")
        label(number(high), "note")
    label(context.text("what-if.about-interval"), "note")


def _classification(context: PageContext, found: Prediction) -> None:
    probabilities = found.probabilities
    ranked = sorted(probabilities, key=lambda name: -probabilities[name].value)
    label(printable(ranked[0]), "figure")
    _flags(context, found)
    others = ranked[_MOST_CLASSES:]
    for name in ranked[:_MOST_CLASSES] if others else probabilities:
        chance = probabilities[name]
        with box("range chance"):
            label(printable(name), "title")
            ends = {"low": percent(chance.low), "high": percent(chance.high)}
            label(context.text("what-if.chance", value=percent(chance.value), **ends))
            _gauge(chance, 0, 1)
    if others:
        rest = percent(sum(probabilities[name].value for name in others))
        label(context.text("what-if.others", count=len(others), value=rest), "chance")
    label(context.text("what-if.about-chances", level=percent(LEVEL, 0)), "note")


def _gauge(found: Estimate, low: float, high: float) -> None:
    places = {"from": found.low, "at": found.value, "to": found.high}
    box("gauge").style("; ".join(f"--{k}: {_share(v, low, high):.2%}" for k, v in places.items()))
