"""Candidate regressions: how they are fitted, and how they are compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpstudio import registry
from gpstudio.engine.arrays import Gaussian, Indices, Matrix, Values, Vector, sample_rows
from gpstudio.gp.average import Average
from gpstudio.gp.calibration import calibrate
from gpstudio.gp.data import Data
from gpstudio.gp.kernel import Named
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.predictive import GAUSSIAN, Distribution, ResidualShape
from gpstudio.gp.process import GP, FittedGP
from gpstudio.gp.summary import Structure
from gpstudio.gp.target import UNBOUNDED, Bounds
from gpstudio.selection import thresholds
from gpstudio.selection.kernels import NO_NOISE, build_kernel
from gpstudio.selection.linear import best_ridge
from gpstudio.selection.search import Fit, Spec, Task

_LEVEL = 0.95


@dataclass(frozen=True)
class RegressionFit(Fit):
    """Its arrays have one entry per measurement."""

    sample: Indices | None = None  # the inputs to judge it by, if not all
    average: Average | None = None  # in which it leads, and by which it is then judged

    @property
    def likelihood(self) -> RegressionLikelihood:
        assert isinstance(self.gp.likelihood, RegressionLikelihood)
        return self.gp.likelihood

    @cached_property
    def data(self) -> Data:
        return self.gp.data if self.sample is None else self.gp.data.subset(self.sample)

    @cached_property
    def measurements(self) -> Indices | None:
        return None if self.sample is None else self.gp.data.measured_at(self.sample)

    @cached_property
    def latent(self) -> Gaussian:
        """Left out, and without noise."""
        if self.average is None:
            return self.gp.left_out(self.measurements)
        latent = self.average.left_out(self.gp)
        return latent if self.measurements is None else latent.at(self.measurements)

    @property
    def leverage(self) -> Vector:
        """Of each row on the hyperparameters, where the model carries its doubt about them."""
        assert self.gp.doubt is not None
        at = self.gp.observed.at[slice(None) if self.measurements is None else self.measurements]
        leverage: Vector = self.gp.doubt.left_out[at] / self.left_out.variance
        return leverage

    @property
    def much_censored(self) -> bool:
        """The residuals of such rows are the model's own guesses, and so test nothing."""
        return bool(np.mean(self.data.censored != 0) >= thresholds.CENSORED_SHARE)

    @property
    def noise_level(self) -> float:
        return float(np.exp(self.spec.start["noise"][0]))

    @property
    def noise(self) -> Vector:
        """As if no row were an outlier."""
        return self.noise_level * self.data.noise_scale

    @cached_property
    def left_out(self) -> Gaussian:
        return Gaussian(self.latent.mean, self.latent.variance + self.noise)

    @cached_property
    def residuals(self) -> Vector:
        return self.likelihood.residuals(self.data, self.left_out)

    @cached_property
    def z_scores(self) -> Vector:
        z: Vector = self.residuals / np.sqrt(self.left_out.variance)
        return z

    @property
    def standard_residuals(self) -> Matrix:
        return np.clip(self.z_scores, -3, 3)[:, None]

    @property
    def latent_targets(self) -> Matrix:
        targets: Matrix = (self.latent.mean + self.residuals)[:, None]
        return targets

    @cached_property
    def shape(self) -> ResidualShape:
        if not self.spec.priors.enabled or self.likelihood.target.spread == 0:
            return GAUSSIAN
        z, outliers, curve = self.z_scores, self.data.outliers, self.spec.noise.curve
        # A few outliers count towards the tails without stretching them. More than a few will
        # come again, so the bounds must reach them.
        if outliers.sum() <= max(4, 0.025 * len(z)):
            z = np.clip(z, *np.abs(z[~outliers]).max() * np.array([-1, 1]))
        # The hyperparameters saw each row. Without it its residual would be larger by its leverage
        # on them, as in linear regression; and so would the doubt that it is measured against.
        inflation: Values = flattery(self.gp)
        if self.gp.doubt is not None:
            leverage = self.leverage
            inflation = (1 + leverage) ** -0.5 / (
                1 - np.minimum(leverage, thresholds.MOST_LEVERAGE)
            )
        also_fitted = curve.freedom if curve else 0.0
        if average := self.average:
            theirs = sum(each.weight * flattery(each.gp) for each in average.others)
            inflation = average.leading_weight * inflation + theirs
            also_fitted += thresholds.WEIGHT_FREEDOM * len(average.others)
        z = z * inflation / (1 - min(also_fitted / len(z), thresholds.MOST_LEVERAGE))
        return calibrate(z, self.gp.fitted_parameters)

    @cached_property
    def evidence(self) -> float:
        """Of the target in the user's units."""
        return self.gp.log_evidence - self.picking + self.likelihood.log_jacobian(self.gp.data)

    @cached_property
    def _unit(self) -> float:
        return float(np.ptp(self.data.y)) or 1.0

    @cached_property
    def _predictive(self) -> Distribution:
        return self.likelihood.predictive(self.left_out, self.shape, True)

    def _misses(self, values: Vector) -> Vector:
        """In the target's range. Anything beyond a censored row's limit is right."""
        misses = (values - self.data.y) / self._unit
        return np.where(self.data.censored * misses > 0, 0.0, misses)

    @cached_property
    def errors(self) -> Vector:
        return self._misses(self._predictive.mean)

    @cached_property
    def losses(self) -> Matrix:
        """Squared errors, and interval scores (Gneiting & Raftery 2007)."""
        lower, upper = map(self._misses, self._predictive.interval(_LEVEL))
        outside = np.maximum(lower, 0) + np.maximum(-upper, 0)
        losses: Matrix = np.array([self.errors**2, upper - lower + 2 / (1 - _LEVEL) * outside])
        return losses + 1e-300

    @property
    def scores(self) -> dict[str, float]:
        squared_error, interval_score = self.losses.mean(axis=1).tolist()
        return {
            "rmse": self._unit * squared_error**0.5,
            "interval_score": self._unit * interval_score,
            "negative_log_evidence": -self.evidence,
        }

    def advantage(self, holder: Self) -> float:
        """The evidence must favour it, and leave-one-out not object beyond its own error.

        Leave-one-out holds up when the model is wrong, but is noisy, and blind to what matters
        beyond the data. The evidence is the reverse. A trend acts mostly beyond the data, so the
        evidence then counts in full; and alone, where many values lie beyond a limit.
        """
        richer = np.sign(_richness(self.structure) - _richness(holder.structure))
        support = self.evidence - holder.evidence - richer * thresholds.EVIDENCE_MARGIN
        if self.much_censored or (support < 0 and len(self.data) <= thresholds.MANY_ROWS):
            return float(support)
        gain, doubt = self.gain(holder, ~holder.data.outliers)
        # Every fitted hyperparameter flatters leave-one-out, since it saw the row left out.
        gain -= (
            self.gp.fitted_parameters + self.picking - holder.gp.fitted_parameters - holder.picking
        )
        adds_trend = self.structure.trend and not holder.structure.trend
        most = np.inf if adds_trend else thresholds.EVIDENCE_SAY * doubt
        return float(gain + np.clip(support, -2 * doubt, most))

    def gain(self, holder: Self, counted: Vector) -> tuple[float, float]:
        """In leave-one-out over some rows, as a log likelihood; and how far chance moves that."""
        new, old = self.losses[:, counted], holder.losses[:, counted]
        now, was = new.mean(axis=1, keepdims=True), old.mean(axis=1, keepdims=True)
        weights = np.array([0.5, thresholds.INTERVAL_WEIGHT]) / (1 + thresholds.INTERVAL_WEIGHT)
        gain = counted.sum() * weights @ np.log(was / now)[:, 0]
        return float(gain), 2 + float(np.linalg.norm(weights @ (old / was - new / now)))


