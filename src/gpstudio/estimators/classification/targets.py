"""From the user's labels and weights to counts of each class at each input."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from gpstudio.engine.arrays import Array, Indices, Matrix, Vector
from gpstudio.engine.sites import Labels
from gpstudio.errors import GPStudioError
from gpstudio.estimators import settings
from gpstudio.estimators.replicates import distinct_rows

MOST_CLASSES = 200
_MOST_GRADES = 10  # a few fractions that often recur, such as 0.5 and 1.5, may be classes
_ROWS_PER_GRADE = 5
_CONTESTED_SHARE = 0.1


@dataclass(frozen=True)
class Classes:
    labels: Array  # (classes,) sorted
    seen: Vector  # (classes,) whether any of its rows has a positive weight

    @property
    def modelled(self) -> Array:
        labels: Array = self.labels[self.seen]
        return labels

    def spread(self, values: Matrix) -> Matrix:
        """Columns for the modelled classes, with zeros put in for the others."""
        whole = np.zeros((len(values), len(self.labels)))
        whole[:, self.seen] = values
        return whole


@dataclass(frozen=True)
class Targets:
    classes: Classes
    codes: Indices  # (rows,) places among the modelled classes; meaningless at zero weight
    weights: Vector  # (rows,) sample weight times class weight


def read_targets(y: Any, sample_weight: Any, class_weight: Any) -> Targets:
    labels, codes = _encode(y)
    weights = settings.weights_per_row(sample_weight, len(codes))
    weights *= _class_weights(class_weight, labels, np.bincount(codes, weights))[codes]
    seen = np.bincount(codes, weights) > 0
    if seen.sum() < 2:
        raise GPStudioError("classification.one-weighted-class")
    return Targets(Classes(labels, seen), (np.cumsum(seen) - 1)[codes], weights)


def _encode(y: Any) -> tuple[Array, Indices]:
    if y is None:
        raise GPStudioError("model.no-target")
    # scikit-learn would turn pandas' nullable integers and booleans into floats.
    values = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
    # NumPy would spell a NaN among text as the class "nan".
    if blanks := _count_blanks(np.array(y, dtype=object) if isinstance(y, list) else values):
        raise GPStudioError("classification.blank-labels", count=blanks)
    if values.dtype == object and not all(isinstance(value, str) for value in values):
        if all(isinstance(value, Real | np.bool_) for value in values):
            values = np.array(values.tolist())
        elif any(isinstance(value, str) for value in values):
            raise GPStudioError("classification.mixed-labels")
    labels, codes = np.unique(values, return_inverse=True)
    fractions = labels.dtype.kind == "f" and (labels != labels.round()).any()
    if fractions and len(labels) > np.clip(len(values) // _ROWS_PER_GRADE, 2, _MOST_GRADES):
        raise GPStudioError("classification.continuous", count=len(labels))
    if len(labels) < 2:
        raise GPStudioError("classification.one-class", count=len(labels), rows=len(values))
    if len(labels) > MOST_CLASSES:
        raise GPStudioError("classification.too-many", count=len(labels), most=MOST_CLASSES)
    return labels, codes


def _count_blanks(values: Array) -> int:
    if values.dtype.kind in "fmM":
        return int(np.count_nonzero(~np.isfinite(values)))
    if values.dtype != object:
        return 0
    import pandas as pd

    return int(pd.isna(values).sum())


def _class_weights(class_weight: Any, labels: Array, totals: Vector) -> Vector:
    if isinstance(class_weight, Mapping):
        names = labels.tolist()
        unknown = [key for key in class_weight if key not in names]
        # A fold may lack a class; but where a class lacks a weight too, a key is likely misspelt.
        if unknown and any(name not in class_weight for name in names):
            raise GPStudioError("classification.unknown-class", keys=unknown, classes=names)
        given = [class_weight.get(name, 1.0) for name in names]
        return settings.per_row("class_weight", given, len(names))
    valid = class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced")
    settings.require(valid, "class_weight", class_weight, "None, 'balanced', {class: weight}")
    if class_weight is None:
        return np.ones(len(labels))
    weights: Vector = totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
    return weights


@dataclass(frozen=True)
class Tally:
    """The training rows, with equal inputs pooled so that they are left out together."""

    Z: Matrix  # (n, q) distinct inputs
    counts: Matrix  # (n, classes) the weight of each class there

    @classmethod
    def of(cls, Z: Matrix, codes: Indices, weights: Vector) -> "Tally":
        first, place = distinct_rows(Z)
        counts = np.zeros((len(first), codes.max() + 1))
        np.add.at(counts, (place, codes), weights)
        return cls(Z[first], counts)

    def sample(self, size: int) -> "Tally":
        """About so many inputs, the same on every call. The commonest classes give way first."""
        if len(self.Z) <= size:
            return self
        # An input goes with its rarest class, so that no class is lost.
        present = self.counts > 0
        owner = np.where(present, present.sum(axis=0), np.inf).argmin(axis=1)
        shuffled = np.random.default_rng(0).permutation(len(owner))
        turn = np.empty(len(owner), dtype=int)
        for k in range(present.shape[1]):
            members = shuffled[owner[shuffled] == k]
            turn[members] = np.arange(len(members))
        kept = turn <= np.sort(turn)[size - 1]
        return Tally(self.Z[kept], self.counts[kept])

    @property
    def are_trials(self) -> bool:
        """Whether repeated inputs disagree often enough to be real trials, rather than copies."""
        once = self.counts[self.counts > 0].min(initial=1.0)
        several = self.counts[self.counts.sum(axis=1) > once]
        contested = np.count_nonzero(np.count_nonzero(several, axis=1) > 1)
        return bool(contested > _CONTESTED_SHARE * len(several) and self.counts.max() >= 1)

    def as_evidence(self) -> tuple["Tally", "Tally"]:
        """The counts to learn hyperparameters from, and those to condition on.

        Trials count in full. Copies and weights always agree with themselves, which would pass for
        proof that labels hold no noise. So a typical row then counts once, and for the
        hyperparameters none counts more.
        """
        if self.are_trials:
            return self, self
        # The quartile is by weight, so that many rows of next to none do not set the unit.
        given = self.counts[self.counts > 0]
        relative = self.counts / np.quantile(given, 0.25, weights=given, method="inverted_cdf")
        return Tally(self.Z, np.minimum(relative, 1.0)), Tally(self.Z, relative)

    @property
    def favoured(self) -> range:
        """Each latent function's class. Two classes need only one function, for the second."""
        classes = self.counts.shape[1]
        return range(1 if classes == 2 else 0, classes)

    def one_against_rest(self) -> list[Labels]:
        """The answers for each latent function, by input and then with no before yes."""
        return [self._against_rest(k) for k in self.favoured]

    def _against_rest(self, k: int) -> Labels:
        rest = np.delete(self.counts, k, axis=1).sum(axis=1)
        weights = np.column_stack([rest, self.counts[:, k]])
        at, side = np.nonzero(weights)
        return Labels(at, 2.0 * side - 1, weights[at, side])
