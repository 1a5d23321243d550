"""Blanks that carry information, such as a test that is only ordered for some patients."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from gpstudio.preprocessing.cells import Floats

_FEWEST_BLANKS = 3
_FALSE_ALARMS = 0.01  # the chance, per table, of an indicator for blanks that fell at random


def informative_blanks(blank: NDArray[np.bool_], Z: Floats, targets: Floats) -> list[int]:
    """The columns of the (n, m) mask that are clearly related to one of the (n, t) targets.

    Related means by rank, to the target itself or to what a linear fit on the outputs Z leaves of
    it. Of columns that are blank in the same rows, the first stands for all.
    """
    n, counts = len(blank), blank.sum(axis=0)
    enough = np.flatnonzero(np.minimum(counts, n - counts) >= _FEWEST_BLANKS)
    tried = sorted({blank[:, j].tobytes(): int(j) for j in enough[::-1]}.values())
    if not tried:
        return []
    related = [targets]
    if 3 * Z.shape[1] < n:
        design, filled = _standardised(Z), _standardised(targets)
        residuals = filled - design @ np.linalg.lstsq(design, filled)[0]
        related.append(residuals.round(9))  # what is left of an exact fit is rounding
    ranks = _standardised(pd.DataFrame(np.hstack(related)).rank().to_numpy())
    z = np.abs(_standardised(blank[:, tried]).T @ ranks) / np.sqrt(n)
    clear = z.max(axis=1) > -ndtri(_FALSE_ALARMS / 2 / z.size)
    return [j for j, keep in zip(tried, clear, strict=True) if keep]


def _standardised(columns: NDArray[np.generic]) -> Floats:
    """With zeros for blanks and for constant columns."""
    frame = pd.DataFrame(columns, dtype=np.float64)
    frame = (frame - frame.min()) / (frame.max() - frame.min())  # so that no square underflows
    return np.asarray(((frame - frame.mean()) / frame.std(ddof=0)).fillna(0.0))
