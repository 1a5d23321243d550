"""How noisy a new observation is."""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Values, Vector


@dataclass(frozen=True)
class NoiseCurve:
    """The log of a noise factor, as a sum of curves in the predicted value and some inputs.

    Each curve is linear between its knots and level beyond them.
    """

    columns: Indices
    knots: tuple[Vector, ...]  # for the predicted value, then for each of `columns`
    heights: tuple[Vector, ...]
    freedom: float  # how many of the heights the data determine
    # Of the sum: curves that all dip or rise at once say more than any rows have shown.
    floor: float
    ceiling: float

    def factor(self, Z: Matrix, predicted: Vector) -> Vector:
        curves = zip((predicted, *Z.T[self.columns]), self.knots, self.heights, strict=True)
        total = sum(np.interp(values, knots, heights) for values, knots, heights in curves)
        factor: Vector = np.exp(np.clip(total, self.floor, self.ceiling))
        return factor


@dataclass(frozen=True)
class NoiseModel:
    """A row's noise variance is the kernel's White variance · the curve's factor / its weight."""

    typical_scale: float = 1.0  # a new row's 1 / weight: the training rows' median
    weight_unit: float = 1.0  # the caller's weight, or known precision, that counts as 1
    curve: NoiseCurve | None = None

    def factor(self, Z: Matrix, predicted: Vector) -> Values:
        return 1.0 if self.curve is None else self.curve.factor(Z, predicted)
