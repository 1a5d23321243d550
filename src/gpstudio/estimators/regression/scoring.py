"""How candidate regression models are compared."""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Vector
from gpstudio.estimators.regression.fitting import Fit

_LEVEL = 0.95
_MANY_ROWS = 3000  # beyond this, a clear lead in leave-one-out overrules the evidence
_INTERVAL_WEIGHT = 0.5  # beside 1 for the RMSE
_EVIDENCE_MARGIN = 1.0


@dataclass(frozen=True)
class Score:
    """Leave-one-out losses per measurement, over the target's range so that no unit matters."""

    squared_errors: Vector
    interval_scores: Vector
    counted: Vector  # false for outliers, which no candidate is expected to predict
    evidence: float
    fitted_parameters: float
    shown: dict[str, float]  # in the user's units, over every row


def score(fitted: Fit) -> Score:
    y, predictive = fitted.problem.rows.y, fitted.predictive
    unit = float(np.ptp(y)) or 1.0
    lower, upper = predictive.interval(_LEVEL)
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    interval_scores = (upper - lower + 2 / (1 - _LEVEL) * miss) / unit  # Gneiting & Raftery 2007
    squared_errors = ((predictive.mean - y) / unit) ** 2
    shown = {
        "rmse": unit * float(np.sqrt(squared_errors.mean())),
        "interval_score": unit * float(interval_scores.mean()),
        "negative_log_evidence": -fitted.evidence,
    }
    return Score(
        squared_errors,
        interval_scores,
        ~fitted.outliers,
        fitted.evidence,
        fitted.fitted_parameters,
        shown,
    )


def earns_its_place(challenger: Score, holder: Score, richer: float, trend: bool = False) -> bool:
    """The evidence must favour it, and leave-one-out not object beyond its own error.

    Leave-one-out holds up when the model is wrong, but is noisy, and blind to what matters beyond
    the data. The evidence is the reverse. Both are counted in units of log likelihood.
    `richer` is 1, 0 or −1: whichever model is the richer must lead by a margin. A `trend` acts
    mostly beyond the data, so the evidence for one counts in full.
    """
    support = challenger.evidence - holder.evidence - richer * _EVIDENCE_MARGIN
    if support < 0 and len(holder.counted) <= _MANY_ROWS:
        return False
    gain, shifts = 0.0, 0.0
    for weight, new, old in (
        (0.5, challenger.squared_errors, holder.squared_errors),
        (_INTERVAL_WEIGHT, challenger.interval_scores, holder.interval_scores),
    ):
        new, old = new[holder.counted] + 1e-300, old[holder.counted] + 1e-300
        weight /= 1 + _INTERVAL_WEIGHT
        gain += weight * len(new) * np.log(old.mean() / new.mean())
        shifts += weight * (old / old.mean() - new / new.mean())
    # Every fitted hyperparameter flatters leave-one-out, since it saw the row left out.
    gain -= challenger.fitted_parameters - holder.fitted_parameters
    doubt = 2 + float(np.linalg.norm(shifts))
    return bool(gain + np.clip(support, -2 * doubt, np.inf if trend else doubt) > 0)


def discounting_helps(robust: Score, holder: Score) -> bool:
    """Outliers are discounted only to predict the other rows clearly better.

    Unless that gain is large, the scores over all rows must hold too: where wild rows are a real
    part of a skewed target, discounting them biases the mean and narrows the bounds.
    """
    now, was = robust.squared_errors, holder.squared_errors
    share = now[robust.counted].sum() / (was[robust.counted].sum() + 1e-300)
    intervals = robust.interval_scores.sum() / (holder.interval_scores.sum() + 1e-300)
    clear = 0.93 if len(now) <= _MANY_ROWS else 0.99
    harmless = now.sum() < 1.01 * was.sum() and intervals < 1
    return bool(share < 0.1 or (share < 0.25 and intervals < 1.1) or (share < clear and harmless))
