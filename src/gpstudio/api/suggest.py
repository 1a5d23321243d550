"""`design` and `suggest`, and their plans with the predictions, the answer and the workbook."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gpstudio.api.campaign_file import read_campaign
from gpstudio.api.files import Data, check_destination, unused_path
from gpstudio.bayesopt.blank_table import blank_table
from gpstudio.bayesopt.options import DesignOptions, SuggestOptions
from gpstudio.bayesopt.plan import Plan, Pool, make_plan
from gpstudio.bayesopt.problem import Problem, read_problem
from gpstudio.bayesopt.record import Record, next_record
from gpstudio.display import Displayed
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, message, text
from gpstudio.progress import Progress, Reporter
from gpstudio.tables.table import kind_of

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Goal: TypeAlias = str | float | tuple[float, float]

_SUFFIXES = (".xlsx", ".png", "_progress.png", "_pareto.png")


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions(Displayed, Plan):
    """The next batch, and the campaign's answer so far.

    Attributes
    ----------
    settings : DataFrame
        The suggestions, most valuable first.
    best : DataFrame
        The models' best setting, or their Pareto set, with 95% intervals.
    advice : tuple of Message
        That answer in words, the gain still to be had, and whether to stop.
    notes, warnings : tuple of Message
        Every remark, and those that call for attention.
    """

    source: Path | None  # the file that was read
    resumes: Record | None  # the campaign that it carried

    @property
    def record(self) -> Record:
        """The campaign as the next workbook carries it."""
        return next_record(self.problem, self.options, self.points, self.resumes)

    def predictions(self, lang: Language | None = None) -> pd.DataFrame:
        """Each suggestion with its prediction, interval and chances, as the second sheet has it."""
        from gpstudio.report.experiments import predictions

        return predictions(self, lang or self.options.lang).frame

    def save(
        self, path: str | os.PathLike[str] | None = None, *, lang: Language | None = None
    ) -> tuple[Path, Path]:
        """Write the workbook, and the figures beside it. Returns its path and the first figure's.

        Without `path` or the `out` option, they get a new name beside the input.
        """
        from gpstudio.report.campaign_workbook import write_plan  # loads matplotlib

        options = self.options.changed(lang=lang or self.options.lang, out=path or self.options.out)
        workbook = destination(self.source, options)
        figure = unused_path(workbook.parent, workbook.stem, _SUFFIXES[1:])
        write_plan(self, self.record, workbook, self.figures(figure), options.lang)
        return workbook, figure

    def figures(self, first: Path) -> list[Path]:
        """The paths of all the figures that `save` writes, given that of the first."""
        count = 1 + bool(self.campaign.criteria) + (len(self.campaign.objectives) > 1)
        return [first.with_name(first.stem + ending) for ending in _SUFFIXES[1 : 1 + count]]


def design(**options: Any) -> pd.DataFrame:
    """A first batch of experiments that fills the design space. It needs no data.

    Parameters
    ----------
    bounds, levels : dict
        The inputs, such as `bounds={"T": (60, 200)}` and `levels={"catalyst": ["A", "B"]}`.
    runs : int, optional
        How many experiments. The default grows with the number of inputs.
    **options
        The other flags of `gpstudio design`, such as `step={"T": 5}` or
        `constraint="a + b + c = 100"`; and `random_state` for the seed.

    Returns
    -------
    DataFrame
        One experiment in each row, with a column for each input.
    """
    settings, levels = plan_design(**options).settings, options.get("levels")
    for name, given in levels.items() if isinstance(levels, Mapping) else ():
        if name in settings and not isinstance(given, str):  # numbers come back as numbers
            own = {str(level): level for level in given}
            settings[name] = [own.get(level, level) for level in settings[name]]
    return settings


def plan_design(
    *,
    random_state: Seed = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Suggestions:
    """`design`, with the workbook that `suggest` continues. Nothing is written until `.save()`.

    Parameters
    ----------
    random_state, config, progress, **options
        As for `design`.

    Returns
    -------
    Suggestions
    """
    asked = DesignOptions.parse(_given(options, random_state), config)
    problem, settings = check_design(asked)
    report = Reporter(progress, "experiments.progress")
    report.remark(*problem.notes, message("experiments.note.space", rules=problem.space.rules))
    choices = sum(len(each.allowed[1:]) or bool(each.width) for each in problem.space.variables)
    runs = asked.runs or int(min(max(2 * choices + 2, 8), 60, problem.space.size))
    return Suggestions(
        **vars(make_plan(problem, settings, runs, report)), source=None, resumes=None
    )


def check_design(options: DesignOptions) -> tuple[Problem, SuggestOptions]:
    """The problem that a design starts, and the options of its later rounds."""
    if not options.bounds and not options.levels:
        raise GPStudioError("experiments.nothing-to-design")
    target = options.target or [text(options.lang, "experiments.file.result")]
    filled = {"target": target, "goal": options.goal or "max"}
    settings = SuggestOptions.parse(options.model_dump(exclude={"runs"}) | filled)
    problem = read_problem(blank_table(settings), settings)
    Pool.of(problem, np.random.default_rng(options.seed))
    goals = [goal.description for goal in problem.goals]
    notes = () if options.goal else (message("experiments.note.default-goal", goals=goals),)
    return replace(problem, notes=(*problem.notes, *notes)), settings


def suggest(
    table: Data,
    target: str | Sequence[str] | None = None,
    goal: Goal | Sequence[Goal] | None = None,
    batch: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The next experiments to run. Whatever calls for attention is raised as a `UserWarning`.

    Parameters
    ----------
    table : DataFrame or path
        The experiments so far. Rows with a blank target are under way. A workbook that `design` or
        `suggest` wrote needs no other argument.
    target : str or list of str
        The measured columns to improve.
    goal : str, float, pair of floats, or a list with one for each target
        "max", "min", "explore", the value to hit, or the range to be in.
    batch : int, default=5
        How many experiments to choose.
    **options
        The flags of `gpstudio suggest`, such as `bounds={"temperature": (300, 900)}`,
        `step={"temperature": 5}`, `fix={"catalyst": "A"}`, `constraint="a + b <= 80"`,
        `limit="purity >= 95"` or `candidates="list.xlsx"`; and `random_state` for the seed. With
        `fidelity="source"`, rows of other levels of that column inform `fidelity_level`, and with
        `costs={"simulation": 1, "experiment": 10}` each suggestion's level is chosen too.

    Returns
    -------
    DataFrame
        One experiment in each row, most valuable first, with a column for each input.
    """
    plan = plan_experiments(table, target, goal, batch, **options)
    for warning in plan.warnings:
        warnings.warn(str(warning), stacklevel=2)
    own = isinstance(table, pd.DataFrame) and len(table)
    return _spelt_as(table, plan) if own else plan.settings


