"""A job's own reading and checks, run on a form's values before the job is."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpstudio.api.files import read_data
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, Message, message
from gpstudio.options import InspectOptions, Options
from gpstudio.tables import Table
from gpstudio.web.advice import named_fields
from gpstudio.web.commands import COMMANDS, Values, as_list, is_set
from gpstudio.web.job_checks import CHECKS, READERS, Outlook
from gpstudio.web.job_messages import JobKind
from gpstudio.web.store import Result

# Those that change how a file is read.
READING_FIELDS = (*InspectOptions.model_fields, "failed", "related")
_KEPT_TABLES = 3


@dataclass(frozen=True)
class Check:
    table: Table | None = None  # as the job would read it
    options: Options | None = None  # set if the job may start
    outlook: Outlook = field(default_factory=Outlook)
    error: Message | None = None
    at_fault: str | None = None  # the field, where it is known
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
        return replace(found, at_fault=self._field_at_fault(kind, values, found.error))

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
                found = replace(found, table=self._read(READERS[kind], options))
            outlook = CHECKS[kind](options, table=found.table, file=self.file, model=self.model)
        except GPStudioError as error:
            return replace(found, error=error.message)
        except Exception as error:  # the form must stay usable, so that the cause can be undone
            traceback.print_exc()
            return replace(found, error=message("web.job.crashed", detail=repr(error)))
        return replace(found, options=options, outlook=outlook)

    def _best_reading(self, kind: JobKind, values: Values) -> Table:
        """The job's reading or, while the form is incomplete or wrong, the nearest that works."""
        command = COMMANDS[kind]
        with suppress(GPStudioError):
            return self._read(READERS[kind], command.parse(values, self.language))
        names = InspectOptions.model_fields.keys() & command.fields
        given = {name: values[name] for name in names if is_set(values.get(name))}
        with suppress(GPStudioError):
            return self._read(_inspect, InspectOptions.parse(given))
        bare = {name: value for name, value in given.items() if name not in command.column_fields}
        return self._read(_inspect, InspectOptions.parse(bare))

    def _read(self, reader: Callable[..., Table], options: Options) -> Table:
        """The last few readings are kept, as most settings do not change how a file is read."""
        reading = [getattr(options, name, None) for name in READING_FIELDS]
        key = repr((reader, reading))
        table = self._tables.pop(key, None) or reader(options, file=self.file, model=self.model)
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
        if error.key.startswith(("options.", "experiments.option.")) and {*named} & {*entered}:
            return next(name for name in named if name in entered)
        suspects = [name for name in entered if name not in ("target", "goal")]
        for name in sorted(suspects, key=lambda name: name not in named):
            if self._attempt(kind, values | {name: None}).error is None:
                return name
        if blamed := [name for name in named if name in entered]:
            return blamed[0]
        about = map(str, error.values.values())
        return "target" if {*as_list(values.get("target"))}.intersection(about) else None


def _inspect(options: Any, file: Path, **_: object) -> Table:
    return read_data(file, options, target=options.target, categorical=options.categorical)