def flattery(gp: FittedGP) -> float:
    """How much larger a new row's error is than leave-one-out's, for an average row."""
    return float(max(1 - gp.fitted_parameters / len(gp.data), 0.1) ** -thresholds.FLATTERY)


def _richness(structure: Structure) -> float:
    """A count of its parts. A rougher kernel can fit more, and so is richer."""
    parts = (
        structure.ard,
        structure.trend,
        structure.detail,
        structure.periodic,
        structure.warped,
        structure.nugget,
    )
    others = (structure.transform != "identity", structure.noise == "varying")
    return sum(map(bool, parts + others)) + (1 / structure.nu if structure.nu else 0)


@dataclass(frozen=True)
class RegressionTask(Task[RegressionFit]):
    known_std: float = 0.0  # at unit weight and in the user's units, if the noise is known
    bounds: Bounds = UNBOUNDED  # of the target

    def gp(self, spec: Spec) -> GP:
        structure, priors = spec.structure, spec.priors
        kind: type[RegressionLikelihood] = registry.lookup(structure.likelihood)
        likelihood = kind.of(spec.data, structure.transform, spec.noise, self.bounds)
        # Only an exact model can later pass through its rows by turning its noise into a nugget.
        has_nugget = structure.nugget or structure.related
        learned = priors.enabled and self.inference.name == "exact" and not has_nugget
        if structure.noise == "known" or (structure.noise == "none" and not learned):
            level = (self.known_std / likelihood.target.unit) ** 2 or NO_NOISE
            priors = replace(priors, noise=level, noise_sd=0.0)
        return GP(build_kernel(structure, self.inputs, priors), likelihood, self.inference)

    def fresh_starts(self, spec: Spec, gp: GP) -> tuple[list[Named], Data]:
        sample = spec.data.subset(sample_rows(len(spec.data.X), thresholds.SCAN_ROWS))
        if not spec.structure.correlation:
            rows = gp.likelihood.observe(sample).rows
            ridge = np.log(best_ridge(rows.X, rows.y)[:2])
            return [{}, {"amplitude": ridge[:1], "noise": ridge[1:]}], sample
        lengths = gp.kernel.named["length_scale"]
        starts: list[Named] = [
            {"length_scale": lengths - shrink, "noise": np.log([noise])}
            for shrink in thresholds.SCAN_SHRINKS
            for noise in thresholds.SCAN_NOISES
        ]
        return starts, sample

    def assess(self, spec: Spec, gp: FittedGP, picking: float) -> RegressionFit:
        return RegressionFit(spec, gp, picking)
