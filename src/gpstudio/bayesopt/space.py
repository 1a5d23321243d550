"""The settings that an experiment may take.

A setting is a point: one number per variable in the user's units, with a category as its place
among the variable's levels, and a number that spans decades as its logarithm.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.locales import Message

_SLACK = 1e-10  # of a constraint's reach: rounding error, and no more
_SHOWN_DIGITS = 3  # a free number is rounded to this many digits of its range, or one more
_RIDGE = 1e-14


@dataclass(frozen=True)
class Variable:
    name: str
    rule: Message  # its range in words
    low: float
    high: float
    step: float = 0.0  # counted from `low`, and reaching `high`; 0 for any value between them
    levels: tuple[object, ...] = ()  # a category's labels; the first `high + 1` may be chosen
    log_ends: tuple[float, float] | None = None  # if set, `low` and `high` are log10 of these

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def resolution(self) -> float:
        """Its step or, without one, the finest digit that is worth setting."""
        if self.step or not self.width:
            return self.step
        return float(10.0 ** (math.floor(math.log10(self.width)) - _SHOWN_DIGITS))

    def encode(self, cells: pd.Series) -> Vector:
        """NaN for a blank."""
        if not self.levels:
            values = cells.to_numpy(float, na_value=np.nan)
            return np.asarray(np.log10(values) if self.log_ends else values)
        places = {level: float(place) for place, level in enumerate(self.levels)}
        return np.array([places.get(cell, np.nan) for cell in cells.tolist()], dtype=float)

    def decode(self, values: Vector) -> list[object]:
        if self.levels:
            return [self.levels[int(place)] for place in values]
        if self.log_ends:
            numbers = [float(f"{10**value:.{_SHOWN_DIGITS}e}") for value in values]
            return list(np.clip(numbers, *self.log_ends))
        if not self.width:
            return [self.low] * len(values)
        if self.step and not self.step % 1 and not self.low % 1:
            return [round(value) for value in values.tolist()]
        digits = 12 - math.floor(math.log10(self.width))  # so that 3 · 0.1 is 0.3
        # A candidate's own digits are not touched, unless they look like such a remnant.
        short = [round(v, digits) + 0.0 for v in values.tolist()]
        plain = [s if s == round(s, digits - 3) else v for s, v in zip(short, values, strict=True)]
        return [float(min(max(value, self.low), self.high)) for value in plain]


@dataclass(frozen=True)
class Constraint:
    """low ≤ weights · point ≤ high."""

    rule: Message
    weights: Vector
    low: float
    high: float


@dataclass(frozen=True)
class DesignSpace:
    variables: tuple[Variable, ...]
    constraints: tuple[Constraint, ...] = ()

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
        return [part.rule for part in self.variables] + [part.rule for part in self.constraints]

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
        return np.asarray(points[self.satisfied(points)])

    def satisfied(self, points: Matrix) -> Vector:
        """Whether each point meets the linear constraints."""
        return np.asarray((np.abs(self._shortfall(points)) <= self._tolerance).all(axis=1))

    def contains(self, points: Matrix) -> Vector:
        """Whether each point is also within the bounds and on the steps."""
        kept = np.abs(self._rounded(points, self.step) - points) <= 1e-9 * self.step
        return np.asarray(kept.all(axis=1) & self.satisfied(points))

    def is_new(self, points: Matrix, others: Matrix) -> Vector:
        """Whether each point differs from all the others by something that could be set.

        A blank matches nothing.
        """
        same = np.ones((len(points), len(others)), dtype=bool)
        for j, resolution in enumerate(self.resolution):
            same &= np.abs(points[:, j, None] - others[:, j]) <= 0.49 * resolution
        return np.asarray(~same.any(axis=1))

    def repair(self, points: Matrix) -> tuple[Matrix, Vector]:
        """Nearby points within the bounds and on the steps, and which meet the constraints."""
        if not self.constraints:
            return self._rounded(points, self.step), np.ones(len(points), dtype=bool)
        tied = self.weights.any(axis=0)
        points = np.where(tied, points, self._rounded(points, self.step))
        free = tied & (self.width > 0)
        points = self._settle(points, free)
        # The finer variables absorb the rounding of the coarser ones, so a sum stays whole.
        for j in self._coarsest_first(self.step, free):
            points[:, j], free[j] = self._rounded(points, self.step)[:, j], False
            points = self._settle(points, free)
        return points, self.satisfied(points)

    def tidy(self, points: Matrix) -> Matrix:
        """Drop the digits that nobody could set, wherever the constraints allow it."""
        loose = (self.step == 0) & (self.width > 0)
        free = loose & self.weights.any(axis=0)
        points = np.where(loose & ~free, self._rounded(points, self.resolution), points)
        for j in self._coarsest_first(self.resolution, free):
            trial = points.copy()
            trial[:, j], free[j] = self._rounded(points, self.resolution)[:, j], False
            trial = self._settle(trial, free)
            points = np.where(self.satisfied(trial)[:, None], trial, points)
        return points

    def _coarsest_first(self, spacing: Vector, among: Vector) -> Sequence[int]:
        effect = spacing * (np.abs(self.weights) / self.reach[:, None]).max(axis=0, initial=0)
        return [j for j in np.argsort(-effect, kind="stable").tolist() if among[j] and spacing[j]]

    def _rounded(self, points: Matrix, spacing: Vector) -> Matrix:
        origin, unit = np.where(self.step > 0, self.low, 0.0), np.where(spacing > 0, spacing, 1.0)
        rounded = origin + unit * np.rint((points - origin) / unit)
        return np.asarray(np.where(spacing > 0, rounded, points).clip(self.low, self.high))

    def _shortfall(self, points: Matrix) -> Matrix:
        sums = points @ self.weights.T
        return np.asarray(sums.clip(*self.edges) - sums)

    def _settle(self, points: Matrix, free: Vector) -> Matrix:
        """Move the free variables the least way that meets the constraints.

        A bound or a constraint, once crossed, holds from then on, so this ends in a few rounds.
        It may corner a point, which `satisfied` then rejects.
        """
        scaled = self.weights * self.width / self.reach[:, None]
        inside = points.clip(self.low, self.high)
        points, movable = inside, np.tile(free, (len(points), 1))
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
            points[rows] = moved.clip(self.low, self.high)
            movable[rows] &= points[rows] == moved
        return np.asarray(points)
