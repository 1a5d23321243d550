"""The chance that a run fails, from a classifier of the runs so far."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gpstudio.bayesopt.encoding import Encoding
from gpstudio.bayesopt.problem import Problem
from gpstudio.engine.arrays import Indices, Matrix, Vector

if TYPE_CHECKING:
    from gpstudio.estimators.classifier import GaussianProcessClassifier

_SAFE = 0.94  # of the chance of success at the safer runs
_STEEPNESS = 1000.0


@dataclass(frozen=True)
class FailureModel:
    encoding: Encoding
    classifier: "GaussianProcessClassifier"
    marks: Matrix  # (levels, other levels): a simulation may fail where an experiment would not
    safe: float  # the least chance of success that a suggestion should have

    @classmethod
    def fit(cls, problem: Problem) -> "FailureModel | None":
        """None unless some runs failed and some did not."""
        rows = problem.finished
        worked = ~problem.failed[rows]
        if worked.all() or not worked.any() or len(worked) < 3:
            return None
        from gpstudio.estimators.classifier import GaussianProcessClassifier

        encoding = Encoding.of(problem, rows, context=False)
        marks = np.eye(len(problem.fidelity.labels))[:, 1:]
        Z = np.hstack([encoding(problem.points[rows]), marks[problem.fidelity.of_row[rows]]])
        classifier = GaussianProcessClassifier("matern", ard=True).fit(Z, worked)
        usual = np.median(classifier.predict_proba(Z[worked])[:, 1])
        return cls(encoding, classifier, marks, _SAFE * float(usual))

    def success(self, points: Matrix, levels: Indices | int = 0) -> Vector:
        Z = np.hstack([self.encoding(points), self.marks[np.broadcast_to(levels, len(points))]])
        return np.asarray(self.classifier.predict_proba(Z)[:, 1])

    def caution(self, points: Matrix, level: int = 0) -> Vector:
        """The log chance of success, less a penalty below `safe`.

        The results' models learn nothing from a failure, so they promise most where runs fail. By
        the chance alone, half of the batch would go there.
        """
        chance = self.success(points, level)
        return np.asarray(np.log(chance + 1e-300) - _STEEPNESS * np.maximum(self.safe - chance, 0))
