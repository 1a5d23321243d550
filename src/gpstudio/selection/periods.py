"""Look for an input along which the target repeats."""

import numpy as np

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.thresholds import (
    FEWEST_CYCLES,
    PERIOD_FALSE_ALARM,
    PERIOD_LEVELS,
    PERIOD_ROWS,
)

_OVERSAMPLING = 8
_BINS_PER_CYCLE = 6
_MOST_BINS = 2**17


def find_period(inputs: Inputs, Z: Matrix, *signals: Vector) -> tuple[int, float] | None:
    """The group and period of the clearest significant peak in any signal's periodogram."""
    groups = np.flatnonzero(inputs.levels >= PERIOD_LEVELS)
    found, clearest = None, -np.log(PERIOD_FALSE_ALARM / max(1, len(groups)))
    for group in groups:
        x = Z[:, int(inputs.column_of(int(group)))]
        gaps, width = np.diff(np.unique(x)), np.ptp(x)
        if len(gaps) < PERIOD_LEVELS - 1:
            continue
        position = (x - x.min()) / width
        # Irregular rows show cycles quicker than their mean spacing; on a grid those are aliases.
        most_cycles = min(0.45 * width / np.quantile(gaps, 0.2), max(0.45 * len(gaps), 200))
        bulk = 2 * np.ptp(np.quantile(position, [0.25, 0.75]))
        smooth, _ = np.linalg.qr(np.vander(2 * position - 1, 4))
        for signal in signals:
            cycles, surprise = _peak(position, signal - smooth @ (signal @ smooth), most_cycles)
            # Cycles in a thin tail of the column would only be a way to fit a bend.
            if surprise > clearest and cycles * bulk >= FEWEST_CYCLES - 0.5:
                found, clearest = (int(group), float(width / cycles)), surprise
    return found


def _peak(position: Vector, signal: Vector, most_cycles: float) -> tuple[float, float]:
    """The strongest frequency, in cycles over the range, and −log of its chance under noise."""
    # Rounding the positions to fine bins lets one FFT serve irregular rows too.
    bins = min(_MOST_BINS, 1 << int(_BINS_PER_CYCLE * most_cycles).bit_length())
    binned = np.bincount(np.rint(position * bins).astype(int), signal)
    power = np.abs(np.fft.rfft(binned, bins * _OVERSAMPLING)) ** 2
    lowest = int(FEWEST_CYCLES * _OVERSAMPLING)
    band = power[lowest : int(min(most_cycles, bins / 2) * _OVERSAMPLING)]
    best = int(band.argmax()) if len(band) else 0
    if best == 0:  # the flank of something slower, not a peak
        return FEWEST_CYCLES, 0.0
    n = len(signal)
    explained = min(2 * band[best] / (n * (signal @ signal) + 1e-300), 0.999)
    freedom = min(n, PERIOD_ROWS) - 6
    surprise = -0.5 * freedom * np.log1p(-explained) - np.log(2 * most_cycles)
    return (lowest + best) / _OVERSAMPLING, float(surprise)
