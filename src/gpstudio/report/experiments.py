"""The next batch as a workbook to fill in, and a figure of where it lies."""

import math
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.atomic_write import atomic_file
from gpstudio.bayesopt.constraints import shown
from gpstudio.bayesopt.plan import LEVEL, Forecast, Plan
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, Message, message
from gpstudio.report import formatting
from gpstudio.report.blocks import Sheet, Table
from gpstudio.report.translation import Translator, beside
from gpstudio.report.workbook import MOST_COLUMNS, has_overlong_text, write_workbook


def write_plan(
    plan: Plan, rows: pd.DataFrame, workbook: Path, figure: Path, language: Language
) -> None:
    """Both files or neither. The reader takes the first sheet that holds the target."""
    from gpstudio.report.charts.experiments import batch_chart
    from gpstudio.report.drawing import save_chart

    say = Translator(language)
    runs = Table("runs", "", _continued(rows, plan), rounding="none")
    if runs.frame.shape[1] > MOST_COLUMNS or has_overlong_text(runs.frame):
        raise GPStudioError("report.too-big-for-excel", path=str(workbook))
    sheets = [
        Sheet(say("experiments.sheet.runs"), (runs,)),
        Sheet(say("experiments.sheet.predictions"), (predictions(plan, language),)),
        Sheet(say("experiments.sheet.about"), (_about(plan, say),)),
    ]
    chart = batch_chart(plan, say)
    with atomic_file(figure) as picture, atomic_file(workbook) as book:
        write_workbook(book, sheets)
        save_chart(chart.draw, [picture], chart.size)


def _continued(rows: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """The rows so far, then the suggestions with their results left blank."""
    added = plan.settings.copy()
    for name in plan.problem.counters:
        added[name] = plan.table[name].max() + 1 + np.arange(len(added))
    return pd.concat([rows, added], ignore_index=True)


def predictions(plan: Plan, language: Language) -> Table:
    """No header here is the target's own name, so this sheet is never taken for the data."""
    say, size = Translator(language), len(plan.settings)
    results: list[tuple[str, object]] = []
    chances = []
    for forecast in plan.forecasts:
        words = {"column": forecast.column, "percent": f"{100 * LEVEL:g}"}
        for part, values in _rounded(forecast).items():
            results.append((say(f"experiments.header.{part}", **words), values))
        if forecast.chance_within is not None:
            rule = _limit(plan, forecast.column)
            chances.append((say("experiments.header.within", rule=rule), forecast.chance_within))
    if plan.chance_of_beating is not None:
        chances.insert(0, (say("experiments.header.beating"), plan.chance_of_beating))
    places = [
        (say("experiments.header.number"), np.arange(size) + 1),
        (say("experiments.header.row"), np.arange(size) + len(plan.table) + 2),
    ]
    flags = [(say("experiments.header.extrapolates"), say.yes_or_no(plan.extrapolates))]
    frame = beside(_frame(places), plan.settings, _frame([*results, *chances, *flags]))
    beating = "beating-within" if plan.problem.limits else "beating"
    notes = ["interval", *([] if plan.chance_of_beating is None else [beating, "rough"]), "batch"]
    return Table(
        "predictions",
        say("experiments.sheet.title"),
        frame,
        tuple(say(f"experiments.explain.{note}") for note in notes),
        percent=tuple(header for header, _ in chances),
        rounding="none",  # a setting must be shown in full
    )


def as_text(plan: Plan, language: Language) -> list[list[str]]:
    """The header and the rows of `predictions`, for a terminal or a page."""
    table = predictions(plan, language)
    columns = []
    for name, values in table.frame.items():
        if name in table.percent:
            cells = [formatting.percent(value) for value in values]
        elif values.dtype.kind == "f":
            cells = _aligned([*map(shown, values)])
        else:
            cells = [*map(formatting.printable, values)]
        columns.append([name, *cells])
    return [list(row) for row in zip(*columns, strict=True)]


def _aligned(numbers: list[str]) -> list[str]:
    """With zeros added, so that the decimal points stand in a line."""
    if any(letter.isalpha() for number in numbers for letter in number):
        return numbers
    places = max(len(number.partition(".")[2]) for number in numbers)
    return [f"{Decimal(number):.{places}f}" for number in numbers]


def _rounded(forecast: Forecast) -> dict[str, list[float]]:
    """To the third digit of the narrowest interval."""
    narrowest = max((forecast.upper - forecast.lower).min(), 1e-9 * np.abs(forecast.mean).max())
    places = 2 - math.floor(math.log10(narrowest or 1.0))
    parts = {"mean": forecast.mean, "lower": forecast.lower, "upper": forecast.upper}
    return {part: [round(v, places) for v in values.tolist()] for part, values in parts.items()}


def _frame(columns: Sequence[tuple[str, object]]) -> pd.DataFrame:
    return beside(*(pd.DataFrame({header: values}) for header, values in columns))


def _limit(plan: Plan, column: str) -> str:
    low, high = plan.problem.limits[column]
    if high == np.inf:
        return f"{column} ≥ {shown(low)}"
    return f"{shown(low)} ≤ " * (low > -np.inf) + f"{column} ≤ {shown(high)}"


def _about(plan: Plan, say: Translator) -> Table:
    target, goal = plan.problem.target, plan.options.goal
    key, value = (goal, "") if isinstance(goal, str) else ("value", shown(goal))
    best: list[str | Message] = []
    if plan.best_row is not None:
        measured = shown(plan.table[target].iloc[plan.best_row])
        best.append(message("experiments.about.best-row", value=measured, row=plan.best_row + 2))
    topics: dict[str, Sequence[str | Message]] = {
        "goal": [message(f"experiments.goal.{key}", column=target, value=value)],
        "limits": [_limit(plan, column) for column in plan.problem.limits],
        "best": best,
        "space": plan.space.rules,
        "notes": plan.notes,
        "method": [
            message(
                f"experiments.method.{'explore' if plan.chance_of_beating is None else 'improve'}"
            ),
            message("experiments.about.seed", seed=plan.options.seed),
        ],
        "next": [message("experiments.command.next", column=target)],
    }
    rows = [
        (None if place else say(f"experiments.about.{topic}"), say.sentences(line))
        for topic, lines in topics.items()
        for place, line in enumerate(lines)
    ]
    headers = [say("experiments.about.topic"), say("experiments.about.detail")]
    return Table("about", "", pd.DataFrame(rows, columns=headers), grouped=True)
