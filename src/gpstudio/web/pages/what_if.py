"""Set the inputs, and watch the prediction follow."""

import math
from collections.abc import Callable
from contextlib import suppress

import pandas as pd
from nicegui import background_tasks, run, ui

from gpstudio.api.what_if import Answer, Setting, WhatIf, setting
from gpstudio.errors import GPStudioError
from gpstudio.locales import text
from gpstudio.preprocessing import Column
from gpstudio.report.digest import Digest
from gpstudio.report.plain import number, percent, printable
from gpstudio.study.result import LEVEL, Estimate
from gpstudio.web.store import Result
from gpstudio.web.visit import Visit
from gpstudio.web.widgets import FIELD, alert, box, label

_NOTCHES = 200
_MOST_CLASSES = 12


async def show(visit: Visit, result: Result, digest: Digest) -> None:
    model = await run.io_bound(WhatIf, result.folder)
    row = visit.remembered(f"{result.key}/what-if")
    row.update(model.typical() | row)

    async def refresh() -> None:
        try:
            answer = await run.io_bound(model.answer, asked := dict(row))
        except GPStudioError as error:
            with shown.clear():
                alert().text = visit.tell(error.message)
            return
        with shown.clear():
            _answer(visit, model, digest, answer, asked)

    def change(name: str, value: Setting) -> None:
        row[name] = value
        # One answer at a time. Changes made meanwhile are answered together.
        background_tasks.create_lazy(refresh(), name=f"{shown.client.id}/what-if")

    with box("split what-if"):
        with box("card stack"):
            label(visit.say("what-if.inputs"), tag="h2")
            for column in model.inputs:
                with box("setting"):
                    _input(visit, column, row[column.name], change)
        shown = box("card stack answer").props("aria-live=polite")
    await refresh()


def _input(
    visit: Visit, column: Column, value: Setting, change: Callable[[str, Setting], None]
) -> None:
    title = printable(column.name)
    label(title, "title")
    if column.kind == "category":
        levels = {level: level or visit.say("what-if.blank") for level in sorted(column.levels)}
        select = ui.select(levels, value=value, on_change=lambda e: change(column.name, e.value))
        select.props(FIELD).classes("whole").props["aria-label"] = title
        return

    def slid() -> None:
        if slider.value != _notch(column, typed.value):
            share = (slider.value or 0) / _NOTCHES
            typed.value = _text(setting(column, column.low + share * (column.high - column.low)))

    def edited() -> None:
        slider.value = _notch(column, typed.value)
        change(column.name, _read(column, typed.value))

    with box("range"):
        slider = ui.slider(min=0, max=_NOTCHES, value=_notch(column, _text(value)), on_change=slid)
        slider.props("dense").props["aria-label"] = title
        for end in (column.low, column.high):
            label(_text(setting(column, end)), "note")
    typed = ui.input(value=_text(value), on_change=edited).props(FIELD)
    typed.props["aria-label"] = title


def _text(value: Setting) -> str:
    return f"{value:z.15g}" if isinstance(value, float) else value or ""


def _read(column: Column, typed: str) -> Setting:
    """What is neither a number nor a date goes to the model as it is, which names the fault."""
    with suppress(ValueError):
        if column.kind == "number":
            return None if math.isnan(value := float(typed)) else value
    return typed.strip() or None


def _notch(column: Column, typed: str) -> int:
    try:
        value = (
            float(typed) if column.kind == "number" else pd.Timestamp(typed).timestamp() / 86_400
        )
    except ValueError:
        value = math.nan
    return round(_NOTCHES * _share(value, column.low, column.high))


def _share(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low or 1), 0), 1) if math.isfinite(value) else 0


def _answer(
    visit: Visit, model: WhatIf, digest: Digest, answer: Answer, row: dict[str, Setting]
) -> None:
    label(text(visit.language, "study.predict.of", target=printable(model.target)), tag="h2")
    if answer.prediction is not None and digest.target_range is not None:
        _amount(visit, answer.prediction, *digest.target_range)
    else:
        _classes(visit, answer.probabilities)
    flag = "beyond" if answer.extrapolates else "within"
    with box(f"notice {flag}"):
        ui.icon("warning" if answer.extrapolates else "check_circle")
        label(visit.say(f"what-if.{flag}"))
    if blanks := [printable(name) for name, value in row.items() if value is None]:
        label(visit.say("what-if.filled", columns=blanks), "notice beyond")


def _amount(visit: Visit, found: Estimate, least: float, most: float) -> None:
    size = min(max(abs(found.low), abs(found.high)), 10 * (most - least)) or None
    label(number(found.value, size), "figure")
    ends = {"low": number(found.low, size), "high": number(found.high, size)}
    label(visit.say("what-if.interval", level=percent(LEVEL, 0), **ends), "interval")
    low, high = min(least, found.low), max(most, found.high)
    with box("range"):
        _gauge(found, low, high)
        label(number(low, size), "note")
        label(number(high, size), "note")
    label(visit.say("what-if.about-interval"), "note")


def _classes(visit: Visit, chances: dict[str, Estimate]) -> None:
    ranked = sorted(chances, key=lambda name: -chances[name].value)
    label(printable(ranked[0]), "figure")
    for name, chance in chances.items():
        if name in ranked[:_MOST_CLASSES]:
            with box("range chance"):
                label(printable(name), "title")
                ends = {"low": percent(chance.low), "high": percent(chance.high)}
                label(visit.say("what-if.chance", value=percent(chance.value), **ends))
                _gauge(chance, 0, 1)
    label(visit.say("what-if.about-chances", level=percent(LEVEL, 0)), "note")


def _gauge(found: Estimate, low: float, high: float) -> None:
    places = {"from": found.low, "at": found.value, "to": found.high}
    box("gauge").style("; ".join(f"--{k}: {_share(v, low, high):.2%}" for k, v in places.items()))
