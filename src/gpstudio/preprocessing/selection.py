"""Which input columns a model keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.engine.arrays import sample_rows
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.preprocessing.cells import Floats, Ints, RawTable
from gpstudio.preprocessing.columns import Column
from gpstudio.preprocessing.encoding import Encoder

MAX_INFORMATION_ROWS = 5000
_SHUFFLES = 5

Selection = tuple[list[int], list[Message]]  # the positions kept, and what became of the others


def varying(columns: Sequence[Column], rows: int) -> Selection:
    blank = [column.name for column in columns if column.blanks == rows]
    constant = [column.name for column in columns if column.constant]
    notes = [message("preprocessing.all_blank", columns=tuple(blank))] if blank else []
    if constant:
        notes.append(message("preprocessing.constant", columns=tuple(constant)))
    return [j for j, column in enumerate(columns) if column.varies], notes


def above_variance(columns: Sequence[Column], used: list[int], threshold: float) -> Selection:
    """Text columns have no variance in the user's units, and always stay."""
    kept = [j for j in used if columns[j].kind == "category" or columns[j].scale > threshold**0.5]
    if kept == used:
        return kept, []
    if not kept:
        raise GPStudioError("preprocessing.threshold_drops_all", threshold=threshold)
    dropped = tuple(columns[j].name for j in used if j not in kept)
    return kept, [message("preprocessing.low_variance", columns=dropped, threshold=threshold)]


def most_informative(
    table: RawTable,
    columns: Sequence[Column],
    used: list[int],
    y: Any,
    *,
    count: int,
    classification: bool,
) -> Selection:
    """The `count` columns with most mutual information, summed over the targets."""
    if count >= len(used):
        return used, []
    total = len(table.source)
    if len(y := np.asarray(y)) != total:
        raise GPStudioError("preprocessing.target_length", rows=total, targets=len(y))
    rows = sample_rows(total, MAX_INFORMATION_ROWS)
    sample = table.take(rows)
    targets = y[rows].reshape(len(rows), -1).T
    scores = {
        j: sum(_information(_feature(sample, columns[j], j), t, classification) for t in targets)
        for j in used
    }
    kept = sorted(sorted(used, key=lambda j: -scores[j])[:count])
    dropped = tuple(columns[j].name for j in used if j not in kept)
    notes = [message("preprocessing.k_best", columns=dropped, count=count)]
    if len(rows) < total:
        notes.append(message("preprocessing.information_sampled", used=len(rows), rows=total))
    return kept, notes


def _feature(table: RawTable, column: Column, position: int) -> Ints | Floats:
    if column.kind == "category":
        return column.codes(table.cells(position))
    return Encoder.of([column], "zscore").encode(table, [position])[0][:, 0]


def _information(feature: NDArray[Any], target: NDArray[Any], classification: bool) -> float:
    from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

    discrete = feature.dtype.kind == "i"
    if classification:
        target = pd.factorize(target)[0]
    else:
        target = target.astype(np.float64)
        target = (target - target.min()) / (np.ptp(target) or 1.0)
    # Labels that never repeat say nothing about a new row, and leave no neighbours to count.
    if any(v.dtype.kind == "i" and np.bincount(v).max() == 1 for v in (feature, target)):
        return 0.0
    if discrete and classification:
        return _information_above_chance(feature, target)
    estimate = mutual_info_classif if classification else mutual_info_regression
    scores = estimate(
        feature[:, None],
        target,
        discrete_features=discrete,
        n_neighbors=min(3, len(target) - 1),
        random_state=0,
    )
    return float(scores[0])


def _information_above_chance(feature: Ints, target: Ints) -> float:
    """Counting alone favours a column for having many categories; shuffles measure by how much."""
    from sklearn.metrics import mutual_info_score

    random = np.random.default_rng(0)
    chance = [mutual_info_score(feature, random.permutation(target)) for _ in range(_SHUFFLES)]
    return float(mutual_info_score(feature, target) - np.mean(chance))
