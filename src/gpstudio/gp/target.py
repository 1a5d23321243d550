"""The map from a target's own units to the latent scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gpstudio.engine.arrays import Array, Vector

TransformName = Literal["identity", "sqrt", "log"]

_LOG_HEADROOM = 3.0  # times the largest target
_LATEX = {"identity": "y", "sqrt": r"\sqrt{y}", "log": r"\log y"}


@dataclass(frozen=True)
class TargetTransform:
    """The model sees (function(y) − centre) / spread."""

    function: TransformName = "identity"
    centre: Any = 0.0  # a number, or one for each of several targets that share a kernel
    spread: Any = 1.0  # zero for a constant target
    least_root: float = 0.0  # below the data a square root carries on as a log, and stays positive
    knee: float = np.inf  # well above the data a log carries on as a line, and cannot explode

    @classmethod
    def of(
        cls, y: Vector, function: TransformName, usual: Vector, least_spread: float = 0.0
    ) -> "TargetTransform":
        """Only the `usual` rows set the centre and the spread."""
        values = cls(function).forward(y[usual])
        low, width = float(values.min()), float(np.ptp(values))
        if width == 0 and not least_spread:
            return cls(function, low, 0.0)
        shares = (values - low) / (width or 1.0)  # their squares neither overflow nor underflow
        centre = low + width * float(shares.mean())
        spread = max(width * float(shares.std()), least_spread)
        if function == "sqrt":
            return cls(function, centre, spread, least_root=float(y.min()) ** 0.5)
        knee = _LOG_HEADROOM * float(y.max()) if function == "log" else np.inf
        return cls(function, centre, spread, knee=knee)

    @cached_property
    def unit(self) -> Any:
        """The spread, or 1 for a constant target."""
        return self.spread + (self.spread == 0)

    @property
    def linear(self) -> bool:
        return self.function == "identity"

    @property
    def latex(self) -> str:
        return _LATEX[self.function]

    def admits(self, y: Vector) -> Vector:
        if self.function == "identity":
            return np.isfinite(y)
        return y > 0 if self.function == "log" or self.least_root else y >= 0

    def forward(self, y: Array) -> Array:
        if self.function == "log":
            y = np.log(np.minimum(y, self.knee)) + np.maximum(y / self.knee - 1, 0)
        elif self.function == "sqrt":
            y = np.sqrt(y)
        if least := self.least_root:
            y = np.where(y < least, least * (1 + np.log(y / least)), y)
        values: Array = (y - self.centre) / self.unit
        return values

    def backward(self, values: Array) -> Array:
        values = np.asarray(self.centre + self.spread * values)
        if self.function == "identity":
            return values
        if least := self.least_root:
            below = np.clip(values - least, -300 * least, 0)
            values = np.maximum(values, least) * np.exp(below / least)
        if self.function == "sqrt":
            return np.maximum(values, 0) ** 2
        bend = np.log(self.knee)
        y: Array = np.exp(np.minimum(values, bend)) * (1 + np.maximum(values - bend, 0))
        return y

    def log_slope(self, y: Vector) -> Vector:
        """log |d forward / dy|, which carries a density back to the user's units."""
        slope = np.full(np.shape(y), -np.log(self.unit))
        if self.function == "log":
            slope -= np.log(np.minimum(y, self.knee))
        elif self.function == "sqrt":
            slope -= 0.5 * np.log(4 * y)
        if self.least_root:
            slope += np.maximum(np.log(self.least_root / np.sqrt(y)), 0)
        return slope
