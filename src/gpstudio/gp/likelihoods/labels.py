"""Class labels. Two classes have one latent function; more have one each, against the rest."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import erfcx, expit, log_expit, log_ndtr, ndtr

from gpstudio.engine import quadrature
from gpstudio.engine.arrays import Array, Gaussian, Matrix, Observations, Vector
from gpstudio.engine.quadrature import Expansion
from gpstudio.engine.sites import Outcomes
from gpstudio.gp.data import Data
from gpstudio.gp.likelihoods.base import Likelihood, Observed
from gpstudio.gp.summary import Equation
from gpstudio.locales import message

# A logistic variable is a normal one whose scale is twice a Kolmogorov variable. The trapezoid
# rule in the scale's logarithm converges geometrically: these give its cdf within 4e-9.
_SCALES, _TERMS = np.geomspace(0.5, 8.0, 14), np.arange(1, 30)[:, None]
_SQUARES = (_TERMS * _SCALES) ** 2
_SCALE_WEIGHTS = np.sum((-1.0) ** _TERMS * _SQUARES * np.exp(-_SQUARES / 2), axis=0)
_SCALE_WEIGHTS /= _SCALE_WEIGHTS.sum()
_BELL_EDGES = np.array([-7.0, -3.0, 0.0, 3.0, 7.0])
_BEND_EDGES = np.array([-10.0, -3.0, 0.0, 2.0, 5.0])


def favoured(classes: int) -> range:
    """Each latent function's class. A lone function speaks for the second of two."""
    return range(1 if classes == 2 else 0, classes)


def per_class(odds: Matrix, share: float) -> Matrix:
    return odds * [-share, share] if odds.shape[1] == 1 else odds


@dataclass(frozen=True)
class LabelLikelihood(Likelihood):
    @abstractmethod
    def scores(self, latent: Gaussian) -> Matrix:
        """(rows, classes) for calibration, from (rows, latent functions).

        They are log odds that grow in line with the latent value, so no one wrong label costs much.
        """


@dataclass(frozen=True)
class Bernoulli(LabelLikelihood):
    """Its outcomes are signs: +1 for the latent function's class, and −1 for any other."""

    @abstractmethod
    def log_density(self, y: Array, f: Array) -> Expansion: ...

    @abstractmethod
    def log_unlikelier(self, latent: Gaussian) -> Array:
        """The log probability of the less likely sign, averaged over the latent value."""

    def observe(self, data: Data) -> Observed:
        counts, outcomes = data.counts, []
        # Each copy of a row has its own White noise, and the latent value holds their mean.
        rows = Observations(data.X, np.zeros(len(counts)), data.input_noise, 1 / counts.sum(axis=1))
        for k in favoured(counts.shape[1]):
            weights = np.column_stack([np.delete(counts, k, axis=1).sum(axis=1), counts[:, k]])
            at, side = np.nonzero(weights)
            outcomes.append(Outcomes(self, rows, at, 2.0 * side - 1, weights[at, side]))
        return Observed(rows, data.at, tuple(outcomes))

    def tilted(self, y: Array, cavity: Gaussian, power: Vector) -> Expansion:
        """The integrand follows one bell curve on the label's side of zero, and a narrower one on
        the other. So the panels are laid over both, and over the bend between them."""
        sign, power = y[:, None], power[:, None]
        m, v = sign * cavity.mean[:, None], cavity.variance[:, None]
        shrink = 1 / (1 + power * v)
        bells = m + np.sqrt(v) * _BELL_EDGES, m * shrink + np.sqrt(v * shrink) * _BELL_EDGES
        edges = sign * np.hstack([*bells, np.tile(_BEND_EDGES, (len(m), 1))])
        value, slope, curvature = quadrature.tilted(
            lambda f: Expansion(*(power * part for part in self.log_density(sign, f))),
            cavity,
            edges,
        )
        return Expansion(value, slope, np.minimum(curvature, (power * shrink)[:, 0]))

    def log_odds(self, latent: Gaussian) -> Array:
        less = self.log_unlikelier(latent)
        size = np.maximum(np.log1p(-np.exp(less)) - less, 1e-15)  # a tie goes to the first class
        return np.asarray(np.where(latent.mean > 0, size, -size))

    def scores(self, latent: Gaussian) -> Matrix:
        gain, tempering = self.constants["gain"], self.constants["tempering"]
        return per_class(gain * latent.mean / np.sqrt(1 + tempering * latent.variance), 0.5)


