"""Candidate classifiers: how they are fitted, and how they are compared.

Labels say far less than measurements do, so a classifier's evidence is easily flattered by many
length scales. Candidates are judged by leave-one-out instead, with a charge for each
hyperparameter that the data determined, since those saw the row left out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpstudio.engine.arrays import Gaussian, Matrix
from gpstudio.gp.data import Data
from gpstudio.gp.kernel import Named
from gpstudio.gp.likelihoods.labels import LabelLikelihood, favoured
from gpstudio.gp.probabilities import ClassProbabilities, fit_softmax
from gpstudio.gp.process import GP, FittedGP
from gpstudio.selection import thresholds
from gpstudio.selection.kernels import build_kernel
from gpstudio.selection.search import Fit, Spec, Task


@dataclass(frozen=True)
class ClassificationFit(Fit):
    @cached_property
    def _log_probabilities(self) -> Matrix:
        """With each input left out, and after calibration."""
        likelihood, data = self.gp.likelihood, self.gp.data
        assert isinstance(likelihood, LabelLikelihood)
        latent = Gaussian.side_by_side([self.gp.left_out()])
        calibration = fit_softmax(likelihood.scores(latent), data.y, data.weight)
        return ClassProbabilities(likelihood, calibration).log_probabilities(latent)

    @cached_property
    def loss(self) -> float:
        """The labels' summed leave-one-out log loss."""
        data = self.gp.data
        return -float(data.weight @ self._log_probabilities[np.arange(len(data)), data.y])

    @property
    def charged_loss(self) -> float:
        fitted, rows = self.gp.fitted_parameters, float(self.gp.data.weight.sum())
        fitted += self.structure.nu == thresholds.ROUGH_NU  # choosing it is fitting one more
        return self.loss + self.picking + fitted * (1 + thresholds.CROWDING * fitted / rows)

    @property
    def scores(self) -> dict[str, float]:
        rows = float(self.gp.data.weight.sum())
        return {"penalised_log_loss": self.charged_loss / rows, "log_loss": self.loss / rows}

    @property
    def latent_targets(self) -> Matrix:
        classes = self.gp.data.counts.shape[1]
        return np.eye(classes)[self.gp.data.y][:, favoured(classes)]

    @property
    def standard_residuals(self) -> Matrix:
        probabilities = np.exp(self._log_probabilities)
        residuals: Matrix = self.latent_targets - probabilities[:, favoured(probabilities.shape[1])]
        return residuals

    def advantage(self, holder: Self) -> float:
        return holder.charged_loss - self.charged_loss


@dataclass(frozen=True)
class ClassificationTask(Task[ClassificationFit]):
    likelihood: LabelLikelihood
    wide: bool = False  # too long for the exact method, which is still the one to learn by

    def gp(self, spec: Spec) -> GP:
        kernel = build_kernel(spec.structure, self.inputs, spec.priors)
        return GP(kernel, self.likelihood, self.inference)

    def fresh_starts(self, spec: Spec, gp: GP) -> tuple[list[Named], Data]:
        if len(self.inputs.names) > thresholds.LABEL_SCAN_COLUMNS or not spec.structure.correlation:
            return [{}], spec.data
        lengths = gp.kernel.named["length_scale"]
        return [
            {"length_scale": lengths - shrink} for shrink in thresholds.LABEL_SCAN_SHRINKS
        ], spec.data

    def assess(self, spec: Spec, gp: FittedGP, picking: float) -> ClassificationFit:
        return ClassificationFit(spec, gp, picking)
