"""The levels at which a setting can be run, such as a simulation and an experiment."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import naming_the_line
from gpstudio.bayesopt.expressions import Vocabulary, unquoted
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.tables import Table
from gpstudio.tables.cells import as_text
from gpstudio.tables.fidelity import top_level
from gpstudio.tables.names import name_key, some

MOST_LEVELS = 8
_NOT_RUN = ("none", "无")


class Runs(NamedTuple):
    points: Matrix
    levels: Indices

    def plus(self, points: Matrix, levels: Indices | int) -> "Runs":
        levels = np.broadcast_to(levels, len(points))
        return Runs(np.vstack([self.points, points]), np.append(self.levels, levels))

    def at(self, level: int) -> Matrix:
        return np.asarray(self.points[self.levels == level])


@dataclass(frozen=True, eq=False)
class Fidelity:
    """A level is known by its place in `labels`. Level 0 is the one that matters."""

    column: str | None  # without one, every row is at level 0
    labels: tuple[object, ...]
    of_row: Indices
    costs: Vector | None = None  # (levels,) infinite for one that cannot be run

    @classmethod
    def of(cls, table: Table, options: SuggestOptions, words: Vocabulary) -> "Fidelity":
        if options.fidelity is None:
            if options.costs or options.fidelity_level is not None:
                option = "--costs" if options.costs else "--fidelity-level"
                raise GPStudioError("experiments.fidelity.needs-column", option=option)
            return cls(None, (None,), np.zeros(len(table.frame), dtype=int))
        with naming_the_line("fidelity", [options.fidelity], options.fidelity):
            table.require([column := words.column(options.fidelity)])
        cells = _one_spelling(table.frame[column])
        labels = cells.dropna().unique().tolist()
        if len(labels) > MOST_LEVELS:
            sizes = {"count": len(labels), "most": MOST_LEVELS}
            raise GPStudioError("experiments.fidelity.too-many", column=column, **sizes)
        if labels and (blank := cells.isna().to_numpy()).any():
            rows = some(table.source_rows[blank].tolist())
            raise GPStudioError("experiments.fidelity.blank", column=column, rows=rows)
        costs = _read_costs(options.costs, labels, words) if labels else {}
        top = _top(labels, options.fidelity_level, costs)
        labels.sort(key=lambda label: label != top)
        if costs and np.isinf(costs[top]):
            raise GPStudioError("experiments.fidelity.top-not-run", level=as_text(top))
        of_row = np.array([labels.index(cell) for cell in cells.tolist()], dtype=int)
        priced = np.array([costs[label] for label in labels]) if costs else None
        return cls(column, tuple(labels), of_row, priced)

    @property
    def names(self) -> list[str]:
        return [as_text(label) for label in self.labels]

    @property
    def choices(self) -> dict[int, float]:
        """The levels that may be suggested, and their costs."""
        costs = [1.0] if self.costs is None else self.costs.tolist()
        return {level: cost for level, cost in enumerate(costs) if np.isfinite(cost)}


def _one_spelling(cells: pd.Series) -> pd.Series:
    """A later "hf" is the earlier "HF"."""
    first: dict[str, object] = {}
    known = cells.dropna().unique().tolist()
    return cells.map({each: first.setdefault(name_key(each), each) for each in known})


def level_and_cost(line: str) -> tuple[str, str]:
    if not (parts := re.fullmatch("(.+)[=＝](.+)", line.strip())):
        raise GPStudioError("experiments.form.costs")
    return unquoted(parts[1].strip()), parts[2].strip()


def _read_costs(
    lines: Sequence[str], labels: list[object], words: Vocabulary
) -> dict[object, float]:
    costs: dict[object, float] = {}
    for line in lines:
        with naming_the_line("costs", lines, line):
            name, value = level_and_cost(line)
            if (label := top_level(labels, name)) in costs:
                raise GPStudioError("experiments.rule-error.twice", column=name)
            unused = name_key(value) in _NOT_RUN
            costs[label] = np.inf if unused else words.number(value)
            if not unused and not 0 < costs[label] < np.inf:
                raise GPStudioError("experiments.form.costs")
    if lines and (lacking := [as_text(label) for label in labels if label not in costs]):
        raise GPStudioError("experiments.fidelity.no-cost", levels=lacking, level=lacking[0])
    return costs


def _top(labels: list[object], given: str | None, costs: dict[object, float]) -> object:
    """Where names do not tell, it is the dearest: a finer mesh may have the smaller number."""
    run = {label: cost for label, cost in costs.items() if np.isfinite(cost)}
    dearest = [label for label, cost in run.items() if cost == max(run.values())]
    if given is not None or len(dearest) != 1:
        return top_level(labels, given)
    if all(isinstance(label, str) for label in labels):
        with suppress(GPStudioError):
            return top_level(labels)
    return dearest[0]
