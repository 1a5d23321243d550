"""What a workbook carries between rounds: options that leave nothing to infer."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpstudio.bayesopt.constraints import SPACE_OPTIONS, Constraints
from gpstudio.bayesopt.expressions import Vocabulary, quoted, shown
from gpstudio.bayesopt.fidelity import level_and_cost
from gpstudio.bayesopt.options import SuggestOptions, level_list
from gpstudio.bayesopt.problem import Problem
from gpstudio.bayesopt.variables import Variable
from gpstudio.engine.arrays import Matrix
from gpstudio.errors import GPStudioError
from gpstudio.options import is_list
from gpstudio.tables.cells import is_missing_mark
from gpstudio.tables.names import matching, name_key
from gpstudio.tables.table import kind_of

Lines = dict[str, list[str]]  # by option

_STATE = re.compile(r"(\w+) round=(\d{1,9}) rows=(\d{1,9}) results=(\d{1,9})")
_AS_GIVEN = ("limit", "tolerance", "noise_std", "failed", "missing", "decimal", "date_order")
_RANGES = ("bounds", "levels", "step", "integer", "log", "fix")
# An option that the user gives anew for a column replaces these others for it too.
_OVERRIDES = {
    "fix": (*_RANGES, "follows"),
    "bounds": ("fix", "follows"),
    "levels": ("fix", "follows"),
    "step": ("fix", "integer", "log"),
    "integer": ("fix", "step", "log"),
    "log": ("fix", "step", "integer"),
    "features": ("exclude", "context"),
}
_ADDED_TO = (*SPACE_OPTIONS, "limit", "tolerance", "context", "costs")
_NO_LONGER_INPUTS = ("target", "limit", "exclude", "context")


@dataclass(frozen=True)
class Record:
    name: str  # the same in every round of one campaign
    round: int
    returned: int  # the first row of the table that awaited its result
    results: int  # how many rows had one, or had failed
    units: dict[str, str] = field(default_factory=dict)  # that the cells carried, by column
    options: Lines = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[tuple[str, str]]) -> "Record | None":
        """From the sheet's rows, which the user may have edited. None if it is not such a sheet."""
        lines: Lines = {}
        for option, value in rows:
            if option.strip() and value.strip():
                lines.setdefault(option.strip("- ").replace("-", "_"), []).append(value.strip())
        state = _STATE.fullmatch(lines.pop("campaign", [""])[0])
        if state is None:
            return None
        units = dict(line.rpartition("=")[::2] for line in lines.pop("unit", ()))
        # A workbook may come from anyone, so it cannot name files to read or write.
        lines = {name: lines[name] for name in lines if name not in ("out", "candidates")}
        return cls(state[1], int(state[2]), int(state[3]), int(state[4]), units, lines)

    @property
    def rows(self) -> list[tuple[str, str]]:
        state = f"{self.name} round={self.round} rows={self.returned} results={self.results}"
        lines = {
            **self.options,
            "unit": [f"{column}={unit}" for column, unit in self.units.items()],
            "campaign": [state],
        }
        return [(name.replace("_", "-"), line) for name in lines for line in lines[name]]

    @property
    def values(self) -> dict[str, Any]:
        """The options, as `SuggestOptions.parse` takes them."""
        fields = SuggestOptions.model_fields
        return {
            name: lines if name not in fields or is_list(fields[name].annotation) else lines[-1]
            for name, lines in self.options.items()
        }


def next_record(
    problem: Problem, options: SuggestOptions, suggested: Matrix, before: Record | None
) -> Record:
    lines, done = _settled_options(problem, options), problem.finished
    name = hashlib.sha256(repr(lines).encode() + suggested.tobytes()).hexdigest()[:8]
    return Record(
        name if before is None else before.name,
        1 if before is None else before.round + 1,
        int(np.append(problem.pending, True).argmax()),
        int(done.sum()),
        {column: unit for column, unit in problem.table.units.items() if unit},
        lines,
    )


