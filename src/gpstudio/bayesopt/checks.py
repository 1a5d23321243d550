"""Slips in the rows that come back: a jump in scale, a mistyped label or a broken rule."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import Constraints
from gpstudio.bayesopt.expressions import shown
from gpstudio.bayesopt.problem import Problem
from gpstudio.bayesopt.space import AtMost
from gpstudio.bayesopt.variables import find_levels, nearest_level
from gpstudio.engine.arrays import Mask, Vector
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables import Table
from gpstudio.tables.names import matching, some
from gpstudio.tables.table import kind_of

_JUMP = 10.0  # times the largest of the other values
_TIGHT = 4.0  # the most that the largest of them may be, over their median
_ROUNDING = 0.011  # of a sum or a range: what weighing and rounding may add


def check_scale(problem: Problem, returned: int | None) -> None:
    """Stop where later rows are in another unit, as 91 is among fractions.

    `returned` is the first row that was still open when the workbook was written, if it is ours.
    """
    table = problem.table
    names = (*problem.results, *(() if returned is None else problem.inputs))
    for name, level in product(names, range(len(problem.fidelity.labels))):
        if kind_of(table.frame[name]) != "number":
            continue
        # Each level may have a unit of its own.
        values = table.frame[name].where(problem.fidelity.of_row == level).to_numpy(float)
        if returned is None and (values < 0).any():  # then they are no fractions
            continue
        variable = next((each for each in problem.space.variables if each.name == name), None)
        odd = _jumped(np.abs(values), returned, name in table.percent)
        if variable is not None:  # a setting that the design space allows is no slip
            low, high = variable.log_ends or (variable.low, variable.high)
            odd &= (values < low) | (values > high)
        if odd.any():
            usual = values[~odd & np.isfinite(values)]
            raise GPStudioError(
                "experiments.scale-jump",
                column=name,
                rows=some(table.source_rows[odd].tolist()),
                value=shown(values[odd][0]),
                low=shown(usual.min()),
                high=shown(usual.max()),
            )


def _jumped(sizes: Vector, returned: int | None, percent: bool) -> Mask:
    """A real find is rarely 100 or 1,000 times some earlier values that all lie close together."""
    none, rows = np.zeros(len(sizes), dtype=bool), np.arange(len(sizes))
    known = sizes[np.isfinite(sizes)]
    if not len(known):
        return none
    if returned is None:  # then only percentages after fractions are clear enough
        returned = int(np.argmax(sizes > 1))
        if np.count_nonzero(sizes[:returned] > 0) < 5:
            return none
    late = np.isfinite(sizes) & (rows >= returned)
    before = known[: len(known) - late.sum()]
    if len(before) < 3 or not before.max():
        return none
    top, fractions = before.max(), before.max() <= 1
    if percent and fractions:
        return np.asarray(late & (sizes > 2))
    if top > _TIGHT * np.median(before):
        return none
    above = late & (sizes > (1 if fractions else 10) * _JUMP * top)
    if above.any() and not (late & (sizes > 3 * top) & ~above).any():
        return np.asarray(above)
    # One small result may be a failure, so it takes the whole batch to show a smaller unit.
    small = late & (sizes > 0) & (sizes < before.min() / (2 * _JUMP))
    return np.asarray(small) if small.sum() == late.sum() > 1 else none


def with_known_labels(table: Table, constraints: Constraints, returned: int) -> Table:
    """Mend the letter case of returned labels, and stop at a misspelt one."""
    frame = table.frame.copy()
    for name, cells in table.frame.items():
        allowed = constraints.allowed.get(name)
        texts = [] if allowed is None else allowed.levels or list(filter(None, [allowed.fix]))
        if kind_of(cells) != "category" or not texts:
            continue
        earlier = cells[:returned].dropna().unique().tolist()
        listed = (str(level) for text in texts for level in find_levels(text, earlier))
        known = list(dict.fromkeys([*map(str, earlier), *listed]))
        for row, label in cells[returned:].dropna().items():
            if str(label) in known:
                continue
            if len(same := matching(known, str(label))) == 1:
                frame.loc[row, name] = same[0]
            elif (nearest := nearest_level(label, known)) is not None:
                where = {"column": name, "row": int(table.source_rows[row])}
                raise GPStudioError("experiments.mistyped", **where, value=label, nearest=nearest)
    return replace(table, frame=frame)


def broken_rules(problem: Problem, returned: int | None) -> Iterator[Message]:
    """A total or a condition should hold in any row. Other rules bind only the returned ones."""
    space, points = problem.space, problem.points
    late = np.arange(len(points)) >= (len(points) if returned is None else returned)
    broken: list[tuple[Message, Mask]] = []
    low, high = (np.broadcast_to(edge, points.shape) for edge in space.box(np.nan_to_num(points)))
    for j, variable in enumerate(space.variables):
        slack = 0.0 if variable.levels else _ROUNDING * (variable.width or abs(variable.low))
        outside = (points[:, j] < variable.low - slack) | (points[:, j] > variable.high + slack)
        pinned = (low[:, j] == high[:, j]) & (points[:, j] == low[:, j])
        broken.append((variable.rule, late & outside & ~pinned))
    for each in space.constraints:
        parts = (points * each.weights)[:, each.weights != 0]
        sums, slack = parts.sum(axis=1), _ROUNDING * np.abs(parts).sum(axis=1).clip(1e-300)
        outside = (sums < each.low - slack) | (sums > each.high + slack)
        # An equation that most earlier rows break is new, and they are not at fault.
        kept = each.low == each.high and 2 * outside[~late].sum() < np.sum(~late)
        broken.append((each.rule, outside & (late | kept)))
    for switch in space.switches:
        if isinstance(switch, AtMost):
            used = np.count_nonzero(np.nan_to_num(points[:, switch.variables]), axis=1)
            broken.append((switch.rule, late & (used > switch.count)))
        else:
            differs = np.abs(points[:, switch.variable] - switch.value) > 0
            broken.append((switch.rule, switch.applies(points) & differs))
    for rule, rows in broken:
        if rows.any():
            yield message("experiments.note.broken", rule=rule, rows=source_rows(problem, rows))


def source_rows(problem: Problem, rows: Mask | pd.Series) -> list[object] | Message:
    return some(problem.table.source_rows[rows].tolist())
