"""The what-if panel: a control for each input, and the prediction for that row."""

import math
from collections.abc import Callable
from contextlib import suppress

import pandas as pd
from nicegui import background_tasks, run, ui

from gpstudio.api.what_if import InputValue, Prediction, WhatIf, round_within_range
from gpstudio.errors import GPStudioError
from gpstudio.locales import text
from gpstudio.preprocessing import Column
from gpstudio.report.formatting import number, percent, printable
from gpstudio.report.page_data import PageData
from gpstudio.study.result import LEVEL, Estimate
from gpstudio.web.page_context import PageContext
from gpstudio.web.store import Result
from gpstudio.web.widgets import FIELD, alert, box, label

_SLIDER_STEPS = 200
_MOST_CLASSES = 12


async def show(context: PageContext, result: Result, digest: PageData) -> None:
    model = await run.io_bound(WhatIf, result.folder)
    row = context.tab_storage(f"{result.key}/what-if")
    row.update(model.typical_row() | row)

    async def refresh() -> None:
        try:
            answer = await run.io_bound(model.predict, asked := dict(row))
        except GPStudioError as error:
            with shown.clear():
                alert().text = context.render(error.message)
            return
        with shown.clear():
            _answer(context, model, digest, answer, asked)

    def change(name: str, value: InputValue) -> None:
        row[name] = value
        # One answer at a time. Changes made meanwhile are answered together.
        background_tasks.create_lazy(refresh(), name=f"{shown.client.id}/what-if")

    with box("split what-if"):
        with box("card stack"):
            label(context.text("what-if.inputs"), tag="h2")
            for column in model.inputs:
                with box("setting"):
                    _input(context, column, row[column.name], change)
        shown = box("card stack answer").props("aria-live=polite")
    await refresh()


def _input(
    context: PageContext,
    column: Column,
    value: InputValue,
    change: Callable[[str, InputValue], None],
) -> None:
    title = printable(column.name)
    label(title, "title")
    if column.kind == "category":
        levels = {level: level or context.text("what-if.blank") for level in sorted(column.levels)}
        select = ui.select(levels, value=value, on_change=lambda e: change(column.name, e.value))
        select.props(FIELD).classes("whole").props["aria-label"] = title
        return

    def slid() -> None:
        if slider.value != _slider_step(column, typed.value):
            share = (slider.value or 0) / _SLIDER_STEPS
            typed.value = _text(
                round_within_range(column, column.low + share * (column.high - column.low))
            )

    def edited() -> None:
        slider.value = _slider_step(column, typed.value)
        change(column.name, _read(column, typed.value))

    with box("range"):
        slider = ui.slider(
            min=0, max=_SLIDER_STEPS, value=_slider_step(column, _text(value)), on_change=slid
        )
        slider.props("dense").props["aria-label"] = title
        for end in (column.low, column.high):
            label(_text(round_within_range(column, end)), "note")
    typed = ui.input(value=_text(value), on_change=edited).props(FIELD)
    typed.props["aria-label"] = title


def _text(value: InputValue) -> str:
    return f"{value:z.15g}" if isinstance(value, float) else value or ""


def _read(column: Column, typed: str) -> InputValue:
    """What is neither a number nor a date goes to the model as it is, which names the fault."""
    with suppress(ValueError):
        if column.kind == "number":
            return None if math.isnan(value := float(typed)) else value
    return typed.strip() or None


def _slider_step(column: Column, typed: str) -> int:
    try:
        value = (
            float(typed) if column.kind == "number" else pd.Timestamp(typed).timestamp() / 86_400
        )
    except ValueError:
        value = math.nan
    return round(_SLIDER_STEPS * _share(value, column.low, column.high))


def _share(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low or 1), 0), 1) if math.isfinite(value) else 0


def _answer(
    context: PageContext,
    model: WhatIf,
    digest: PageData,
    answer: Prediction,
    row: dict[str, InputValue],
) -> None:
    label(text(context.language, "study.predict.of", target=printable(model.target)), tag="h2")
    if answer.value is not None and digest.target_range is not None:
        _regression(context, answer.value, *digest.target_range)
    else:
        _classification(context, answer.probabilities)
    flag = "beyond" if answer.extrapolates else "within"
    with box(f"notice {flag}"):
        ui.icon("warning" if answer.extrapolates else "check_circle")
        label(context.text(f"what-if.{flag}"))
    if blanks := [printable(name) for name, value in row.items() if value is None]:
        label(context.text("what-if.filled", columns=blanks), "notice beyond")


def _regression(context: PageContext, found: Estimate, least: float, most: float) -> None:
    size = min(max(abs(found.low), abs(found.high)), 10 * (most - least)) or None
    label(number(found.value, size), "figure")
    ends = {"low": number(found.low, size), "high": number(found.high, size)}
    label(context.text("what-if.interval", level=percent(LEVEL, 0), **ends), "interval")
    low, high = min(least, found.low), max(most, found.high)
    with box("range"):
        _gauge(found, low, high)
        label(number(low, size), "note")
        label(number(high, size), "note")
    label(context.text("what-if.about-interval"), "note")


def _classification(context: PageContext, probabilities: dict[str, Estimate]) -> None:
    ranked = sorted(probabilities, key=lambda name: -probabilities[name].value)
    label(printable(ranked[0]), "figure")
    for name, chance in probabilities.items():
        if name in ranked[:_MOST_CLASSES]:
            with box("range chance"):
                label(printable(name), "title")
                ends = {"low": percent(chance.low), "high": percent(chance.high)}
                label(context.text("what-if.chance", value=percent(chance.value), **ends))
                _gauge(chance, 0, 1)
    label(context.text("what-if.about-chances", level=percent(LEVEL, 0)), "note")


def _gauge(found: Estimate, low: float, high: float) -> None:
    places = {"from": found.low, "at": found.value, "to": found.high}
    box("gauge").style("; ".join(f"--{k}: {_share(v, low, high):.2%}" for k, v in places.items()))