def _settled_options(problem: Problem, options: SuggestOptions) -> Lines:
    """With these, a later round has the same goals, roles and design space whatever its rows."""
    constraints, roles, frame = problem.constraints, problem.roles, problem.frame
    settings = [each.name for each in problem.space.variables]
    modelled = {*roles.inputs, *roles.constants}
    lines: Lines = {
        "target": [*problem.targets],
        "goal": [goal.text for goal in problem.goals],
        "weights": [f"{g.column}={shown(g.weight)}" for g in problem.goals if g.weight is not None],
        "batch": [str(options.batch)],
        "features": [name for name in frame if name in modelled],
        "categorical": [name for name in settings if kind_of(frame[name]) == "category"],
        "context": [*roles.context],
        **{option: [] for option in _RANGES},
    }
    if problem.candidates is None:
        for option, line in (pair for each in problem.space.variables for pair in _range(each)):
            lines[option].append(line)
    else:  # the list itself is the design space
        lines |= {option: [*getattr(options, option)] for option in _RANGES}
    if (fidelity := problem.fidelity).column is not None:
        lines |= {"fidelity": [fidelity.column], "fidelity_level": fidelity.names[:1]}
        lines["costs"] = [*options.costs]
    lines["constraint"] = [*options.constraint]
    lines["totals"] = [
        f"{' + '.join(map(quoted, each.weights))} = {shown(each.low)}"
        for each in constraints.totals
    ]
    lines["condition"] = [
        f"{each.column} = {each.value} if {each.leader} = {each.levels}"
        for each in constraints.conditions
    ]
    lines["at_most"] = [*options.at_most]
    lines["follows"] = [f"{name}={leader}" for name, leader in constraints.follows.items()]
    for option in _AS_GIVEN:
        value = getattr(options, option)
        lines[option] = [value] if isinstance(value, str) else [*(value or ())]
    labels = (str(level) for each in problem.space.variables for level in each.levels)
    if any(
        is_missing_mark(label, among_values=False) for label in labels
    ):  # a level named "NA" is no blank
        lines["missing"] = list(dict.fromkeys([*lines["missing"], "none"]))
    lines["infer"] = ["false"]
    return {option: given for option, given in lines.items() if given}


def _range(variable: Variable) -> Iterator[tuple[str, str]]:
    name = variable.name
    if variable.levels:
        yield "levels" if variable.width else "fix", f"{name}={level_list(variable.allowed)}"
    elif not variable.width:
        yield "fix", f"{name}={variable.text(variable.low)}"
    else:
        low, high = map(variable.text, variable.log_ends or (variable.low, variable.high))
        yield "bounds", f"{name}={low}:{high}"
        if variable.step:
            yield "step", f"{name}={variable.text(variable.step)}"
        if variable.log_ends:
            yield "log", name


def resumed(
    stored: Mapping[str, Any], given: Mapping[str, Any], words: Vocabulary
) -> dict[str, Any]:
    """The stored options under those given now. A rule replaces only those on the same columns."""
    new = {
        option: [_subject(option, line, words) for line in lines]
        for option, lines in given.items()
        if isinstance(lines, tuple)
    }
    gone = {name for option in _NO_LONGER_INPUTS for each in new.get(option, ()) for name in each}
    if "fidelity" in given:
        gone |= (column := _subject("fidelity", given["fidelity"], words))
        if column != _subject("fidelity", stored.get("fidelity", ""), words):
            stored = {o: v for o, v in stored.items() if o not in ("fidelity_level", "costs")}
    if "features" in given:
        kept = {name for each in new["features"] for name in each}
        gone |= {name for name in stored.get("features", ()) if name not in kept}
    # A mixture keeps its total, and so the range of a component that the model no longer sees.
    rules = (line for option in ("constraint", "totals") for line in stored.get(option, ()))
    summed = {name for line in rules for name in _subject("constraint", line, words)}

    def stays(option: str, line: str) -> bool:
        subject = _subject(option, line, words)
        rivals = [option, *(other for other, loses in _OVERRIDES.items() if option in loses)]
        if any(subject in new.get(other, ()) for other in rivals):
            return False
        if option in (*SPACE_OPTIONS, "tolerance"):
            return not subject & (gone - summed)
        return option != "features" or not subject & gone

    merged = dict(stored)
    for option in {*_ADDED_TO, "features"} & merged.keys():
        merged[option] = [line for line in merged[option] if stays(option, line)]
    if "target" in given and [set(each) for each in new["target"]] != [
        {n} for n in stored.get("target", ())
    ]:
        merged = {o: v for o, v in merged.items() if o not in ("goal", "weights", "noise_std")}
        limits = merged.get("limit", ())
        merged["limit"] = [x for x in limits if [_subject("limit", x, words)] != new["target"]]
    for option, value in given.items():
        adds = option in (*_ADDED_TO, "categorical", "missing")
        merged[option] = list(dict.fromkeys([*merged.get(option, ()), *value])) if adds else value
    if "features" not in given:
        set_now = (n for o in ("bounds", "levels") for each in new.get(o, ()) for n in each - gone)
        merged["features"] = list(dict.fromkeys([*merged.get("features", ()), *set_now]))
    return merged


def _subject(option: str, line: str, words: Vocabulary) -> frozenset[str]:
    """The columns or the level that a line is about. A faulty line is reported later."""
    try:
        if option == "costs":
            return frozenset([name_key(level_and_cost(line)[0])])
        if option in ("limit", "tolerance"):
            return frozenset(
                [
                    words.interval(line, option)[0]
                    if option == "limit"
                    else words.assignment(line, option)[0]
                ]
            )
        if option not in SPACE_OPTIONS:
            return frozenset(matching(words.columns, line) or words.names(line))
        constraints = Constraints(words)
        constraints.add(option, line)
        return frozenset([*constraints.columns, *constraints.follows])
    except GPStudioError:
        return frozenset([line])
