"""How each command reads its table, and what it checks before it fits anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpstudio.api.campaign_file import read_campaign
from gpstudio.api.predict import read_new_rows
from gpstudio.api.study import check_study, read_study_table
from gpstudio.api.suggest import check_campaign, check_design
from gpstudio.bayesopt.problem import Problem
from gpstudio.locales import Message, message
from gpstudio.model_file import load_model
from gpstudio.report.records import MODEL_FILE
from gpstudio.study.run import opening_remarks
from gpstudio.tables import Table
from gpstudio.tables.names import some
from gpstudio.web.job_messages import JobKind
from gpstudio.web.store import Result

_LISTED_INPUTS = 20


@dataclass(frozen=True)
class Outlook:
    """What a job that passed its checks will do."""

    inputs: tuple[str, ...] | None = None
    notes: Sequence[Message] = ()
    warnings: Sequence[Message] = ()


def _inputs(names: Sequence[str]) -> Message:
    return message("web.table.inputs", count=len(names), columns=some(names, _LISTED_INPUTS))


def _check_study(options: Any, table: Table, **_: object) -> Outlook:
    plans = [plan for plan, _ in check_study(table, options)]
    inputs = (*dict.fromkeys(name for plan in plans for name in plan.prepared.data.features),)
    notes = [_inputs(inputs)]
    for plan in plans:
        target, train, test = plan.prepared.data.target, len(plan.split.train), len(plan.split.test)
        rows = {"rows": len(table.frame), "train": train, "test": test}
        notes += [message("web.table.rows", target=target, **rows), *opening_remarks(plan)[1:]]
    return Outlook(inputs, [*{str(note): note for note in notes}.values()])


def _campaign(problem: Problem) -> Outlook:
    space = message("experiments.note.space", rules=problem.space.rules)
    notes = [note for note in problem.notes if note not in problem.table.notes]
    return Outlook(problem.inputs, [_inputs(problem.inputs), space, *notes], problem.warnings)


def _read_new_rows(options: Any, file: Path, model: Result) -> Table:
    return read_new_rows(load_model(model.folder / MODEL_FILE), file, options, strict=False)


def _check_new_rows(options: Any, table: Table, **_: object) -> Outlook:
    table.require(table.problems)  # only the model's inputs were interpreted
    return Outlook()


def _read_labelled(options: Any, file: Path, model: Result) -> Table:
    from gpstudio.api.evaluate import read_labelled  # loads matplotlib

    fitted = load_model(model.folder / MODEL_FILE)
    target = options.target or fitted.annotations_["target"]
    return read_labelled(fitted, file, options, target, strict=False)


def _check_evaluation(options: Any, table: Table, **_: object) -> Outlook:
    from gpstudio.api.styling import resolve  # loads matplotlib

    resolve(options)
    return _check_new_rows(options, table)


def _check_style(options: Any, model: Result, **_: object) -> Outlook:
    from gpstudio.api.render import check_render  # loads matplotlib

    check_render(model.folder, options)
    return Outlook()


# Each is given the options, and `file` and `model` by name. A check is also given `table`.
READERS: dict[JobKind, Callable[..., Table]] = {
    "study": lambda options, file, **_: read_study_table(file, options),
    "suggestions": lambda options, file, **_: read_campaign(file, options).table,
    "predictions": _read_new_rows,
    "evaluation": _read_labelled,
}
CHECKS: dict[JobKind, Callable[..., Outlook]] = {
    "study": _check_study,
    "design": lambda options, **_: _campaign(check_design(options)[0]),
    "suggestions": lambda options, file, **_: _campaign(check_campaign(file, options)),
    "predictions": _check_new_rows,
    "evaluation": _check_evaluation,
    "render": _check_style,
}
