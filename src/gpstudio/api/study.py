"""`run_study`, and the result that it returns."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, overload

import pandas as pd

from gpstudio.api.files import Data, read_data, read_like, without_commas
from gpstudio.api.repro import warn_of_another_version
from gpstudio.display import Displayed
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language
from gpstudio.options import StudyOptions
from gpstudio.progress import Progress, Reporter
from gpstudio.study.columns import ColumnChoice, choose_columns
from gpstudio.study.dataset import prepare
from gpstudio.study.result import Source, StudyResult
from gpstudio.study.run import StudyPlan, plan_study, run_plan
from gpstudio.study.target import is_quantity
from gpstudio.tables import Table, find_column
from gpstudio.tables.cells import as_text
from gpstudio.tables.fidelity import top_level
from gpstudio.tables.table import kind_of

_COLUMN_LISTS = ("target", "features", "exclude", "categorical", "related", "pairs")
Estimators = Mapping[str, Any] | None  # a user's own models to compare with, by name


@dataclass(frozen=True, repr=False)
class Study(StudyResult, Displayed):
    """What a study found.

    Attributes
    ----------
    metrics : dict
        The scores under "train", "cv" and "test", each a dict by name.
    findings : tuple of Finding
        The gravest first, each with a `code`, a `message` and a `remedy`.
    model : GaussianProcessRegressor or GaussianProcessClassifier
        Fitted on the training rows. The test metrics describe it.
    final_model : estimator or None
        Fitted on all the rows, with `refit_all`.
    summary : ModelSummary
        The model in the user's terms.
    train, test : Evaluation
        Each row's `predictions`, and the `metrics`.
    cv, learning_curve, diagnostics
        The folds; the score by training size; and the residuals and coverage, or the classes.
    comparison, explanations, description
        The baselines; importance and effects; and the columns' statistics. None with `quick`.
    """

    def save(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        lang: Language | None = None,
        progress: Progress | None = None,
    ) -> Path:
        """Write a new result folder inside `folder`, or the `out` option, and return its path."""
        from gpstudio.report.folder import write_folder  # loads matplotlib

        options = self.options.changed(
            lang=lang or self.options.lang, out=folder or self.options.out
        )
        count = partial(Reporter(progress).count, "write")
        return write_folder(replace(self, options=options), options.out, options.lang, count)


class Studies(dict[str, Study], Displayed):
    """The studies of several targets of one table, by target."""

    def save(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        lang: Language | None = None,
        progress: Progress | None = None,
    ) -> Path:
        """Write each study's folder and the joint report's, and return the path of the latter."""
        for target, study in self.items():
            study.save(folder and Path(folder) / _folder_name(target), lang=lang, progress=progress)
        return self.save_joint(folder, lang=lang, progress=progress)

    def save_joint(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        lang: Language | None = None,
        progress: Progress | None = None,
    ) -> Path:
        """Write only the folder with one report of every target, and return its path."""
        from gpstudio.report.joint import write_joint_folder  # loads matplotlib

        options = next(iter(self.values())).options
        out = Path(folder or (options.out.parent if len(self) > 1 else options.out))
        count = partial(Reporter(progress).count, "write")
        return write_joint_folder(list(self.values()), out, lang or options.lang, count)


@overload
def run_study(
    data: Data,
    target: str | None = None,
    *,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Study: ...


@overload
def run_study(
    data: Data,
    target: list[str] | tuple[str, ...],
    *,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Studies: ...


def run_study(
    data: Data,
    target: str | list[str] | tuple[str, ...] | None = None,
    *,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Study | Studies:
    """Fit, validate and explain a Gaussian process. Nothing is written until `.save()`.

    Parameters
    ----------
    data
        A spreadsheet or text file, or a DataFrame.
    target
        The column to predict. A list gives a dict with one study for each column, whose
        `.save()` also writes one report of them all. Numeric targets may have blanks, and
        inform each other.
    config
        A TOML file of options, which keywords override.
    progress
        Called with (message, done, total) as the work goes on; `message.render("en")` words it.
        A total of 0 marks a remark, such as the list of inputs.
    **options
        The flags of `gpstudio run`, with underscores: `kernel="matern"`, `test_size=0.3`.
        `compare` also takes unfitted estimators: alone, as (name, estimator), or in a dict.
    """
    given = options if target is None else {"target": target, **options}
    estimators = _own_estimators(given)
    settings = StudyOptions.parse(given, config)
    warn_of_another_version(data, settings.lang)
    found = Studies((s.data.target, s) for s in studies(data, settings, progress, estimators))
    several = isinstance(target, list | tuple) or len(found) > 1
    return found if several else next(iter(found.values()))


def _own_estimators(options: dict[str, Any]) -> dict[str, Any]:
    """Take the estimator objects out of the `compare` option, which keeps only our own names."""
    given = options.get("compare", ())
    entries = given.items() if isinstance(given, dict) else given
    entries = list(entries) if isinstance(given, dict | list | tuple) else [entries]
    estimators: dict[str, Any] = {}
    for entry in (entry for entry in entries if not isinstance(entry, str)):
        name, estimator = entry if isinstance(entry, tuple) else (type(entry).__name__, entry)
        estimators[f"{name} {len(estimators) + 1}" if name in estimators else str(name)] = estimator
    if estimators:
        if options.get("quick"):
            raise GPStudioError("options.exclusive", first="--quick", second="--compare")
        options["compare"] = [entry for entry in entries if isinstance(entry, str)]
    return estimators


def studies(
    data: Data, options: StudyOptions, progress: Progress | None, estimators: Estimators = None
) -> Iterator[Study]:
    """One study for each target. Every target is checked before the first is fitted."""
    report = Reporter(progress)
    with report.step("read"):
        options = without_commas(data, options, _COLUMN_LISTS)
        table = read_study_table(data, options)
        source = source_of(data, table)
        planned = check_study(table, options, estimators)
    report.remark(*table.notes)
    for plan, test_source in planned:
        report.remark(*(test_source.notes if test_source else ()))
        study = Study(**vars(run_plan(plan, source, test_source, report)))
        for model in (study.model, study.final_model):
            if model is not None:
                model.annotations_ |= table.annotations() | _about_related(table, study)
        yield study


def read_study_table(data: Data, options: StudyOptions) -> Table:
    outputs = (*options.target, *options.related)  # a blank in one never means the value above
    return read_data(data, options, target=outputs, categorical=options.categorical)


def _about_related(table: Table, study: Study) -> dict[str, Any]:
    """What a saved model needs to find its level and its related values in another file."""
    noted: dict[str, Any] = {}
    if column := study.options.fidelity:
        column = find_column(table.frame.columns, column)
        noted["fidelity"] = {"column": column, "level": study.options.fidelity_level}
    if study.borrowing is not None:
        noted["related"] = [
            asdict(each) | {"largest": float(table.frame[each.column].abs().max())}
            for each in study.borrowing.quantities
        ]
    return noted


def check_study(
    table: Table, options: StudyOptions, estimators: Estimators = None
) -> list[tuple[StudyPlan, Source | None]]:
    """Each target's plan and test file. The page calls this too, to refuse a study before Run."""
    return [_plan(table, each, estimators) for each in _per_target(table, options)]


