"""The settings that an experiment may take.

A setting is a point: one number per variable in the user's units, with a category as its place
among the variable's levels, and a number that spans decades as its logarithm.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gpstudio.bayesopt.variables import Variable
from gpstudio.engine.arrays import Array, Indices, Mask, Matrix, Vector
from gpstudio.locales import Message

_SLACK = 1e-10  # of a constraint's reach: rounding error, and no more
_RIDGE = 1e-14

Box = tuple[Array, Array]  # low and high ends: (variables,) or (points, variables)


@dataclass(frozen=True)
class Constraint:
    """low ≤ weights · point ≤ high."""

    rule: Message
    weights: Vector
    low: float
    high: float


@dataclass(frozen=True)
class Condition:
    """One variable takes `value`, even beyond its range, where another has one of some levels."""

    rule: Message
    variable: int
    value: float
    leader: int
    levels: Vector

    @property
    def variables(self) -> list[int]:
        return [self.variable, self.leader]

    def applies(self, points: Matrix) -> Mask:
        return np.asarray(np.isclose(points[:, [self.leader]], self.levels, 1e-9, 0).any(axis=1))

    def pin(self, points: Matrix, pins: Matrix, space: "DesignSpace") -> None:
        pins[self.applies(np.where(np.isnan(pins), points, pins)), self.variable] = self.value


@dataclass(frozen=True)
class AtMost:
    """No more than `count` of some variables differ from zero. The smallest give way."""

    rule: Message
    variables: list[int]
    count: int

    def pin(self, points: Matrix, pins: Matrix, space: "DesignSpace") -> None:
        amounts = np.abs(np.where(np.isnan(pins), points, pins)[:, self.variables])
        shares = amounts / np.maximum(space.width[self.variables], 1e-100)  # a fixed amount stays
        order = np.argsort(-shares, axis=1, kind="stable")
        np.put_along_axis(pins, np.array(self.variables)[order[:, self.count :]], 0.0, axis=1)
        for j in self.variables:  # an ingredient may be left out, whatever its range
            pins[(points[:, j] == 0) & (space.low[j] > 0) & (space.width[j] > 0), j] = 0.0


@dataclass(frozen=True)
class DesignSpace:
    variables: tuple[Variable, ...]
    constraints: tuple[Constraint, ...] = ()
    switches: tuple[Condition | AtMost, ...] = ()  # rules that pin a variable at some points

    def _each(self, field: str) -> Vector:
        return np.array([getattr(variable, field) for variable in self.variables], dtype=float)

    @cached_property
    def low(self) -> Vector:
        return self._each("low")

    @cached_property
    def high(self) -> Vector:
        return self._each("high")

    @cached_property
    def width(self) -> Vector:
        return self._each("width")

    @cached_property
    def step(self) -> Vector:
        return self._each("step")

    @cached_property
    def resolution(self) -> Vector:
        return self._each("resolution")

    @cached_property
    def categories(self) -> Indices:
        return np.flatnonzero([bool(variable.levels) for variable in self.variables])

    @cached_property
    def weights(self) -> Matrix:
        """(constraints, variables)"""
        return np.reshape([each.weights for each in self.constraints], (-1, len(self.variables)))

    @cached_property
    def edges(self) -> Matrix:
        """(2, constraints): their low and high ends."""
        return np.reshape([(each.low, each.high) for each in self.constraints], (-1, 2)).T

    @cached_property
    def reach(self) -> Vector:
        """How far each constraint's sum can move; 1 where it cannot."""
        reach = np.linalg.norm(self.weights * self.width, axis=1)
        return np.where(reach > 0, reach, 1.0)

    @cached_property
    def _tolerance(self) -> Vector:
        size = np.abs(self.weights) @ np.maximum(np.abs(self.low), np.abs(self.high))
        return np.asarray(_SLACK * self.reach + 1e-15 * size)

    @property
    def size(self) -> float:
        """How many settings there are before the constraints; infinite with a free number."""
        counts = (v.width / v.step + 1 if v.step else math.inf for v in self.variables if v.width)
        return math.prod(counts)

    @property
    def rules(self) -> list[Message]:
        parts = (self.variables, self.constraints, self.switches)
        return [part.rule for kind in parts for part in kind]

    @property
    def without_steps(self) -> "DesignSpace":
        free = (each if each.levels else replace(each, step=0.0) for each in self.variables)
        return replace(self, variables=tuple(free))

    def encode(self, frame: pd.DataFrame) -> Matrix:
        return np.column_stack([each.encode(frame[each.name]) for each in self.variables])

    def decode(self, points: Matrix) -> pd.DataFrame:
        columns = zip(self.variables, points.T, strict=True)
        return pd.DataFrame({each.name: each.decode(values) for each, values in columns})

    def every_setting(self) -> Matrix:
        counts = [round(v.width / v.step) + 1 if v.width else 1 for v in self.variables]
        points = np.zeros((math.prod(counts), len(counts)))
        varying = np.flatnonzero(self.width)
        places = np.indices([counts[j] for j in varying]).reshape(len(varying), len(points))
        points[:, varying] = places.T
        points = self.low + self.step * points
        if self.switches:
            points = np.unique(points.clip(*self.box(points)), axis=0)
        return np.asarray(points[self.satisfied(points)])

    def satisfied(self, points: Matrix) -> Vector:
        """Whether each point meets the linear constraints."""
        return np.asarray((np.abs(self._shortfall(points)) <= self._tolerance).all(axis=1))

    def contains(self, points: Matrix) -> Mask:
        """Whether each point is also within its box and on the steps."""
        kept = np.abs(self._rounded(points, self.step, self.box(points)) - points)
        return np.asarray((kept <= 1e-9 * self.step).all(axis=1) & self.satisfied(points))

    def box(self, points: Matrix) -> Box:
        """The bounds that hold at each point: those of a pinned variable meet."""
        if not self.switches:
            return self.low, self.high
        pins = np.full(points.shape, np.nan)
        settled = np.where(self.step > 0, self._on_grid(points, self.step), points)
        settled = np.where(points == 0, 0.0, settled.clip(self.low, self.high))
        for switch in self.switches:
            switch.pin(settled, pins, self)
        free = np.isnan(pins)
        return np.where(free, self.low, pins), np.where(free, self.high, pins)

    def is_new(self, points: Matrix, others: Matrix) -> Vector:
        """Whether each point differs from all the others by something that could be set.

        A blank matches nothing.
        """
        same = np.ones((len(points), len(others)), dtype=bool)
        for j, resolution in enumerate(self.resolution):
            same &= np.abs(points[:, j, None] - others[:, j]) <= 0.49 * resolution
        return np.asarray(~same.any(axis=1))

    def repair(self, points: Matrix) -> tuple[Matrix, Mask]:
        """Nearby points within the bounds and on the steps, and which meet the constraints."""
        box = self.box(points)
        if not self.constraints:
            return self._rounded(points, self.step, box), np.ones(len(points), dtype=bool)
        tied = self.weights.any(axis=0)
        points = np.where(tied, points, self._rounded(points, self.step, box))
        free = tied & (self.width > 0)
        points = self._settle(points, free, box)
        # The finer variables absorb the rounding of the coarser ones, so a sum stays whole.
        for j in self._coarsest_first(self.step, free):
            points[:, j], free[j] = self._rounded(points, self.step, box)[:, j], False
            points = self._settle(points, free, box)
        return points, self.contains(points) if self.switches else self.satisfied(points)

    def tidy(self, points: Matrix) -> Matrix:
        """Drop the digits that nobody could set, wherever the rules allow it."""
        loose, box, given = (self.step == 0) & (self.width > 0), self.box(points), points
        free = loose & self.weights.any(axis=0)
        points = np.where(loose & ~free, self._rounded(points, self.resolution, box), points)
        for j in self._coarsest_first(self.resolution, free):
            trial = points.copy()
            trial[:, j], free[j] = self._rounded(points, self.resolution, box)[:, j], False
            trial = self._settle(trial, free, box)
            points = np.where(self.satisfied(trial)[:, None], trial, points)
        return np.where(self.contains(points)[:, None], points, given) if self.switches else points

    def _coarsest_first(self, spacing: Vector, among: Vector) -> Sequence[int]:
        effect = spacing * (np.abs(self.weights) / self.reach[:, None]).max(axis=0, initial=0)
        return [j for j in np.argsort(-effect, kind="stable").tolist() if among[j] and spacing[j]]

    def _on_grid(self, points: Matrix, spacing: Vector) -> Matrix:
        origin, unit = np.where(self.step > 0, self.low, 0.0), np.where(spacing > 0, spacing, 1.0)
        return np.asarray(origin + unit * np.rint((points - origin) / unit))

    def _rounded(self, points: Matrix, spacing: Vector, box: Box) -> Matrix:
        return np.asarray(np.where(spacing > 0, self._on_grid(points, spacing), points).clip(*box))

    def _shortfall(self, points: Matrix) -> Matrix:
        sums = points @ self.weights.T
        return np.asarray(sums.clip(*self.edges) - sums)

    def _settle(self, points: Matrix, free: Vector, box: Box) -> Matrix:
        """Move the free variables the least way that meets the constraints.

        A bound or a constraint, once crossed, holds from then on, so this ends in a few rounds.
        It may corner a point, which `satisfied` then rejects.
        """
        scaled = self.weights * self.width / self.reach[:, None]
        low, high = (np.broadcast_to(edge, points.shape) for edge in box)
        points, movable = points.clip(low, high), free & (low < high)
        active = np.tile(self.edges[0] == self.edges[1], (len(points), 1))
        for _ in range(free.sum() + len(scaled)):
            shortfall = self._shortfall(points)
            broken = np.abs(shortfall) > self._tolerance / 4
            rows = np.flatnonzero(broken.any(axis=1) & movable.any(axis=1))
            if not len(rows):
                break
            active |= broken
            A = scaled * active[rows, :, None] * movable[rows, None, :]
            gram = A @ A.mT + _RIDGE * np.eye(len(scaled))
            pull = np.linalg.solve(gram, (shortfall[rows] / self.reach)[..., None])
            moved = points[rows] + self.width * (pull * A).sum(axis=1)
            points[rows] = moved.clip(low[rows], high[rows])
            movable[rows] &= points[rows] == moved
        return np.asarray(points)