def plan_experiments(
    table: Data,
    target: str | Sequence[str] | None = None,
    goal: Goal | Sequence[Goal] | None = None,
    batch: int | None = None,
    *,
    random_state: Seed = None,
    candidates: Data | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Suggestions:
    """`suggest`, with predictions and the answer so far. Nothing is written until `.save()`.

    Parameters
    ----------
    table, target, goal, batch, random_state, candidates, config, progress, **options
        As for `suggest`.

    Returns
    -------
    Suggestions
    """
    given = {"target": target, "goal": goal, "batch": batch, **options}
    if isinstance(candidates, str | os.PathLike):
        given["candidates"], candidates = candidates, None
    asked = SuggestOptions.parse(_given(given, random_state), config)
    report = Reporter(progress, "experiments.progress")
    with report.step("read"):
        reading = read_campaign(table, asked, candidates)
        problem = reading.problem()
    goals = message("experiments.note.goals", goals=[goal.description for goal in problem.goals])
    space = message("experiments.note.space", rules=problem.space.rules)
    report.remark(*problem.notes, *problem.warnings, goals, space)
    plan = make_plan(problem, reading.options, reading.options.batch, report)
    source = Path(table) if isinstance(table, str | os.PathLike) else None
    return Suggestions(**vars(plan), source=source, resumes=reading.record)


def check_campaign(table: Data, options: SuggestOptions) -> Problem:
    """Raise whatever `suggest` would refuse before it fits a model."""
    problem = read_campaign(table, options).problem()
    Pool.of(problem, np.random.default_rng(options.seed))
    return problem


def _given(options: dict[str, Any], seed: Seed) -> dict[str, Any]:
    if isinstance(seed, np.random.RandomState | np.random.Generator):
        seed = int.from_bytes(seed.bytes(4))
    return {name: value for name, value in ({"seed": seed} | options).items() if value is not None}


def destination(source: Path | None, options: SuggestOptions | DesignOptions) -> Path:
    """Where the workbook would go, or the reason why it cannot."""
    if (out := options.out) is not None:
        if out.suffix.lower() != ".xlsx" or out.is_dir():
            raise GPStudioError("experiments.option.out", path=out)
        check_destination(out, filter(None, (source, getattr(options, "candidates", None))))
        return out
    ending = text(options.lang, "experiments.file.ending")
    if source is None:
        return unused_path(Path(), text(options.lang, "experiments.file.name"), _SUFFIXES)
    # Round after round, runs_next is followed by runs_next_2 and not by runs_next_next.
    again = re.fullmatch(f"(.*{re.escape(ending)})(?:_(\\d{{1,6}}))?", source.stem)
    stem, first = (again[1], int(again[2] or 1) + 1) if again else (source.stem + ending, 1)
    return unused_path(source.parent, stem, _SUFFIXES, first)


def _spelt_as(frame: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """With the caller's own column names and labels, which reading has turned into tidy text."""
    columns = {}
    for name, values in plan.settings.items():
        place = plan.table.columns.get_loc(name)
        if kind_of(plan.table[name]) == "category":
            own = dict(zip(plan.table[name][::-1], frame.iloc[::-1, place], strict=True))
            columns[frame.columns[place]] = [own.get(label, label) for label in values]
        else:
            columns[frame.columns[place]] = values
    return pd.DataFrame(columns)
