"""From the user's labels and weights to class numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from gpstudio.engine.arrays import Array, Indices, Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.gp import checks
from gpstudio.locales import Message, message
from gpstudio.registry import MOST_CLASSES
from gpstudio.selection.thresholds import RARE_CLASS_ROWS

_MOST_GRADES = 10  # a few fractions that often recur, such as 0.5 and 1.5, may be classes
_ROWS_PER_GRADE = 5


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
class Labels:
    classes: Classes
    codes: Indices  # (rows,) places among the modelled classes; meaningless at zero weight
    weights: Vector  # (rows,) sample weight times class weight


def read_labels(y: Any, sample_weight: Any, class_weight: Any) -> Labels:
    labels, codes = _encode(y)
    weights = checks.weights_per_row(sample_weight, len(codes))
    weights *= _class_weights(class_weight, labels, np.bincount(codes, weights))[codes]
    seen = np.bincount(codes, weights) > 0
    if seen.sum() < 2:
        raise GPStudioError("classification.one-weighted-class")
    return Labels(Classes(labels, seen), (np.cumsum(seen) - 1)[codes], weights)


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
        return checks.per_row("class_weight", given, len(names))
    valid = class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced")
    checks.require(valid, "class_weight", class_weight, "None, 'balanced', {class: weight}")
    if class_weight is None:
        return np.ones(len(labels))
    weights: Vector = totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
    return weights


def class_notes(labels: Labels) -> Iterator[Message]:
    classes = labels.classes
    if not classes.seen.all():
        names = list(map(str, classes.labels[~classes.seen]))
        yield message("classification.unweighted-classes", classes=names)
    rare = np.bincount(labels.codes[labels.weights > 0]) < RARE_CLASS_ROWS
    if rare.any():
        names = list(map(str, classes.modelled[rare]))
        yield message("classification.rare-classes", classes=names, rows=RARE_CLASS_ROWS)
