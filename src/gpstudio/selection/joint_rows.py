"""The rows of a target and of its related outputs, as a joint model sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import Observations, Vector, fair_shares, sample_rows
from gpstudio.gp.data import Data
from gpstudio.gp.inference.choice import EXACT_ROWS
from gpstudio.gp.likelihoods.compound import CompoundLikelihood
from gpstudio.gp.model import Model
from gpstudio.gp.related import RelatedOutput, of_output
from gpstudio.gp.summary import Structure
from gpstudio.gp.target import TargetTransform, TransformName
from gpstudio.preprocessing.cells import RawTable
from gpstudio.preprocessing.groups import distinct_rows, find_rows
from gpstudio.selection import thresholds
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.preparation import TrainingRows, prepare


@dataclass(frozen=True)
class Related:
    """Another quantity, or the same one measured more cheaply."""

    name: str
    X: Any  # the caller's table, and later the kernel's inputs
    y: Vector
    weights: Vector  # above zero
    input_noise: Vector | float = 0.0  # see `Data`


@dataclass(frozen=True)
class JointRows:
    training: TrainingRows  # of all the outputs together
    data: Data  # the target's measurements, just as its own model has them
    related: Sequence[Related]
    correlations: Sequence[float]  # of each with the target, roughly
    logarithmic: bool  # whether the likelihood itself takes the target's logarithm

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.related]

    @property
    def sizes(self) -> list[int]:
        return [len(each.y) for each in self.related]

    def transforms(self, own: Structure) -> list[TransformName]:
        """Those worth trying, the plainest first."""
        if own.noise == "known" or self.logarithmic:
            return [own.transform]
        values = [self.data.y, *(each.y for each in self.related)]
        wide = all(0 <= thresholds.TRANSFORM_SPAN * y.min() <= y.max() for y in values)
        other = "sqrt" if wide and own.transform == "identity" else own.transform
        return list(dict.fromkeys(["identity", other]))

    def outputs(self, transform: TransformName) -> tuple[RelatedOutput, ...]:
        """Each is bent as the target is, if it can be, so that proportion survives."""
        transform = "log" if self.logarithmic else transform

        def fitted(y: Vector) -> TargetTransform:
            wishes: list[TransformName] = (
                [transform, "sqrt"] if transform in ("log", "sqrt") else []
            )
            able = (each for each in wishes if TargetTransform(each).admits(y).all())
            reach = float(y.min() - np.ptp(y)), float(y.max() + np.ptp(y))
            return TargetTransform.of(y, next(able, "identity"), np.ones(len(y), bool), reach)

        return tuple(RelatedOutput(each.name, fitted(each.y)) for each in self.related)

    def with_related(self, data: Data, transform: TransformName) -> Data:
        """Their replicates are averaged."""
        parts = []
        for t, (each, output) in enumerate(zip(self.related, self.outputs(transform), strict=True)):
            (first, at), weights = distinct_rows(each.X), each.weights / np.median(each.weights)
            total = np.bincount(at, weights)
            means = np.bincount(at, weights * output.latent(each.y)) / total
            noise = np.full(len(at), each.input_noise)[first]
            parts.append(Observations(of_output(each.X[first], t + 1), means, noise, 1 / total))
        return replace(data, related=Observations.joined(parts))

    def log_jacobian(self, data: Data, transform: TransformName) -> float:
        """What carries the likelihood of these related rows back to the user's units."""
        assert data.related is not None
        numbers, total = data.related.X[:, -1], 0.0
        for t, output in enumerate(self.outputs(transform)):
            y = output.target.backward(data.related.y[numbers == t + 1])
            total += output.target.log_slopes(y).sum()
        return total


def without_slips(related: Related) -> Related:
    """A lone value that lies further from the rest than they span is taken for a typing slip."""
    y = np.sort(related.y)
    if len(y) < thresholds.ROWS_FOR_OUTLIERS or not (span := y[-2] - y[1]):
        return related
    kept = np.flatnonzero((y[1] - span <= related.y) & (related.y <= y[-2] + span))
    X = RawTable.of(related.X).take(kept).source
    return Related(related.name, X, related.y[kept], related.weights[kept])


