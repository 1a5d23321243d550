"""A plan as tables: the next batch, the best settings, and what the campaign is about."""

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from gpstudio.bayesopt.expressions import shown
from gpstudio.bayesopt.forecast import LEVEL, Forecast
from gpstudio.bayesopt.plan import Plan
from gpstudio.locales import Language, Message, message
from gpstudio.report import formatting
from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator, beside

Columns = list[tuple[str, object]]  # headers may repeat

PERCENT_FORMAT = "0.0###%"


def tables(plan: Plan, language: Language) -> list[Table]:
    """The batch and, once there is an answer, the best setting or the Pareto set."""
    return [predictions(plan, language), *([best(plan, language)] if plan.answer else [])]


def predictions(plan: Plan, language: Language) -> Table:
    """No header here is a target's own name, so this sheet is never taken for the data."""
    say, size, campaign = Translator(language), len(plan.settings), plan.campaign
    chances: Columns = []
    notes = ["interval" if plan.forecasts else "design"]
    if plan.chance_of_beating is not None:
        kind = "extending" if campaign.is_pareto else "beating"
        chances.append((say(f"experiments.header.{kind}"), plan.chance_of_beating))
        notes += [kind, "rough", "batch"]
    if plan.forecasts and plan.levels.any():
        notes.insert(0, "levels")
    if plan.chance_of_failure is not None:
        chances.append((say("experiments.header.failure"), plan.chance_of_failure))
    places: Columns = [
        (say("experiments.header.number"), np.arange(size) + 1),
        (say("experiments.header.row"), np.arange(size) + len(plan.table) + 2),
    ]
    flags: Columns = []
    if plan.forecasts:
        flags.append((say("experiments.header.extrapolates"), say.yes_or_no(plan.extrapolates)))
    if plan.forecasts and plan.extrapolates.any():
        names = [say("report.value", value=inputs) for inputs in plan.unfamiliar]
        flags.append((say("experiments.header.unfamiliar"), names))
    settings = beside(_frame(places), plan.settings)
    title = "title" if plan.forecasts else "design-title"
    return _table("predictions", title, settings, plan.forecasts, chances, flags, notes, plan, say)


def best(plan: Plan, language: Language) -> Table:
    assert plan.answer is not None
    title = "pareto-title" if plan.campaign.is_pareto else "best-title"
    notes = ["wander" if plan.problem.tolerance.any() else "true"]
    notes += ["pareto"] * plan.campaign.is_pareto
    settings, forecasts = plan.as_settings(plan.answer.points), plan.answer.forecasts
    return _table("best", title, settings, forecasts, [], [], notes, plan, Translator(language))


def _table(
    name: str,
    title: str,
    settings: pd.DataFrame,
    forecasts: Sequence[Forecast],
    chances: Columns,
    flags: Columns,
    notes: list[str],
    plan: Plan,
    say: Translator,
) -> Table:
    results: Columns = []
    percent = plan.problem.table.percent
    formats = {column: PERCENT_FORMAT for column in percent if column in settings}
    for forecast in forecasts:
        for part, values in _rounded(forecast).items():
            header = say(f"experiments.header.{part}", column=forecast.column, percent=LEVEL)
            results.append((header, values))
            formats |= {header: PERCENT_FORMAT} if forecast.column in percent else {}
        if forecast.chance_within is not None:
            header = say("experiments.header.within", rule=_limit(plan, forecast.column))
            chances = [*chances, (header, forecast.chance_within)]
    return Table(
        name,
        say(f"experiments.sheet.{title}"),
        beside(settings, *(_frame(part) for part in (results, chances, flags) if part)),
        tuple(say(f"experiments.explain.{note}") for note in notes),
        percent=tuple(header for header, _ in chances),
        rounding="none",  # a setting must be shown in full
        number_formats=formats,
    )


def as_text(table: Table) -> list[list[str]]:
    """The header and the rows of one of `tables`, for a terminal or a page."""
    columns = []
    for name, values in table.frame.items():
        if name in table.percent:
            cells = [formatting.percent(value) for value in values]
        elif name in table.number_formats:
            cells = [f"{cell}%" for cell in _aligned([*map(shown, 100 * values)])]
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
    """To the third digit of a typical interval."""
    width = max(np.median(forecast.upper - forecast.lower), 1e-9 * np.abs(forecast.mean).max())
    places = 2 - math.floor(math.log10(width or 1.0))
    parts = {"mean": forecast.mean, "lower": forecast.lower, "upper": forecast.upper}
    return {part: [round(v, places) for v in values.tolist()] for part, values in parts.items()}


def _frame(columns: Sequence[tuple[str, object]]) -> pd.DataFrame:
    return beside(*(pd.DataFrame({header: values}) for header, values in columns))


def _limit(plan: Plan, column: str) -> str:
    low, high = plan.problem.limits[column]
    if high == np.inf:
        return f"{column} ≥ {_value(plan, column, low)}"
    start = f"{_value(plan, column, low)} ≤ " * (low > -np.inf)
    return f"{start}{column} ≤ {_value(plan, column, high)}"


def _value(plan: Plan, column: str, value: float) -> str:
    return f"{shown(100 * value)}%" if column in plan.problem.table.percent else shown(value)


def about(plan: Plan, say: Translator) -> Table:
    problem, campaign = plan.problem, plan.campaign
    rows, best_run = (plan.best_rows + 2).tolist(), []
    if rows:
        key = "pareto-rows" if campaign.is_pareto else "best-row"
        best_run.append(message(f"experiments.about.{key}", rows=sorted(rows)))
    method = "pareto" if campaign.is_pareto else "improve" if campaign.criteria else "explore"
    topics: dict[str, Sequence[str | Message]] = {
        "goal": [goal.description for goal in problem.goals],
        "limits": [_limit(plan, column) for column in problem.limits],
        "answer": plan.advice,
        "best": best_run,
        "space": plan.space.rules,
        "notes": plan.notes,
        "method": [
            message(f"experiments.method.{method if campaign.is_ready else 'design'}"),
            *[message("experiments.method.levels")] * (len(problem.fidelity.labels) > 1),
            *[message("experiments.method.costs")] * (len(problem.fidelity.choices) > 1),
            message("experiments.about.seed", seed=plan.options.seed),
        ],
        "next": [message("experiments.command.next", columns=problem.results)],
    }
    lines = [
        (None if place else say(f"experiments.about.{topic}"), say.sentences(line))
        for topic, lines in topics.items()
        for place, line in enumerate(lines)
    ]
    headers = [say("experiments.about.topic"), say("experiments.about.detail")]
    return Table("about", "", pd.DataFrame(lines, columns=headers), grouped=True)
