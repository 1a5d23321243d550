"""A fitted classifier on preprocessed inputs: a named family or the chosen model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sklearn.gaussian_process.kernels import CompoundKernel

from gpstudio.engine.arrays import Gaussian, Indices, Vector
from gpstudio.engine.posterior import Posterior
from gpstudio.estimators import description
from gpstudio.estimators.blueprint import Inputs, kernel_inputs
from gpstudio.estimators.classification.calibration import Calibration, side_by_side
from gpstudio.estimators.classification.methods import InferenceName
from gpstudio.estimators.classification.targets import Classes
from gpstudio.estimators.methods import MethodName, method_named
from gpstudio.estimators.summary import Candidate, Hyperparameter, ModelSummary, Structure
from gpstudio.locales import Message
from gpstudio.preprocessing import Preprocessor


@dataclass(frozen=True)
class Classification:
    preprocessor: Preprocessor
    inputs: Inputs
    classes: Classes
    structure: Structure
    learned: tuple[description.Learned, ...]  # one that is shared, or one per class
    inference: InferenceName
    method: MethodName
    posteriors: tuple[Posterior, ...]  # one per class, or one for the second of two
    calibration: Calibration
    rows: int
    log_likelihood: float  # the mean over the latent functions
    stretch: Vector | None  # per group, for the relevance
    candidates: tuple[Candidate, ...]
    notes: tuple[Message, ...]

    def latent(self, X: Any) -> Gaussian:
        Z = kernel_inputs(self.preprocessor, X)
        return side_by_side([posterior.latent(Z) for posterior in self.posteriors])

    def decide(self, X: Any) -> Indices:
        best: Indices = self.calibration.log_probabilities(self.latent(X)).argmax(axis=1)
        return best

    @property
    def jitter(self) -> float:
        return max(posterior.jitter for posterior in self.posteriors)

    @property
    def kernel(self) -> Any:
        each = [description.as_kernel(self.structure, one, self.inputs) for one in self.learned]
        return each[0] if len(each) == 1 else CompoundKernel(each)

    def summary(self) -> ModelSummary:
        priors = self.calibration.offsets is not None
        borrowed = not self.structure.plain_ard and len(self.inputs.names) > 1
        gap = method_named(self.method).notes(self.posteriors[0])
        if self.inference == "label-regression":
            gap += (Message("large.by-error"),)
        return ModelSummary(
            self.structure,
            formula(self.kernel),
            self.inference,
            self.method,
            priors,
            calibrated=priors,
            rows=self.rows,
            log_marginal_likelihood=self.log_likelihood,
            jitter=self.jitter,
            hyperparameters=tuple(self._hyperparameters()),
            relevance=description.relevance(self.stretch, self.preprocessor, borrowed),
            candidates=self.candidates,
            notes=(*self.preprocessor.notes, *self.notes, *gap),
        )

    def _hyperparameters(self) -> Iterator[Hyperparameter]:
        shared = len(self.learned) == 1
        for label, learned in zip(self.classes.modelled, self.learned, strict=False):
            for value in description.hyperparameters(
                self.structure, learned, self.inputs, self.preprocessor
            ):
                yield value if shared else replace(value, label=str(label))


def formula(kernel: Any) -> str:
    if not isinstance(kernel, CompoundKernel):
        return str(kernel)
    return "; ".join(map(str, kernel.kernels))
