"""The statistics behind a Taylor diagram, and ROC curves that compare models."""

from dataclasses import dataclass

import numpy as np

from gpstudio.study.metrics import magnitude
from gpstudio.study.result import Floats, Integers


@dataclass(frozen=True)
class TaylorStatistics:
    """Taylor (2001), eqs. 1 to 3, with divisor n. The last is the side opposite the angle."""

    std: float
    correlation: float  # NaN if either side is constant
    centred_rmse: float


def taylor_statistics(truth: Floats, predicted: Floats) -> TaylorStatistics:
    unit = magnitude(truth)
    truth, predicted = truth / unit, predicted / unit
    varies = min(np.ptp(truth), np.ptp(predicted)) > 0
    correlation = np.corrcoef(truth, predicted)[0, 1] if varies else np.nan
    return TaylorStatistics(
        *map(float, (unit * predicted.std(), correlation, unit * (predicted - truth).std()))
    )


def roc(truth: Integers, probabilities: Floats, positive: int | None) -> tuple[Floats, Floats]:
    """False and true positive rates. With several classes, the mean of each against the rest."""
    from sklearn.metrics import roc_curve

    if positive is not None:
        return roc_curve(truth == positive, probabilities[:, positive])[:2]  # type: ignore[no-any-return]
    grid = np.linspace(0, 1, 501)
    curves = (roc_curve(truth == k, probabilities[:, k])[:2] for k in np.unique(truth))
    mean = np.mean([np.interp(grid, *curve) for curve in curves], axis=0)
    return np.append(0.0, grid), np.append(0.0, mean)
