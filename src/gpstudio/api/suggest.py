"""`suggest`, and `plan_experiments` for the predictions and the workbook as well."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from gpstudio.api.files import (
    Data,
    check_destination,
    read_data,
    read_like,
    unused_path,
    without_commas,
)
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.plan import Plan, make_plan
from gpstudio.bayesopt.problem import Problem, read_problem
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, text
from gpstudio.progress import Progress, Reporter
from gpstudio.tables import Table
from gpstudio.tables.names import matching
from gpstudio.tables.table import kind_of

_COLUMN_LISTS = ("features", "exclude", "categorical", "integer")


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions(Plan):
    """The next batch: `.settings`, `.forecasts`, `.notes` and the rest of `Plan`."""

    source: Path | None  # the file that was read
    rows: pd.DataFrame  # `table`, as the next workbook will hold it

    def predictions(self, lang: Language | None = None) -> pd.DataFrame:
        """Each suggestion with its prediction, interval and chances, as the second sheet has it."""
        from gpstudio.report.experiments import predictions

        return predictions(self, lang or self.options.lang).frame

    def save(
        self, path: str | os.PathLike[str] | None = None, *, lang: Language | None = None
    ) -> tuple[Path, Path]:
        """Write the workbook, and the figure beside it. Returns the two paths.

        Without `path` or the `out` option, they get a new name beside the input.
        """
        from gpstudio.report.experiments import write_plan  # loads matplotlib

        options = self.options.changed(lang=lang or self.options.lang, out=path or self.options.out)
        workbook = destination(self.source, options)
        figure = unused_path(workbook.parent, workbook.stem, [".png"])
        write_plan(self, self.rows, workbook, figure, options.lang)
        return workbook, figure


def suggest(
    table: Data,
    target: str | None = None,
    goal: str | float | None = None,
    batch: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The next experiments to run, one in each row, with a column for each input.

    Parameters
    ----------
    table
        The experiments so far: a DataFrame or a file. Rows with a blank target are under way.
    target, goal
        The measured column, and "max", "min", "explore" or the value that it should take.
    batch
        How many experiments to choose. The default is 5.
    **options
        The flags of `gpstudio suggest`, such as `bounds={"temperature": (300, 900)}`,
        `step={"temperature": 5}`, `fix={"catalyst": "A"}`, `constraint="a + b <= 80"`,
        `limit="purity >= 95"` or `candidates="list.xlsx"`; and `random_state` for the seed.
    """
    plan = plan_experiments(table, target, goal, batch, **options)
    return _spelt_as(table, plan) if isinstance(table, pd.DataFrame) else plan.settings


def plan_experiments(
    table: Data,
    target: str | None = None,
    goal: str | float | None = None,
    batch: int | None = None,
    *,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
    candidates: Data | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Suggestions:
    """`suggest`, with what to expect of each suggestion. Nothing is written until `.save()`."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        random_state = int.from_bytes(random_state.bytes(4))
    given = {"target": target, "goal": goal, "batch": batch, "seed": random_state, **options}
    if not isinstance(candidates, pd.DataFrame):
        given["candidates"] = candidates
    settings = SuggestOptions.parse({k: v for k, v in given.items() if v is not None}, config)
    if not isinstance(candidates, pd.DataFrame):
        candidates = settings.candidates
    report = Reporter(progress, "experiments.progress")
    with report.step("read"):
        settings = without_commas(table, _for_this_round(table, settings), _COLUMN_LISTS)
        reading = partial(
            read_data, table, settings, target=settings.target, categorical=settings.categorical
        )
        read = reading()
        problem = read_problem(read, settings, listed=candidates is not None)
        blanks = read.frame.isna().any(axis=None)
        rows = _with_marks(read.frame, reading(like={}).frame) if blanks else read.frame
        listed = None if candidates is None else _read_like(read, problem, candidates, settings)
    notes = (*read.notes, *problem.notes, *(listed.notes if listed else ()))
    report.remark(*notes)
    plan = make_plan(read, problem, settings, listed, report)
    report.remark(*plan.notes)
    plan = replace(plan, notes=(*notes, *plan.notes))
    source = None if isinstance(table, pd.DataFrame) else Path(table)
    return Suggestions(**vars(plan), source=source, rows=rows)


def destination(source: Path | None, options: SuggestOptions) -> Path:
    """Where the workbook would go, or the reason why it cannot."""
    if (out := options.out) is not None:
        if out.suffix.lower() != ".xlsx" or out.is_dir():
            raise GPStudioError("experiments.option.out", path=out)
        check_destination(out, filter(None, (source, options.candidates)))
        return out
    ending = text(options.lang, "experiments.file.ending")
    if source is None:
        return unused_path(Path(), text(options.lang, "experiments.file.name"), [".xlsx", ".png"])
    # Round after round, runs_next is followed by runs_next_2 and not by runs_next_next.
    again = re.fullmatch(f"(.*{re.escape(ending)})(?:_(\\d{{1,6}}))?", source.stem)
    stem, first = (again[1], int(again[2] or 1) + 1) if again else (source.stem + ending, 1)
    return unused_path(source.parent, stem, [".xlsx", ".png"], first)


def _for_this_round(data: Data, options: SuggestOptions) -> SuggestOptions:
    """The same command serves every round, though its layout describes only the first file."""
    if options.sheet is None and options.header_row is None:
        return options
    runs, *others = (
        {text(language, f"experiments.sheet.{sheet}") for language in get_args(Language)}
        for sheet in ("runs", "predictions", "about")
    )
    detected = options.changed(sheet=None, header_row=None)
    with suppress(GPStudioError):  # then it is no workbook of ours
        table = read_data(data, detected, target=options.target)
        is_ours = table.sheet in runs and all(names & {*table.sheets} for names in others)
        added_by_user = {*table.sheets}.difference(runs, *others)
        if is_ours and not matching(added_by_user, str(options.sheet)):
            return detected
    return options


def _with_marks(frame: pd.DataFrame, written: pd.DataFrame) -> pd.DataFrame:
    """Put back what was read as a blank, or "failed" would look like a run that is yet to do."""
    marked = frame.isna() & written.notna()
    frame = frame.copy()
    for name in frame.columns[marked.any()]:
        frame[name] = frame[name].astype(object).mask(marked[name], written[name])
    return frame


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


def _read_like(table: Table, problem: Problem, candidates: Data, options: SuggestOptions) -> Table:
    """Read the candidates with the main table's column types and labels."""
    needed = [name for name in problem.settings if table.frame[name].nunique() > 1]
    try:
        return read_like(candidates, table.schema(needed), options)
    except GPStudioError as error:
        raise GPStudioError("experiments.in-candidates", fault=error.message) from error
