"""From a table of experiments to the next batch, with what to expect of each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt import acquisition
from gpstudio.bayesopt.acquisition import Improvement, Limit, Objective
from gpstudio.bayesopt.batch import Campaign, choose_batch
from gpstudio.bayesopt.candidates import Candidates, held_constants
from gpstudio.bayesopt.constraints import without_gaps
from gpstudio.bayesopt.dependent_columns import with_dependent_columns
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.problem import Problem
from gpstudio.bayesopt.search import scatter
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.bayesopt.surrogate import Surrogate, fit_surrogate
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.threads import one_blas_thread
from gpstudio.locales import Message, message
from gpstudio.progress import Reporter
from gpstudio.tables import Table
from gpstudio.tables.names import some

LEVEL = 0.95
_LISTED = 4096  # a space with no more settings than this is searched in full
_CHANCE_DRAWS = 1024
_WEAK_R2 = 0.3


@dataclass(frozen=True)
class Forecast:
    """One measured column at each suggestion. The interval is for a new measurement."""

    column: str
    mean: Vector
    lower: Vector
    upper: Vector
    chance_within: Vector | None = None  # of a measurement within this column's limits


@dataclass(frozen=True, eq=False)
class Plan:
    options: SuggestOptions
    table: pd.DataFrame  # the experiments so far, as read
    problem: Problem
    space: DesignSpace
    settings: pd.DataFrame  # the suggestions, most valuable first
    forecasts: tuple[Forecast, ...]  # the target, then each column with a limit
    chance_of_beating: Vector | None  # the best so far, within the limits; None when exploring
    extrapolates: Vector  # whether a suggestion lies outside the settings measured so far
    best_row: int | None  # in `table`: the best measurement that meets the limits
    notes: tuple[Message, ...]


def make_plan(
    table: Table, problem: Problem, options: SuggestOptions, listed: Table | None, report: Reporter
) -> Plan:
    frame, rng = without_gaps(table.frame, problem.mixtures), np.random.default_rng(options.seed)
    offered = None if listed is None else Candidates.of(listed.frame, frame, problem)
    space = problem.space(table.frame, offered and offered.settings)
    report.remark(message("experiments.note.space", rules=space.rules))
    complete = offered is not None or space.size <= _LISTED
    if offered is None:
        pool = scatter(space, rng)  # before any fitting, so that a conflict is refused at once
        pool = space.every_setting() if complete else pool
    else:
        pool, rows = offered.admitted(space, problem)

    with one_blas_thread():
        with report.step("fit"):
            campaign = _campaign(frame, space, problem, options)
        with report.step("choose"):
            points = choose_batch(campaign, pool, options.batch, rng, complete=complete)
        forecasts = tuple(_forecasts(campaign, points))
        chances = _chance_of_beating(campaign, points, rng)
        notes = tuple(_notes(campaign, table, forecasts))
    settings = space.decode(points)
    if offered is not None:
        taken = [rows[(pool == point).all(axis=1).argmax()] for point in points]
        settings = settings.join(offered.labels.iloc[taken].reset_index(drop=True))
        count = len(offered.settings)
        notes += (message("experiments.note.candidates", count=len(pool), rows=count),)
    return Plan(
        options,
        table.frame,
        problem,
        space,
        with_dependent_columns(settings, frame, problem.dependents),
        forecasts,
        chances,
        _extrapolates(campaign, points),
        _best_row(frame, problem, options.goal),
        notes,
    )


def _campaign(
    frame: pd.DataFrame, space: DesignSpace, problem: Problem, options: SuggestOptions
) -> Campaign:
    points = space.encode(frame)
    # A constant that was left blank does not make its row a different setting.
    points = np.where(np.isnan(points) & held_constants(space, problem), space.low, points)
    inputs = np.flatnonzero([variable.name in problem.inputs for variable in space.variables])
    goal = options.goal
    sign = {"max": 1.0, "min": -1.0}.get(str(goal), 0.0)
    target = fit_surrogate(frame[problem.target], points, inputs, space.categories, sign)
    limits = [
        Limit(fit_surrogate(frame[name], points, inputs, space.categories), *edges)
        for name, edges in problem.limits.items()
    ]
    aim = None
    # With a constant target, all that can be done is to look for a change.
    if goal != "explore" and target.model.likelihood.target.spread:
        aim = Objective(target, sign) if isinstance(goal, str) else Objective(target, value=goal)
    measured = frame[problem.target].notna().to_numpy()
    pending = ~measured & np.isfinite(points[:, inputs]).all(axis=1)
    return Campaign(space, target, aim, limits, points[measured], points[pending])


def _forecasts(campaign: Campaign, points: Matrix) -> Iterator[Forecast]:
    parts: list[tuple[Surrogate, Limit | None]] = [(campaign.target, None)]
    for response, limit in parts + [(each.response, each) for each in campaign.limits]:
        mean = response.model.mean(points[:, response.inputs])
        predictive = response.at_suggestions(points)
        chance = None if limit is None else limit.chance_of_measurement(predictive)
        yield Forecast(response.name, mean, *predictive.interval(LEVEL), chance)


def _chance_of_beating(
    campaign: Campaign, points: Matrix, rng: np.random.Generator
) -> Vector | None:
    if campaign.aim is None:
        return None
    rivals = campaign.rivals
    normals = acquisition.normal_draws(1 + len(campaign.limits), len(rivals), _CHANCE_DRAWS, rng)
    chances = Improvement(campaign.aim, campaign.limits, rivals, normals).chance(points)
    return campaign.target.tempered(chances)


def _extrapolates(campaign: Campaign, points: Matrix) -> Vector:
    """Every variable counts, even a constant that the models know nothing of."""
    measured, categories = campaign.measured, campaign.space.categories
    outside = (points < np.fmin.reduce(measured)) | (points > np.fmax.reduce(measured))
    for j in categories:
        outside[:, j] = ~np.isin(points[:, j], measured[:, j])
    return np.asarray(outside.any(axis=1))


def _best_row(frame: pd.DataFrame, problem: Problem, goal: str | float) -> int | None:
    y = frame[problem.target].where(problem.within_limits(frame))
    if goal == "explore" or not y.count():
        return None
    merit = y if goal == "max" else -y if goal == "min" else -(y - goal).abs()
    return int(merit.idxmax())


def _notes(campaign: Campaign, table: Table, forecasts: tuple[Forecast, ...]) -> Iterator[Message]:
    if len(campaign.pending):
        yield message("experiments.note.pending", count=len(campaign.pending))
    if incomplete := len(table.frame) - len(campaign.measured) - len(campaign.pending):
        yield message("experiments.note.incomplete", count=incomplete)
    unknown = np.isnan(campaign.measured[:, campaign.target.inputs]).any(axis=1)
    unknown = table.source_rows[table.frame[campaign.target.name].notna()][unknown]
    if len(unknown):
        yield message("experiments.note.blank-inputs", rows=some(unknown.tolist()))
    for response in (campaign.target, *(limit.response for limit in campaign.limits)):
        yield from _about_model(response, table)
    for forecast in forecasts:
        if forecast.chance_within is not None and forecast.chance_within.max() < 0.1:
            yield message("experiments.note.limit-unlikely", column=forecast.column)


def _about_model(response: Surrogate, table: Table) -> Iterator[Message]:
    column, model = response.name, response.model
    if response.wild_rows:
        rows = some(table.source_rows[list(response.wild_rows)].tolist())
        key = "discounted" if len(model.outliers) else "wild"
        yield message(f"experiments.note.{key}", column=column, rows=rows)
    y = table.frame[column].dropna().to_numpy(float)
    y, predicted = (np.delete(each, model.outliers) for each in (y, model.leave_one_out()[0].mean))
    if not (span := np.ptp(y)):
        yield message("experiments.note.constant", column=column)
        return
    r2 = 1 - np.mean(((predicted - y) / span) ** 2) / np.var(y / span)
    key = "weak-model" if r2 < _WEAK_R2 else "model"
    yield message(f"experiments.note.{key}", column=column, rows=len(y), r2=r2)