class Probit(Bernoulli):
    # Φ(z) ≈ expit(1.8 z) over the range where most rows lie.
    defaults: ClassVar = {"gain": 1.8, "tempering": 1.0, "opposition": 1.0}
    equations = (
        Equation(message("model.equation.probit"), r"P(y = 1 \mid f) = \Phi(f(\mathbf{x}))"),
    )

    def log_density(self, y: Array, f: Array) -> Expansion:
        return normal_tail(y, f, 1.0)

    def tilted(self, y: Array, cavity: Gaussian, power: Vector) -> Expansion:
        """Rasmussen & Williams, eq. 3.58. A power below 1 has no closed form."""
        tilted, light = normal_tail(y, cavity.mean, 1 + cavity.variance), power < 1
        if light.any():
            powered = super().tilted(y[light], cavity.at(light), power[light])
            for values, replacement in zip(tilted, powered, strict=True):
                values[light] = replacement
        return tilted

    def log_unlikelier(self, latent: Gaussian) -> Array:
        return np.asarray(log_ndtr(-np.abs(latent.mean) / np.sqrt(1 + latent.variance)))


def normal_tail(sign: Array, mean: Array, variance: Array | float) -> Expansion:
    """log P(a normal variable has this sign), as a function of its mean."""
    spread = np.sqrt(variance)
    z = sign * mean / spread
    hazard = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # pdf / cdf is 0 / 0 in the far left tail
    bend = np.clip(hazard * (z + hazard), 0, 1)
    return Expansion(log_ndtr(z), sign * hazard / spread, bend / variance)


class Logistic(Bernoulli):
    defaults: ClassVar = {"gain": 1.0, "tempering": np.pi / 8, "opposition": 1.0}  # MacKay 1992
    equations = (
        Equation(
            message("model.equation.logistic"),
            r"P(y = 1 \mid f) = \frac{1}{1 + \exp(-f(\mathbf{x}))}",
        ),
    )

    def log_density(self, y: Array, f: Array) -> Expansion:
        miss = expit(-y * f)
        return Expansion(log_expit(y * f), y * miss, miss * expit(y * f))

    def third_derivative(self, y: Array, f: Array) -> Array:
        return np.asarray(expit(f) * expit(-f) * np.tanh(f / 2))

    def log_unlikelier(self, latent: Gaussian) -> Array:
        """P(f > e) for a logistic e, which is a mixture of normals."""
        spreads = np.sqrt(latent.variance[..., None] + _SCALES**2)
        average = ndtr(-np.abs(latent.mean)[..., None] / spreads) @ _SCALE_WEIGHTS
        return np.asarray(np.log(np.maximum(average, 1e-300)))


class ClassCodes(LabelLikelihood):
    """Regression on each class's 0/1 code. All the classes share one factorisation."""

    defaults: ClassVar = {"share_sds": 0.7, "least_share": 0.01, "opposition": 1.0}
    equations = (
        Equation(message("model.equation.codes"), r"[y = c] = f_c(\mathbf{x}) + \varepsilon"),
    )

    def observe(self, data: Data) -> Observed:
        """Each class's share at each input, scaled to a mean square of about 1."""
        total, classes = data.counts.sum(axis=1), data.counts.shape[1]
        codes = data.counts / total[:, None] * classes**0.5
        return Observed(Observations(data.X, codes, data.input_noise, 1 / total), data.at)

    def scores(self, latent: Gaussian) -> Matrix:
        """The share's logarithm, bent so that a share within its own error of 0 has one."""
        error = self.constants["share_sds"] * np.sqrt(latent.variance)
        sharp = latent.mean / (error + self.constants["least_share"])
        bent = np.log(np.logaddexp(0, np.maximum(sharp, -30))) + np.minimum(sharp + 30, 0)
        scores: Matrix = 2 * bent
        return scores