def source_of(data: Data, table: Table) -> Source:
    # Percentages are held as fractions of 1, which have no unit.
    units = {name: "" if name in table.percent else unit for name, unit in table.units.items()}
    source = Source(table.with_limits(), table.source_rows, table.notes, units=units)
    if isinstance(data, pd.DataFrame):
        return source
    return replace(source, name=Path(data).name, content=Path(data).read_bytes())


def _per_target(table: Table, options: StudyOptions) -> Iterator[StudyOptions]:
    """Options that stand alone, so that each target's study can be repeated by itself."""
    frame = table.frame
    targets = list(dict.fromkeys(find_column(frame.columns, t) for t in options.target))
    if options.fidelity is not None:
        table.require([column := find_column(frame.columns, options.fidelity)])
        level = top_level(frame[column], options.fidelity_level)
        options, frame = (
            options.changed(fidelity_level=as_text(level)),
            frame[frame[column] == level],
        )
    if len(targets) == 1:
        yield options.changed(target=targets)
        return
    named = [find_column(frame.columns, name) for name in options.related]
    numeric = [target for target in targets if is_quantity(frame[target].dropna(), options)]
    for target in targets:
        others = [other for other in dict.fromkeys([*targets, *named]) if other != target]
        related = [other for other in others if target in numeric and other in (*numeric, *named)]
        yield options.changed(
            target=target,
            related=related,
            exclude=[*options.exclude, *(other for other in others if other not in related)],
            out=options.out / _folder_name(target),
        )


def _folder_name(target: str) -> str:
    """A name that every file system takes. The prefix keeps clear of CON, NUL and the like."""
    return "y_" + re.sub(r"[^\w-]+", "_", target).strip("_")[:30]


def _plan(
    table: Table, options: StudyOptions, estimators: Estimators
) -> tuple[StudyPlan, Source | None]:
    columns = choose_columns(table, options)
    if options.test_file is None:
        return plan_study(prepare(table, None, columns, options), estimators), None
    test_table = _read_test_file(table, columns, options.test_file, options)
    plan = plan_study(prepare(table, test_table, columns, options), estimators)
    return plan, source_of(options.test_file, test_table)


def _read_test_file(
    table: Table, columns: ColumnChoice, path: Path, options: StudyOptions
) -> Table:
    # It need not say its groups or times. Where it does, they must compare with the main file's.
    # Only numbered groups go as they are, since new ones may be named in words.
    steering = [
        name
        for role, name in columns.roles.items()
        if (role, kind_of(table.frame[name])) != ("group", "number")
    ]
    needed = table.schema([*columns.features, columns.target])
    return read_like(path, needed, options, optional=table.schema([*steering, *columns.related]))
