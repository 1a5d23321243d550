"""Predictive distributions in the target's own units."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from gpstudio.engine.arrays import Array, Vector
from gpstudio.errors import GPStudioError
from gpstudio.estimators import settings
from gpstudio.estimators.summary import TargetTransform

_LOG_HEADROOM = 3.0  # times the largest target
_MOMENT_NODES = 64
_CRPS_LEVELS = (np.arange(400) + 0.5) / 400
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class TargetScale:
    """The model sees (transform(y) − centre) / spread."""

    transform: TargetTransform = "identity"
    centre: float = 0.0
    spread: float = 1.0  # zero for a constant target
    least_root: float = 0.0  # below the data a square root carries on as a log, and stays positive
    knee: float = np.inf  # well above the data a log carries on as a line, and cannot explode

    @classmethod
    def of(cls, y: Vector, transform: TargetTransform, usual: Vector) -> "TargetScale":
        """Only the `usual` rows set the centre and the spread."""
        values = cls(transform).forward(y[usual])
        low, width = float(values.min()), float(np.ptp(values))
        if width == 0:
            return cls(transform, low, 0.0)
        shares = (values - low) / width  # their squares neither overflow nor underflow
        centre, spread = low + width * float(shares.mean()), width * float(shares.std())
        if transform == "sqrt":
            return cls(transform, centre, spread, least_root=float(y.min()) ** 0.5)
        knee = _LOG_HEADROOM * float(y.max()) if transform == "log" else np.inf
        return cls(transform, centre, spread, knee=knee)

    def admits(self, y: Vector) -> Vector:
        if self.transform == "identity":
            return np.isfinite(y)
        return y > 0 if self.transform == "log" or self.least_root else y >= 0

    def forward(self, y: Array) -> Array:
        if self.transform == "log":
            y = np.log(np.minimum(y, self.knee)) + np.maximum(y / self.knee - 1, 0)
        elif self.transform == "sqrt":
            y = np.sqrt(y)
        if least := self.least_root:
            y = np.where(y < least, least * (1 + np.log(y / least)), y)
        return (y - self.centre) / (self.spread or 1.0)

    def backward(self, values: Array) -> Array:
        values = self.centre + self.spread * values
        if self.transform == "identity":
            return values
        if least := self.least_root:
            below = np.clip(values - least, -300 * least, 0)
            values = np.maximum(values, least) * np.exp(below / least)
        if self.transform == "sqrt":
            return np.maximum(values, 0) ** 2
        bend = np.log(self.knee)
        y: Array = np.exp(np.minimum(values, bend)) * (1 + np.maximum(values - bend, 0))
        return y

    def log_slope(self, y: Vector) -> Vector:
        """log |d forward / dy|, which carries a density back to the user's units."""
        slope = np.full(np.shape(y), -np.log(self.spread or 1.0))
        if self.transform == "log":
            slope -= np.log(np.minimum(y, self.knee))
        elif self.transform == "sqrt":
            slope -= 0.5 * np.log(4 * y)
        if self.least_root:
            slope += np.maximum(np.log(self.least_root / np.sqrt(y)), 0)
        return slope


@cache
def _equally_likely(count: int) -> Vector:
    """Standard normal values that each stand for the same probability, with variance 1."""
    nodes: Vector = ndtri((np.arange(count) + 0.5) / count)
    return nodes / float(nodes.std())


@dataclass(frozen=True)
class ResidualShape:
    """A standardised residual, as a rising piecewise-linear function of a standard normal."""

    normal: Vector
    residual: Vector

    @classmethod
    def gaussian(cls, scale: float = 1.0) -> "ResidualShape":
        ends = np.array([-64.0, 64.0])
        return cls(ends, scale * ends)

    def at(self, normal: ArrayLike) -> Array:
        return np.asarray(np.interp(np.asarray(normal), self.normal, self.residual))

    @cached_property
    def nodes(self) -> Vector:
        """Equally likely residuals, centred. Their limited reach keeps a log target's mean tame."""
        nodes = self.at(_equally_likely(_MOMENT_NODES))
        return nodes - float(nodes.mean())

    @cached_property
    def std(self) -> float:
        return float(self.nodes.std())

    def log_density(self, residual: Vector) -> Vector:
        piece = np.clip(np.searchsorted(self.residual, residual) - 1, 0, len(self.normal) - 2)
        slope = (np.diff(self.residual) / np.diff(self.normal))[piece]
        normal = self.normal[piece] + (residual - self.residual[piece]) / slope
        density: Vector = -0.5 * (normal**2 + np.log(2 * np.pi)) - np.log(slope)
        return density


GAUSSIAN = ResidualShape.gaussian()


@dataclass(frozen=True)
class Predictive:
    """One distribution per row: target.backward(location + scale · residual)."""

    location: Vector
    scale: Vector
    shape: ResidualShape = GAUSSIAN
    target: TargetScale = TargetScale()

    @property
    def mean(self) -> Vector:
        return self._moments[0]

    @property
    def std(self) -> Vector:
        return self._moments[1]

    def quantile(self, probability: float) -> Vector:
        settings.require_share("probability", probability)
        residual = self.shape.at(ndtri(probability))
        return self.target.backward(self.location + self.scale * residual)

    def interval(self, level: float = 0.95) -> tuple[Vector, Vector]:
        settings.require_share("level", level)
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def log_density(self, y: ArrayLike) -> Vector:
        """−inf for a value that the target's transform rules out."""
        y = self._one_per_row(y)
        with np.errstate(all="ignore"):
            residual = (self.target.forward(y) - self.location) / self.scale
            density = self.shape.log_density(residual) - np.log(self.scale)
            return np.where(self.target.admits(y), density + self.target.log_slope(y), -np.inf)

    def crps(self, y: ArrayLike) -> Vector:
        """The continuous ranked probability score, as twice the mean pinball loss."""
        y, location, scale = np.broadcast_arrays(self._one_per_row(y), self.location, self.scale)
        each, levels = replace(self, location=location, scale=scale), _CRPS_LEVELS
        residuals, scores = self.shape.at(ndtri(levels)), np.empty(len(y))
        for block in each._blocks():
            miss = y[block, None] - each._values(block, residuals)
            scores[block] = 2 * np.mean(miss * (levels - (miss < 0)), axis=1)
        return scores

    @cached_property
    def _moments(self) -> tuple[Vector, Vector]:
        if self.target.transform == "identity":
            std = self.scale * (self.shape.std * self.target.spread)
            return self.target.backward(self.location), std
        mean, std = np.empty((2, len(self.location)))
        for block in self._blocks():
            values = self._values(block, self.shape.nodes)
            mean[block], std[block] = values.mean(axis=1), values.std(axis=1)
        return mean, std

    def _one_per_row(self, y: ArrayLike) -> Vector:
        """One value may also meet every row, or one row many values."""
        values, rows = np.atleast_1d(np.squeeze(np.asarray(y, dtype=float))), len(self.location)
        if values.ndim > 1 or not (rows == 1 or len(values) in (1, rows)):
            raise GPStudioError("model.wrong-length", name="y", shape=str(np.shape(y)), rows=rows)
        return values

    def _blocks(self) -> list[slice]:
        return [slice(i, i + _BLOCK_ROWS) for i in range(0, len(self.location), _BLOCK_ROWS)]

    def _values(self, block: slice, residuals: Vector) -> Array:
        return self.target.backward(
            self.location[block, None] + self.scale[block, None] * residuals
        )
