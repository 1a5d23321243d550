"""What repeated and weighted labels are worth, and samples that keep every class."""

from dataclasses import replace

import numpy as np

from gpstudio.gp.data import Data
from gpstudio.selection.thresholds import TRIAL_SHARE


def are_trials(data: Data) -> bool:
    """Whether repeated inputs disagree often enough to be real trials, rather than copies."""
    several = data.counts[data.counts.sum(axis=1) > data.weight.min(initial=1.0)]
    contested = np.count_nonzero(np.count_nonzero(several, axis=1) > 1)
    return bool(contested > TRIAL_SHARE * len(several) and data.weight.max() >= 1)


def as_evidence(data: Data) -> tuple[Data, Data]:
    """The data to learn hyperparameters from, and those to condition on.

    Trials count in full. Copies and weights always agree with themselves, which would pass for
    proof that labels hold no noise. So a typical row then counts once, and for the hyperparameters
    none counts more.
    """
    if are_trials(data):
        return data, data
    # The quartile is by weight, so that many rows of next to none do not set the unit.
    unit = np.quantile(data.weight, 0.25, weights=data.weight, method="inverted_cdf")
    relative = data.weight / unit
    return replace(data, weight=np.minimum(relative, 1.0)), replace(data, weight=relative)


def sample_classes(data: Data, size: int) -> Data:
    """About so many inputs, the same on every call. The commonest classes give way first."""
    if len(data.X) <= size:
        return data
    # An input goes with its rarest class, so that no class is lost.
    present = data.counts > 0
    owner = np.where(present, present.sum(axis=0), np.inf).argmin(axis=1)
    shuffled = np.random.default_rng(0).permutation(len(owner))
    turn = np.empty(len(owner), dtype=int)
    for k in range(present.shape[1]):
        members = shuffled[owner[shuffled] == k]
        turn[members] = np.arange(len(members))
    return data.subset(np.flatnonzero(turn <= np.sort(turn)[size - 1]))
