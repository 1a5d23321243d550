"""Stationary correlation functions of the scaled squared distance r²."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gpstudio.engine.arrays import Array, Matrix
from gpstudio.engine.devices import Placed, namespace
from gpstudio.locales import Message, message

_TINY = 1e-100  # keeps slopes finite at r = 0, where they are only ever multiplied by zero
_HALVES = {0.5: "1/2", 1.5: "3/2", 2.5: "5/2"}
_MATERN_FORMS = {
    0.5: r"\exp(-r)",
    1.5: r"(1 + \sqrt{3} r) \exp(-\sqrt{3} r)",
    2.5: r"\left(1 + \sqrt{5} r + \frac{5 r^2}{3}\right) \exp(-\sqrt{5} r)",
}
_BESSEL_FORM = r"\frac{2^{1-\nu}}{\Gamma(\nu)} (\sqrt{2\nu} r)^{\nu} K_{\nu}(\sqrt{2\nu} r)"


class Profile(NamedTuple):
    values: Array
    slope: Array  # d values / d r²
    by_shape: tuple[Array, ...] = ()  # d values / d log of each shape parameter


@dataclass(frozen=True)
class Family(ABC):
    """A correlation as a function of r². `gpstudio.registry` gives each its name."""

    nu: float | None = None  # its smoothness, if it lets that be set
    shape: ClassVar[tuple[str, ...]] = ()  # the names of its learned parameters

    @property
    def rough(self) -> bool:
        """Whether rounding in r² is magnified as r approaches zero."""
        return True

    @property
    def title(self) -> Message:
        return message("model.family.named", name=type(self).__name__)

    @property
    @abstractmethod
    def latex(self) -> str:
        """Its formula in r."""

    @abstractmethod
    def profile(self, r2: Array, *shape: float) -> Profile:
        """r² may be on any device, so functions of it come from `namespace(r2)`."""


class RBF(Family):
    """The squared exponential."""

    rough = False
    title = message("model.family.rbf")
    latex = r"\exp\left(-\frac{r^2}{2}\right)"

    def profile(self, r2: Array, *shape: float) -> Profile:
        # These lines run for every pair of rows, hence the in-place arithmetic.
        values = r2 * -0.5
        namespace(r2).exp(values, out=values)
        return Profile(values, -0.5 * values)


@dataclass(frozen=True)
class Matern(Family):
    """Rasmussen & Williams, eq. 4.14."""

    nu: float = 2.5

    @property
    def title(self) -> Message:
        return message("model.family.matern", nu=_HALVES.get(self.nu, f"(ν = {self.nu:g})"))

    @property
    def latex(self) -> str:
        return _MATERN_FORMS.get(self.nu, _BESSEL_FORM)

    @property
    def rough(self) -> bool:
        return self.nu not in (1.5, 2.5, np.inf)

    def profile(self, r2: Array, *shape: float) -> Profile:
        if self.nu == np.inf:
            return RBF().profile(r2)
        if self.nu not in (0.5, 1.5, 2.5):
            return _tabulated_matern(r2, self.nu)
        xp, r = namespace(r2), r2 * (2 * self.nu)
        xp.sqrt(r, out=r)
        decay = -r
        xp.exp(decay, out=decay)
        if self.nu == 0.5:
            r += _TINY
            r *= -2.0
            return Profile(decay, xp.divide(decay, r, out=r))
        r += 1.0
        r *= decay
        if self.nu == 1.5:
            decay *= -1.5
            return Profile(r, decay)
        decay *= r2
        decay *= 5 / 3
        decay += r
        r *= -5 / 6
        return Profile(decay, r)


class RationalQuadratic(Family):
    shape = ("alpha",)
    rough = False
    title = message("model.family.rq")
    latex = r"\left(1 + \frac{r^2}{2\alpha}\right)^{-\alpha}"

    def profile(self, r2: Array, *shape: float) -> Profile:
        xp, (alpha,) = namespace(r2), shape
        excess = r2 / (2 * alpha)
        log_values = -alpha * xp.log1p(excess)
        values = xp.exp(log_values)
        slope = values / (-2.0 - 2.0 * excess)
        return Profile(values, slope, (values * log_values - r2 * slope,))


class SineSquared(Family):
    """With r in periods. It is a covariance on one column only."""

    shape = ("length_scale",)
    latex = r"\exp\left(-\frac{2 \sin^2(\pi r)}{\ell^2}\right)"

    def profile(self, r2: Array, *shape: float) -> Profile:
        xp = namespace(r2)
        r, sharpness = xp.sqrt(r2), 2 / np.square(shape[0])
        exponent = sharpness * xp.sin(np.pi * r) ** 2
        values = xp.exp(-exponent)
        slope = (-sharpness * np.pi**2) * xp.sinc(2 * r) * values
        return Profile(values, slope, (2 * exponent * values,))


_LOG_R2_MIN = -80.0
_KNOTS_PER_UNIT = 32


def _tabulated_matern(r2: Array, nu: float) -> Profile:
    """Bessel functions are slow, and overflow at large ν: look up a spline in log r² instead."""
    xp = namespace(r2)
    coefficients = _placed_spline(nu, xp, r2.device)
    shifted = r2 + _TINY
    position = (xp.log(shifted) - _LOG_R2_MIN) * _KNOTS_PER_UNIT
    xp.clip(position, 0, coefficients.shape[1] - 1, out=position)
    piece = xp.astype(position, xp.int64)
    position -= piece
    values, slope = coefficients[0].take(piece), xp.zeros_like(r2)
    for row in coefficients[1:]:  # Horner's rule, with its derivative
        slope *= position
        slope += values
        values *= position
        values += row.take(piece)
    slope *= _KNOTS_PER_UNIT
    slope /= shifted
    values[r2 == 0] = 1.0
    return Profile(values, slope)


@lru_cache(maxsize=16)
def _placed_spline(nu: float, xp: Any, place: Any) -> Placed:
    return xp.asarray(_matern_spline(nu), device=place)


def _matern_spline(nu: float) -> Matrix:
    """Quintic pieces, highest power first, good to about 1e-13.

    The Matérn function is the mean of exp(−r² / 2u) over u ~ Gamma(ν, mean 1). The trapezoid
    rule in log u converges geometrically on that, and nothing in it overflows.
    """
    from scipy.interpolate import make_interp_spline
    from scipy.special import gammaln

    log_r2_max = np.log(100 + 1500 / nu)
    knots = np.arange(int((log_r2_max - _LOG_R2_MIN) * _KNOTS_PER_UNIT))
    half_r2 = 0.5 * np.exp(_LOG_R2_MIN + knots / _KNOTS_PER_UNIT)

    step, reach = min(0.2, 0.4 / np.sqrt(nu)), 10 / np.sqrt(nu)
    lowest = max(-45 / nu - reach, _LOG_R2_MIN - 5)  # smaller u adds nothing at any knot
    log_u = np.arange(lowest, np.log1p(45 / nu + reach), step)
    density = np.exp(nu * (log_u - np.expm1(log_u)))
    # A small ν has mass below `lowest`; at a large ν the closed form loses digits.
    total = density.sum() if nu > 1 else np.exp(gammaln(nu) - nu * np.log(nu) + nu) / step
    values = np.exp(-np.outer(half_r2, np.exp(-log_u))) @ (density / total)

    spline = make_interp_spline(knots, values, k=5)
    orders = np.arange(5, -1, -1)
    factorials = np.array([120, 24, 6, 2, 1, 1])
    pieces: Matrix = np.array([spline(knots, order) for order in orders]) / factorials[:, None]
    pieces[:-1, 0] = pieces[:, -1] = 0.0  # flat beyond both ends
    return pieces
