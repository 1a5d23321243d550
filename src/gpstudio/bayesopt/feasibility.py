"""Exact answers about the constraints, by mixed-integer programming."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from gpstudio.bayesopt.space import Constraint, DesignSpace
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message

_NODES = 2000  # a count and not a time, so that a slower machine gives the same answer


def nearest_settings(space: DesignSpace, starts: Matrix) -> Matrix:
    """A setting near each start, for spaces so thin that `repair` seldom lands in them."""
    found = [_nearest(space, starts[0])]
    if found[0] is None:
        raise _conflict(space)
    found += [_nearest(space, start) for start in starts[1:]]
    points, valid = space.repair(np.array([point for point in found if point is not None]))
    if not valid.any():
        raise _conflict(space, [switch.rule for switch in space.switches])
    return np.asarray(points[valid])


def _nearest(space: DesignSpace, start: Vector) -> Vector | None:
    """The unknowns are each variable's count of units above `low`, and its gap from the start."""
    d, width = len(start), np.where(space.width > 0, space.width, 1.0)
    unit = np.where(space.step > 0, space.step, width)
    share, wanted, gap = np.diag(unit / width), (start - space.low) / width, np.eye(d)
    # The solver's tolerance is absolute, so the sums are scaled up to make it negligible.
    scale = 1e3 / space.reach
    low, high = (space.edges - space.weights @ space.low) * scale
    sums = space.weights * unit * scale[:, None]
    result = milp(
        np.repeat([0.0, 1.0], d),
        integrality=np.append(space.step > 0, np.zeros(d)),
        bounds=Bounds(0, np.append(np.rint(space.width / unit), np.full(d, np.inf))),
        constraints=[
            LinearConstraint(np.hstack([sums, 0 * sums]), low, high),
            LinearConstraint(np.hstack([share, -gap]), ub=wanted),
            LinearConstraint(np.hstack([share, gap]), lb=wanted),
        ],
        options={"node_limit": _NODES, "mip_rel_gap": 0.5},
    )
    return None if result.x is None else np.asarray(space.low + unit * result.x[:d])


def _conflict(space: DesignSpace, switches: Sequence[Message] = ()) -> GPStudioError:
    """Name only constraints that are needed for the conflict, and the ranges that they involve."""

    def possible(constraints: Sequence[Constraint]) -> bool:
        return _nearest(replace(space, constraints=tuple(constraints)), space.low) is not None

    needed = list(space.constraints)
    for constraint in space.constraints:
        others = [other for other in needed if other is not constraint]
        if others and not possible(others):
            needed = others
    involved = np.flatnonzero(np.any([constraint.weights for constraint in needed], axis=0))
    return GPStudioError(
        "experiments.impossible",
        constraints=[*(constraint.rule for constraint in needed), *switches],
        ranges=[space.variables[j].rule for j in involved],
    )
