"""The map from a target's own units to the latent scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import expit

from gpstudio.engine.arrays import Array, Vector

TransformName = Literal["identity", "sqrt", "log", "logit"]
Bounds = tuple[float, float]

UNBOUNDED = (-np.inf, np.inf)

_LOG_HEADROOM = 3.0  # times the largest target
_LOGIT_MARGIN = 0.01  # of the range, so that its ends have finite logits
_LATEX = {
    "identity": "y",
    "sqrt": r"\sqrt{y}",
    "log": r"\log y",
    "logit": r"\log \frac{y - a}{b - y}",
}


@dataclass(frozen=True)
class TargetTransform:
    """The model sees (function(y) − centre) / spread."""

    function: TransformName = "identity"
    centre: Any = 0.0  # a number, or one for each of several targets that share a kernel
    spread: Any = 1.0  # zero for a constant target
    least_root: float = 0.0  # below the data a square root carries on as a log, and stays positive
    knee: float = np.inf  # well above the data a log carries on as a line, and cannot explode
    low: float = -np.inf  # values beyond the target's range are taken to lie at its ends
    high: float = np.inf
    margin: float = 0.0  # by which a logit's range is wider at each end

    @classmethod
    def of(
        cls,
        y: Vector,
        function: TransformName,
        usual: Vector,
        bounds: Bounds = UNBOUNDED,
        least_spread: float = 0.0,
    ) -> "TargetTransform":
        """Only the `usual` rows set the centre and the spread."""
        margin = _LOGIT_MARGIN * (bounds[1] - bounds[0]) if function == "logit" else 0.0
        plain = cls(function, low=bounds[0], high=bounds[1], margin=margin)
        values = plain.forward(y[usual])
        low, width = float(values.min()), float(np.ptp(values))
        if width == 0 and not least_spread:
            return replace(plain, centre=low, spread=0.0)
        shares = (values - low) / (width or 1.0)  # their squares neither overflow nor underflow
        return replace(
            plain,
            centre=low + width * float(shares.mean()),
            spread=max(width * float(shares.std()), least_spread),
            least_root=float(y.min()) ** 0.5 if function == "sqrt" else 0.0,
            knee=_LOG_HEADROOM * float(y.max()) if function == "log" else np.inf,
        )

    @cached_property
    def unit(self) -> Any:
        """The spread, or 1 for a constant target."""
        return self.spread + (self.spread == 0)

    @property
    def linear(self) -> bool:
        return self.function == "identity" and not self.bounded

    @property
    def bounded(self) -> bool:
        return (self.low, self.high) != UNBOUNDED

    @property
    def latex(self) -> str:
        return _LATEX[self.function]

    def admits(self, y: Vector) -> Vector:
        within: Vector = np.isfinite(y) & (self.low <= y) & (y <= self.high)
        if self.function in ("identity", "logit"):
            return within
        return within & (y > 0 if self.function == "log" or self.least_root else y >= 0)

    def forward(self, y: Array) -> Array:
        if self.function == "log":
            y = np.log(np.minimum(y, self.knee)) + np.maximum(y / self.knee - 1, 0)
        elif self.function == "sqrt":
            y = np.sqrt(y)
        elif self.function == "logit":
            y = np.log((y - self.low + self.margin) / (self.high + self.margin - y))
        if least := self.least_root:
            y = np.where(y < least, least * (1 + np.log(y / least)), y)
        values: Array = (y - self.centre) / self.unit
        return values

    def backward(self, values: Array) -> Array:
        y = self._inverse(np.asarray(self.centre + self.spread * values))
        return np.clip(y, self.low, self.high) if self.bounded else y

    def _inverse(self, values: Array) -> Array:
        if self.function == "identity":
            return values
        if self.function == "logit":
            width = self.high - self.low + 2 * self.margin
            return np.asarray(self.low - self.margin + width * expit(values))
        if least := self.least_root:
            below = np.clip(values - least, -300 * least, 0)
            values = np.maximum(values, least) * np.exp(below / least)
        if self.function == "sqrt":
            return np.maximum(values, 0) ** 2
        bend = np.log(self.knee)
        y: Array = np.exp(np.minimum(values, bend)) * (1 + np.maximum(values - bend, 0))
        return y

    def log_slopes(self, y: Vector) -> Vector:
        """For a likelihood. A root's zero has no density, so it takes the next value's."""
        if self.function == "sqrt":
            y = np.maximum(y, y[y > 0].min(initial=np.inf))
        return self.log_slope(y)

    def log_slope(self, y: Vector) -> Vector:
        """log |d forward / dy|, which carries a density back to the user's units."""
        slope = np.full(np.shape(y), -np.log(self.unit))
        if self.function == "log":
            slope -= np.log(np.minimum(y, self.knee))
        elif self.function == "sqrt":
            slope -= 0.5 * np.log(4 * y)
        elif self.function == "logit":
            slope += np.log(1 / (y - self.low + self.margin) + 1 / (self.high + self.margin - y))
        if self.least_root:
            slope += np.maximum(np.log(self.least_root / np.sqrt(y)), 0)
        return slope
