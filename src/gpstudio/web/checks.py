"""A job's own reading and checks, run on a form's values before the job is."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpstudio.api.files import read_data
from gpstudio.api.predict import read_for
from gpstudio.api.study import check_study, read_study_table
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, Message, message
from gpstudio.model_file import load_model
from gpstudio.options import InspectOptions, Options
from gpstudio.report.records import MODEL_FILE
from gpstudio.study.run import opening_remarks
from gpstudio.tables import Table
from gpstudio.tables.names import some
from gpstudio.web.advice import named_fields
from gpstudio.web.commands import COMMANDS, Values, as_list, is_set
from gpstudio.web.job_messages import JobKind
from gpstudio.web.store import Result

_LISTED_INPUTS = 20
_KEPT_TABLES = 3


@dataclass(frozen=True)
class Check:
    table: Table | None = None  # as the job would read it
    options: Options | None = None  # set if the job may start
    inputs: tuple[str, ...] | None = None
    notes: Sequence[Message] = ()
    error: Message | None = None
    field: str | None = None  # the one at fault, where that is known
    absent: Sequence[str] = ()  # columns that the form names and the table lacks


@dataclass
class Checker:
    file: Path | None
    model: Result | None  # the study, if the command uses one
    language: Language
    _tables: dict[str, Table] = field(default_factory=dict)

    def check(self, kind: JobKind, values: Values) -> Check:
        found = self._attempt(kind, values)
        if found.error is None:
            return found
        return replace(found, field=self._field_at_fault(kind, values, found.error))

    def _attempt(self, kind: JobKind, values: Values) -> Check:
        command, found = COMMANDS[kind], Check()
        try:
            if self.file is not None:
                table = self._best_reading(kind, values)
                values, absent = command.applicable(values, table.frame.columns)
                found = Check(table, absent=absent)
                found = replace(found, table=self._best_reading(kind, values))
            options = command.parse(values, self.language)
            if self.file is not None:
                found = replace(found, table=self._read(_READERS[kind], options))
            inputs, notes = _CHECKS[kind](
                self.file if kind == "suggestions" else found.table, options
            )
        except GPStudioError as error:
            return replace(found, error=error.message)
        return replace(found, options=options, inputs=inputs, notes=notes)

    def _best_reading(self, kind: JobKind, values: Values) -> Table:
        """The job's reading or, while the form is incomplete or wrong, the nearest that works."""
        command = COMMANDS[kind]
        with suppress(GPStudioError):
            return self._read(_READERS[kind], command.parse(values, self.language))
        names = InspectOptions.model_fields.keys() & command.fields
        given = {name: values[name] for name in names if is_set(values.get(name))}
        with suppress(GPStudioError):
            return self._read(_inspect, InspectOptions.parse(given))
        bare = {name: value for name, value in given.items() if name not in command.column_fields}
        return self._read(_inspect, InspectOptions.parse(bare))

    def _read(self, reader: Callable[..., Table], options: Options) -> Table:
        """The last few readings are kept, as most settings do not change how a file is read."""
        reading = [getattr(options, name, None) for name in InspectOptions.model_fields]
        key = repr((reader, reading))
        table = self._tables.pop(key, None) or reader(self.file, options, self.model)
        self._tables = dict([*self._tables.items(), (key, table)][-_KEPT_TABLES:])
        return table

    def _field_at_fault(self, kind: JobKind, values: Values, error: Message) -> str | None:
        """An entry that the error names, or else one without which it does not arise."""
        command = COMMANDS[kind]
        specs, named = command.options.model_fields, named_fields(error)
        if error.key == "options.required":
            return named[0]
        entered = [n for n in command.fields if is_set(values.get(n)) and n != "sheet"]
        entered = [n for n in entered if as_list(values[n]) != as_list(specs[n].default)]
        if error.key.startswith("options."):
            return next((name for name in named if name in entered), None)
        suspects = [name for name in entered if name not in ("target", "goal")]
        for name in sorted(suspects, key=lambda name: name not in named):
            if self._attempt(kind, values | {name: None}).error is None:
                return name
        if blamed := [name for name in named if name in entered]:
            return blamed[0]
        about = map(str, error.values.values())
        return "target" if {*as_list(values.get("target"))}.intersection(about) else None


def _inspect(file: Path, options: Any, _: object) -> Table:
    return read_data(file, options, target=options.target, categorical=options.categorical)


def _inputs(names: Sequence[str]) -> Message:
    return message("web.table.inputs", count=len(names), columns=some(names, _LISTED_INPUTS))


def _check_study(table: Table, options: Any) -> tuple[tuple[str, ...], list[Message]]:
    plans = [plan for plan, _ in check_study(table, options)]
    inputs = dict.fromkeys(name for plan in plans for name in plan.prepared.data.features)
    notes = []
    for plan in plans:
        _, *remarks = opening_remarks(plan)
        target, train, test = plan.prepared.data.target, len(plan.split.train), len(plan.split.test)
        rows = {"rows": len(table.frame), "train": train, "test": test}
        notes += [message("web.table.rows", target=target, **rows), *remarks]
    return (*inputs,), [_inputs([*inputs]), *{str(note): note for note in notes}.values()]


def _check_suggestions(file: Path, options: Any) -> tuple[tuple[str, ...], list[Message]]:
    from gpstudio.api.suggest import check_campaign

    problem = check_campaign(file, options)
    space = message("experiments.note.space", rules=problem.space.rules)
    notes = [note for note in problem.notes if note not in problem.table.notes]
    return problem.inputs, [_inputs(problem.inputs), space, *problem.warnings, *notes]


def _read_for_model(file: Path, options: Any, study: Result) -> Table:
    return read_for(load_model(study.folder / MODEL_FILE), file, options, strict=False)


def _check_predictions(table: Table, _: object) -> tuple[None, list[Message]]:
    table.require(table.problems)  # only the model's inputs were interpreted
    return None, []


_READERS: dict[JobKind, Callable[..., Table]] = {
    "study": lambda file, options, _: read_study_table(file, options),
    "suggestions": _inspect,
    "predictions": _read_for_model,
}
_CHECKS: dict[JobKind, Callable[..., tuple[tuple[str, ...] | None, list[Message]]]] = {
    "study": _check_study,
    "suggestions": _check_suggestions,
    "predictions": _check_predictions,
}
