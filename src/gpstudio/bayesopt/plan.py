"""From a problem to the next batch, with what to expect of it and the answer so far."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gpstudio.bayesopt import notes
from gpstudio.bayesopt.answer import Answer, best_rows, find_answer
from gpstudio.bayesopt.batch import choose_batch
from gpstudio.bayesopt.campaign import Campaign
from gpstudio.bayesopt.forecast import Forecast, chance_of_beating, forecast
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.problem import Problem, without_other_levels
from gpstudio.bayesopt.search import scatter
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.engine.arrays import Indices, Mask, Matrix, Vector
from gpstudio.engine.threads import one_blas_thread
from gpstudio.locales import Message
from gpstudio.preprocessing import Preprocessing, fit_preprocessor
from gpstudio.progress import Reporter


@dataclass(frozen=True)
class Pool:
    """The settings from which a search starts."""

    points: Matrix
    complete: bool  # whether there are no others
    rows: Indices | None = None  # among the candidates

    @classmethod
    def of(cls, problem: Problem, rng: np.random.Generator) -> "Pool":
        """Raises an error if no setting can keep the rules."""
        space = problem.space
        if problem.candidates is not None:
            points, rows = problem.candidates.admitted(space)
            return cls(points, True, rows)
        points = scatter(space, rng)
        return cls(space.every_setting(), True) if problem.is_listed else cls(points, False)


@dataclass(frozen=True, eq=False)
class Plan:
    """The next batch. Whatever is not needed to choose it is worked out when first asked for."""

    options: SuggestOptions
    campaign: Campaign
    pool: Pool
    points: Matrix  # the suggestions, most valuable first
    levels: Indices  # at which to run each
    forecasts: tuple[Forecast, ...]  # at level 0: the targets, then each column with a limit
    notes: tuple[Message, ...]
    warnings: tuple[Message, ...]  # those of the notes that call for attention

    @property
    def problem(self) -> Problem:
        return self.campaign.problem

    @cached_property
    def table(self) -> pd.DataFrame:
        """The experiments so far, as read, but for the results of levels that only inform."""
        problem = self.problem
        return without_other_levels(problem.table.frame, problem.results, problem.fidelity)

    @property
    def space(self) -> DesignSpace:
        return self.problem.space

    @cached_property
    def settings(self) -> pd.DataFrame:
        """The suggestions, with a column for each input, and for the level if there is one."""
        settings, fidelity = self.as_settings(self.points), self.problem.fidelity
        if fidelity.column is not None:
            settings = settings.copy()
            settings[fidelity.column] = [fidelity.labels[level] for level in self.levels]
        return settings[[name for name in self.table if name in settings]]

    def as_settings(self, points: Matrix) -> pd.DataFrame:
        """In the user's units, with the names of any candidates."""
        settings, candidates = self.problem.settings(points), self.problem.candidates
        if candidates is None or self.pool.rows is None:
            return settings
        # A candidate comes back as it was listed, to the last digit.
        listed = candidates.settings.join(candidates.labels).iloc[self.pool.rows]
        known = np.vstack([self.pool.points, self.problem.points])
        places = np.array([(known == point).all(axis=1).argmax() for point in points])
        if places.max() >= len(listed):  # the best setting may be one that was run
            listed = pd.concat([listed, self.problem.frame[listed.columns]])
        for name, values in listed.iloc[places].reset_index(drop=True).items():
            settings[name] = values
        return settings[[name for name in self.table if name in settings]]

    @cached_property
    def chance_of_beating(self) -> Vector | None:
        """That each suggestion measures better than every allowed row. None when exploring."""
        if not self.campaign.criteria:
            return None
        return chance_of_beating(
            self.campaign, self.points, np.random.default_rng(self.options.seed)
        )

    @cached_property
    def chance_of_failure(self) -> Vector | None:
        """Of each suggestion. None unless some runs have failed."""
        failures = self.campaign.failures
        return None if failures is None else 1 - failures.success(self.points, self.levels)

    @cached_property
    def unfamiliar(self) -> list[tuple[str, ...]]:
        """For each suggestion, the inputs that take it outside the applicability domain."""
        space, measured = self.space, self.problem.points[self.problem.measured]
        names = np.array([each.name for each in space.variables], dtype=object)
        # Every variable counts, even a constant that the models know nothing of.
        low, high = (f.reduce(measured, initial=np.nan) for f in (np.fmin, np.fmax))
        outside = ~((low <= self.points) & (self.points <= high))
        for j in space.categories:
            outside[:, j] = ~np.isin(self.points[:, j], measured[:, j])
        varied = np.flatnonzero(high > low)
        if len(varied) > 1:
            labels = names[np.intersect1d(varied, space.categories)].tolist()
            seen, new = (
                pd.DataFrame(a[:, varied], columns=names[varied]) for a in (measured, self.points)
            )
            domain = fit_preprocessor(
                seen, None, Preprocessing(categorical=labels), classification=False
            )
            for row, inputs in zip(outside, domain.extrapolation(new).inputs, strict=True):
                row |= np.isin(names, inputs)
        return [tuple(names[row]) for row in outside]

    @property
    def extrapolates(self) -> Mask:
        return np.array([bool(inputs) for inputs in self.unfamiliar])

    @cached_property
    def best_rows(self) -> Indices:
        """In `table`: the measured setting that the models rate best, or their Pareto front."""
        return best_rows(self.campaign)

    @property
    def best_row(self) -> int | None:
        return int(self.best_rows[0]) if len(self.best_rows) else None

    @cached_property
    def answer(self) -> Answer | None:
        """None when exploring, or while there are too few results."""
        if not self.campaign.criteria:
            return None
        with one_blas_thread():
            return find_answer(
                self.campaign, self.pool.points, self.pool.complete, self.options.seed
            )

    @property
    def best(self) -> pd.DataFrame:
        """The models' best setting, or their Pareto set. It has no rows without an `answer`.

        After the inputs come each result's true mean and its 95% interval, as `y`, `y_lower` and
        `y_upper`.
        """
        if self.answer is None:
            return self.as_settings(self.points)[:0]
        results = {
            each.column + ending: values
            for each in self.answer.forecasts
            for ending, values in (("", each.mean), ("_lower", each.lower), ("_upper", each.upper))
        }
        return pd.concat([self.as_settings(self.answer.points), pd.DataFrame(results)], axis=1)

    @property
    def advice(self) -> tuple[Message, ...]:
        """The answer in words, the gain still to be had, and whether to stop."""
        return () if self.answer is None else tuple(notes.advice(self.campaign, self.answer))


def make_plan(problem: Problem, options: SuggestOptions, size: int, report: Reporter) -> Plan:
    rng = np.random.default_rng(options.seed)
    pool = Pool.of(problem, rng)  # before any fitting, so that a conflict is refused at once
    with one_blas_thread():
        with report.step("fit"):
            campaign = Campaign.fit(problem)
        with report.step("choose"):
            points, levels = choose_batch(campaign, pool.points, size, rng, complete=pool.complete)
        forecasts = forecast(campaign, points[:, None], noisy=True)
    said = (
        *notes.about_rows(campaign),
        *notes.about_models(campaign, forecasts),
        *notes.about_levels(campaign, levels),
    )
    report.remark(*said)
    warnings = (*problem.warnings, *filter(notes.is_warning, said))
    every = (*problem.notes, *problem.warnings, *said)
    return Plan(options, campaign, pool, points, levels, forecasts, every, warnings)