def stack(options: ModelOptions, X: Any, own: Model, related: Sequence[Related]) -> JointRows:
    """One preprocessing is learned from every row, as a few of the target's show too little."""
    used, measured = np.flatnonzero(own.rows >= 0), own.gp.data
    _, first = np.unique(measured.at[own.rows[used]], return_index=True)
    X, y = RawTable.of(X).take(used[first]).source, measured.y[own.rows[used[first]]]
    ranked = sorted(
        ((_rough_correlation(own, each), index) for index, each in enumerate(related)),
        key=lambda pair: -abs(pair[0]) * len(related[pair[1]].y) ** 0.5,
    )
    totals = len(y) + np.cumsum([len(related[index].y) for _, index in ranked])
    count = np.clip(np.sum(totals <= EXACT_ROWS), *thresholds.MOST_RELATED)
    kept = sorted(ranked[:count], key=lambda pair: pair[1])
    related, correlations = [related[index] for _, index in kept], [value for value, _ in kept]

    tables, values = [X, *(each.X for each in related)], [y, *(each.y for each in related)]
    table = pd.concat(tables, ignore_index=True) if hasattr(X, "iloc") else np.vstack(tables)
    signs = np.copysign(1, [1.0, *correlations])
    scores = np.concatenate(
        [s * (v - v.mean()) / (v.std() or 1) for s, v in zip(signs, values, strict=True)]
    )
    rows = prepare(table, scores, np.ones(len(scores)), options, classification=False)

    ends = np.cumsum([len(each) for each in values])[:-1]
    Z, *theirs = np.split(rows.Z, ends)
    blanks = np.zeros(rows.Z.shape, bool) if rows.blanks is None else rows.blanks
    noise, *noises = np.split(2.0 * blanks.sum(axis=1) / len(rows.inputs.names), ends)
    data = replace(
        measured,
        X=of_output(Z, 0),
        noise_factor=1.0,
        # Among few rows, a related output may bear out what looked like an outlier.
        outlier_factor=measured.outlier_factor if len(Z) >= thresholds.ROWS_TO_TRUST_OWN else 1.0,
        blanks=of_output(blanks[: len(Z)], 0) if noise.any() else None,
        input_noise=noise,
    )
    each = zip(related, theirs, noises, strict=True)
    related = [replace(one, X=inputs, input_noise=extra) for one, inputs, extra in each]
    return JointRows(
        rows, data, related, correlations, isinstance(own.likelihood, CompoundLikelihood)
    )


def _rough_correlation(own: Model, other: Related) -> float:
    """With the target where both were measured, or else with its own model's predictions."""
    rows, data = sample_rows(len(other.y), thresholds.JOINT_JUDGED_ROWS), own.gp.data
    Z, y = own.inputs(RawTable.of(other.X).take(rows).source), other.y[rows]
    place = find_rows(Z, data.X[data.at])
    if np.sum(both := place >= 0) > thresholds.FEWEST_ROWS:
        ours, y = data.y[place[both]], y[both]
    else:
        ours = own.gp.mean(Z)
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.corrcoef(ours, y)[0, 1]))


def thinned(data: Data, most: int) -> Data:
    """About so many rows, shared evenly among the outputs. Those beside the target's go first."""
    related = data.related
    assert related is not None
    numbers = related.X[:, -1].astype(int)
    sizes = np.bincount(numbers)
    sizes[0] = len(data.X)
    if sizes.sum() <= most:
        return data
    shares = fair_shares(sizes, most)
    data = data.subset(sample_rows(len(data.X), shares[0]))
    apart = find_rows(related.X[:, :-1], data.X[:, :-1]) < 0
    order = np.lexsort([np.random.default_rng(0).random(len(related)), apart])
    kept = [order[numbers[order] == t][: shares[t]] for t in range(1, len(sizes))]
    return replace(data, related=related.subset(np.sort(np.concatenate(kept))))
