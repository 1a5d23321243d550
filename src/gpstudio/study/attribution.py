"""How much each input matters: by permutation, by Shapley value and by share of variance."""

from math import comb, log2

import numpy as np
import pandas as pd
from scipy import stats

from gpstudio.study import partition
from gpstudio.study.metrics import magnitude, spread
from gpstudio.study.prediction_sampler import PredictionSampler
from gpstudio.study.result import Floats, Integers, Permutation, Sampling, Shap, Sobol
from gpstudio.tables.table import kind_of

EXACT_SHAP_COLUMNS = 5  # 2⁵ coalitions cost little more than two orders do
SOBOL_COLUMNS = 30
_SHOWS_UNIFORM = 200  # rows; fewer cannot tell a uniform column from a bell-shaped one


def permutation(sampler: PredictionSampler, test: Integers) -> Permutation:
    task, width = sampler.task, len(sampler.columns)
    random = task.random("permutation")
    count = sampler.affordable(3 * width, 100, 2000)
    rows = test[partition.sample(task.strata[test], count, random)]
    scored = task.take(rows)
    repeats = sampler.affordable(len(rows) * width, 3, 10)

    def losses(donors: Integers) -> list[float]:
        parts = np.split(sampler.points(donors), len(donors) // len(rows))
        return [scored.loss(part, np.ones((1, len(rows))))[0] for part in parts]

    def shuffled(column: int) -> Integers:
        donors = sampler.whole(np.tile(rows, repeats))
        donors[:, column] = np.concatenate([random.permutation(rows) for _ in range(repeats)])
        return donors

    growth = np.array([losses(shuffled(j)) for j in range(width)]) - losses(sampler.whole(rows))
    order = np.argsort(-growth.mean(axis=1), kind="stable")
    return Permutation(
        task.loss_metric,
        tuple(sampler.columns[j] for j in order),
        growth.mean(axis=1)[order],
        spread(growth, axis=1)[order],
        repeats,
        Sampling(len(rows), len(test)),
    )


def affordable_shap_rows(sampler: PredictionSampler, background: Integers, most: int) -> int:
    width = len(sampler.columns)
    each = 2**width if width <= EXACT_SHAP_COLUMNS else 2 * width
    return sampler.affordable(len(background) * each, 20, most)


def shap(sampler: PredictionSampler, rows: Integers, background: Integers) -> Shap:
    """Interventional Shapley values: an absent input takes a background row's value."""
    exact, random = len(sampler.columns) <= EXACT_SHAP_COLUMNS, sampler.task.random("shap")
    if exact:
        values = _by_coalitions(sampler, rows, background)
    else:
        values = np.array([_by_orders(sampler, row, background, random) for row in rows])
    order = np.argsort(-np.abs(values).mean(axis=(0, 2)), kind="stable")
    base = sampler.output(sampler.points(sampler.whole(background))).mean(axis=0)
    columns = tuple(sampler.columns[j] for j in order)
    return Shap(
        columns, rows, sampler.labels, values[:, order].copy(), base, len(background), exact
    )


def _by_coalitions(sampler: PredictionSampler, rows: Integers, background: Integers) -> Floats:
    width = len(sampler.columns)
    present = (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(bool)
    donors = np.where(present[:, None, :], rows[:, None, None, None], background[:, None])
    outputs = sampler.output(sampler.points(donors.reshape(-1, width))).reshape(
        *donors.shape[:3], -1
    )
    # A coalition counts for each input that it holds, and against each that it lacks.
    by_others = np.array([1 / (width * comb(width - 1, size)) for size in range(width)])
    others = present.sum(axis=1, keepdims=True) - present
    return np.asarray((np.where(present, 1, -1) * by_others[others]).T @ outputs.mean(axis=2))


def _by_orders(
    sampler: PredictionSampler, row: int, background: Integers, random: np.random.Generator
) -> Floats:
    """Walk from each background row to this one, in a random order of inputs and in its reverse.

    The steps of a walk sum to the whole change, and the pair is exact for two-way interactions.
    """
    width = len(sampler.columns)
    turns = random.permuted(np.tile(np.arange(width), (len(background), 1)), axis=1)
    turns = np.concatenate([turns, width - 1 - turns])  # (walks, inputs) when each one changes
    changed = turns[:, None, :] < np.arange(width + 1)[:, None]
    donors = np.where(changed, row, np.tile(background, 2)[:, None, None])
    outputs = sampler.output(sampler.points(donors.reshape(-1, width)))
    steps = np.diff(outputs.reshape(len(turns), width + 1, -1), axis=1)
    return np.asarray(np.take_along_axis(steps, turns[..., None], axis=1).mean(axis=0))


def sobol(sampler: PredictionSampler, train: Integers, ranked: tuple[str, ...]) -> Sobol:
    """Each input is drawn from its own training values. Those past the first 30 move as one."""
    X, columns = sampler.task.X.take(train), ranked[:SOBOL_COLUMNS]
    # SciPy needs two factors, so the rest are always one, even when there are none.
    factors = len(columns) + 1
    samples = 2 ** round(log2(sampler.affordable(factors + 2, 256, 4096)))
    ordered = [train[_equally_likely(X[name].reset_index(drop=True))] for name in columns]

    def predicted(shares: Floats) -> Floats:
        picks = np.minimum((shares * len(train)).astype(np.intp), len(train) - 1)
        donors = sampler.whole(train[picks[-1]])
        for name, rows, pick in zip(columns, ordered, picks[:-1], strict=True):
            donors[:, sampler.columns.index(name)] = rows[pick]
        return sampler.points(donors) / magnitude(sampler.task.y)

    indices = stats.sobol_indices(
        func=predicted,
        n=samples,
        dists=[stats.uniform()] * factors,
        rng=sampler.task.random("sobol"),
    )
    first, total = (np.clip(part[:-1], 0, 1) for part in (indices.first_order, indices.total_order))
    order = np.argsort(-total, kind="stable")
    # Sampling error can put a first-order share above the total, which contains it.
    first = np.minimum(first, total)
    return Sobol(tuple(columns[j] for j in order), first[order], total[order], samples)


def _equally_likely(values: pd.Series) -> Integers:
    """One row position for each quantile of the column, in rising order.

    A column that was sampled uniformly is spread evenly over its range again, since the chance
    clumps of a few hundred draws would move the indices by several points.
    """
    order = np.asarray(values.sort_values().index, dtype=np.intp)
    varied = kind_of(values) == "number" and values.nunique() >= 50 and not values.hasnans
    if not varied or len(values) < _SHOWS_UNIFORM:
        return order
    rising = values.to_numpy(float)[order]
    shares = (rising - rising[0]) / (rising[-1] - rising[0])
    if stats.kstest(shares, "uniform").pvalue < 0.001:
        return order
    even = (np.arange(len(order)) + 0.5) / len(order)
    return order[np.searchsorted((shares[:-1] + shares[1:]) / 2, even)]
