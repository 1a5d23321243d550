"""What the user is told about the rows, the models and the answer."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from gpstudio.bayesopt.answer import CONFIDENCE, Answer
from gpstudio.bayesopt.campaign import Campaign
from gpstudio.bayesopt.checks import source_rows
from gpstudio.bayesopt.expressions import shown
from gpstudio.bayesopt.forecast import LEVEL, Forecast
from gpstudio.bayesopt.other_levels import informing_rows
from gpstudio.bayesopt.surrogate import Surrogate
from gpstudio.bayesopt.surrogate_fit import FEWEST_ROWS
from gpstudio.engine.arrays import Indices
from gpstudio.locales import Message, message

_WEAK_R2 = 0.3
# The notes that call for the user's attention. Python raises them as warnings.
_WARNINGS = {
    *("blank-inputs", "discounted", "wild", "limit-unlikely", "constant"),
    *("no-limit-model", "all-failed", "one-level"),
}


def is_warning(note: Message) -> bool:
    return note.key.removeprefix("experiments.note.") in _WARNINGS


def about_rows(campaign: Campaign) -> Iterator[Message]:
    problem = campaign.problem
    if problem.pending.any():
        yield message("experiments.note.pending", count=int(problem.pending.sum()))
    if problem.failed.any():
        key = "failed" if (problem.finished & ~problem.failed).any() else "all-failed"
        yield message(f"experiments.note.{key}", rows=source_rows(problem, problem.failed))
    if incomplete := int(np.sum(~(problem.finished | problem.pending))):
        yield message("experiments.note.incomplete", count=incomplete)
    unknown = np.isnan(problem.points[:, problem.modelled]).any(axis=1)
    unknown &= problem.measured | problem.informing
    if unknown.any():
        yield message("experiments.note.blank-inputs", rows=source_rows(problem, unknown))
    if (candidates := problem.candidates) is not None:
        count, rows = len(candidates.admitted(problem.space)[1]), len(candidates.settings)
        yield message("experiments.note.candidates", count=count, rows=rows)


def about_models(campaign: Campaign, forecasts: tuple[Forecast, ...]) -> Iterator[Message]:
    problem = campaign.problem
    for name in problem.results:
        if name in campaign.surrogates:
            yield from _about_model(campaign, campaign.surrogates[name])
        elif name in problem.targets and len(problem.frame):
            rows = int(problem.frame[name].count())
            key = "few" if problem.fidelity.column is None else "few-at-level"
            counts = {"rows": rows, "needed": FEWEST_ROWS, "level": problem.fidelity.names[0]}
            yield message(f"experiments.note.{key}", column=name, **counts)
        elif campaign.is_ready:
            yield message("experiments.note.no-limit-model", column=name, needed=FEWEST_ROWS)
    for each in forecasts:
        if each.chance_within is not None and each.chance_within.max() < 0.1:
            yield message("experiments.note.limit-unlikely", column=each.column)


def _about_model(campaign: Campaign, surrogate: Surrogate) -> Iterator[Message]:
    column = surrogate.name
    for key, rows in (("discounted", surrogate.discounted), ("wild", surrogate.finds)):
        if len(rows):
            yield message(
                f"experiments.note.{key}", column=column, rows=source_rows(campaign.problem, rows)
            )
    if not np.ptp(surrogate.y):
        yield message("experiments.note.constant", column=column)
        return
    low, high = surrogate.natural_range
    if np.isfinite(high):
        yield message("experiments.note.range", column=column, low=low, high=high)
    key = "weak-model" if surrogate.r2 < _WEAK_R2 else "model"
    yield message(f"experiments.note.{key}", column=column, rows=len(surrogate.y), r2=surrogate.r2)


def about_levels(campaign: Campaign, chosen: Indices) -> Iterator[Message]:
    """Which level matters, what the others tell of it, and where the batch is to be run."""
    fidelity = campaign.problem.fidelity
    if fidelity.column is None:
        return
    top, *others = names = fidelity.names

    def counts(levels: Indices) -> list[Message]:
        numbers = zip(names, np.bincount(levels, minlength=len(names)).tolist(), strict=True)
        return [message("experiments.fidelity.count", level=a, count=n) for a, n in numbers if n]

    key = "levels" if others else "one-level"
    rows = counts(fidelity.of_row)
    yield message(f"experiments.note.{key}", column=fidelity.column, level=top, rows=rows)
    for (column, surrogate), level in product(campaign.surrogates.items(), range(1, len(names))):
        about = {"column": column, "level": names[level], "top": top}
        if level in surrogate.levels:
            correlation = surrogate.correlation(level)
            yield message("experiments.note.related", **about, correlation=correlation)
        elif level in fidelity.of_row[informing_rows(campaign.problem, column)]:
            yield message("experiments.note.unrelated", **about)
        else:
            yield message("experiments.note.unused-level", **about, needed=FEWEST_ROWS)
    if fidelity.costs is not None:
        ran = fidelity.costs[fidelity.of_row[campaign.problem.finished]]
        sums = {"cost": fidelity.costs[chosen].sum(), "spent": ran[np.isfinite(ran)].sum()}
        sums = {name: shown(value) for name, value in sums.items()}
        yield message("experiments.note.cost", runs=counts(chosen), **sums)
    elif others:
        yield message("experiments.note.no-costs", level=top)


def advice(campaign: Campaign, answer: Answer) -> Iterator[Message]:
    """The answer in words, the gain still to be had, and whether to go on."""
    problem = campaign.problem

    def figure(column: str, value: float, beside: float = 0.0) -> str:
        """To the second digit of `beside`."""
        percent = column in problem.table.percent
        value, beside = (100 * each if percent else each for each in (value, beside or value))
        places = 1 - int(np.floor(np.log10(max(abs(beside), 1e-6 * abs(value)) or 1.0)))
        return f"{round(value, places):z.{max(places, 0)}f}" + "%" * percent

    if len(problem.fidelity.labels) > 1:
        yield message("experiments.advice.level", level=problem.fidelity.names[0])
    if campaign.is_pareto:
        yield message("experiments.advice.pareto", count=len(answer.points))
    else:
        texts = {each.name: each.text for each in problem.space.variables if not each.levels}
        row = problem.space.decode(answer.points).astype(object).iloc[0]
        setting = [f"{n} = {texts[n](v) if n in texts else v}" for n, v in row.items()]
        yield message(
            f"experiments.advice.{'robust' if problem.tolerance.any() else 'best'}", setting=setting
        )
        for each in answer.forecasts:
            parts = {"mean": each.mean[0], "lower": each.lower[0], "upper": each.upper[0]}
            width = each.upper[0] - each.lower[0]
            figures = {part: figure(each.column, value, width) for part, value in parts.items()}
            yield message("experiments.advice.result", column=each.column, percent=LEVEL, **figures)
    gains = {"expected": answer.expected_gain, "bound": answer.gain_bound}
    if len(campaign.objectives) > 1:
        key, column = "volume" if campaign.is_pareto else "score", ""
        amounts = {name: f"{gain:.1%}" for name, gain in gains.items()}
    else:
        key, column = "gain", campaign.objectives[0].goal.column
        amounts = {name: figure(column, gain, answer.gain_bound) for name, gain in gains.items()}
    yield message(f"experiments.advice.{key}", column=column, percent=CONFIDENCE, **amounts)
    verdict = "stop" if answer.stop else "go-on" if answer.trusted else "too-early"
    yield message(f"experiments.advice.{verdict}")
