"""Dividing rows at random, so that units stay whole and classes keep their shares.

Each function takes `units` and `strata`, one integer per row, and returns row positions.
"""

import numpy as np
import pandas as pd

from gpstudio.study.result import Flags, Floats, Integers

Parts = tuple[Integers, Integers]  # the rows to train on, and the rows held out

_SWAPS_PER_SIZE = 32


def sample(strata: Integers, count: int, random: np.random.Generator) -> Integers:
    """A stratified sample that holds every class. Equal seeds give nested samples."""
    shuffled = random.permutation(len(strata))
    progress = _progress(strata[shuffled], np.ones(len(strata), dtype=np.intp))
    progress[_rank_within(strata[shuffled]) < 2] -= 1.0
    return np.sort(shuffled[np.argsort(progress, kind="stable")[:count]])


def hold_out(units: Integers, strata: Integers, count: int, random: np.random.Generator) -> Parts:
    """Hold out as near to `count` rows as whole units allow.

    Two units of each class stay behind, so that cross-validation can both learn and test it.
    """
    units, sizes, unit_strata = _shuffled_units(units, strata, random)
    order = np.argsort(_progress(unit_strata, sizes), kind="stable")
    carriers = _carriers(np.argsort(order)[units], strata).sort_values("unit")
    free = np.delete(order, carriers.groupby("stratum").tail(2)["unit"].to_numpy())
    held = np.isin(units, free[_nearest_subset(sizes[free], count)])
    return np.flatnonzero(~held), np.flatnonzero(held)


def k_folds(
    units: Integers, strata: Integers, count: int, random: np.random.Generator
) -> list[Parts]:
    """Up to `count` folds. A unit that alone holds a class is trained on in all of them."""
    units, sizes, unit_strata = _shuffled_units(units, strata, random)
    order = np.argsort(unit_strata, kind="stable")
    order = order[~np.isin(order, _sole_carriers(units, strata))]
    fold_of = np.full(len(sizes), -1)
    load = np.zeros((unit_strata.max() + 1, count), dtype=np.intp)
    total = np.zeros(count, dtype=np.intp)
    for unit in order:
        # The fold with the least of this class and, among those, the fewest rows.
        fold = fold_of[unit] = np.argmin(load[unit_strata[unit]] * (len(units) + 1) + total)
        load[unit_strata[unit], fold] += sizes[unit]
        total[fold] += sizes[unit]
    return _parts(fold_of[units])


def unit_folds(units: Integers, strata: Integers) -> list[Parts]:
    """One fold for each unit, bar those that alone hold a class."""
    units = pd.factorize(units)[0]
    return _parts(np.where(np.isin(units, _sole_carriers(units, strata)), -1, units))


def hold_out_latest(moments: Integers, count: int) -> Parts:
    """Hold out as near to the last `count` rows as whole moments allow."""
    distinct, sizes = np.unique(moments, return_counts=True)
    from_here = len(moments) - np.cumsum(sizes) + sizes
    start = distinct[1 + np.argmin(np.abs(from_here[1:] - count))]
    return np.flatnonzero(moments < start), np.flatnonzero(moments >= start)


def forward_folds(moments: Integers, count: int) -> list[Parts]:
    """Cut time into count + 1 blocks, and predict each from all those before it."""
    earlier = np.searchsorted(np.sort(moments), moments)
    blocks = earlier * (count + 1) // len(moments)
    return [
        (np.flatnonzero(blocks < block), np.flatnonzero(blocks == block))
        for block in np.unique(blocks)[1:]
    ]


def _parts(folds: Integers) -> list[Parts]:
    numbers = np.unique(folds[folds >= 0])
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in numbers]


def _shuffled_units(
    units: Integers, strata: Integers, random: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    """Number the units in random order. Also returns each one's size and rarest class."""
    codes, distinct = pd.factorize(units)
    units = random.permutation(len(distinct))[codes]
    rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
    first_rows = rarest_first[np.unique(units[rarest_first], return_index=True)[1]]
    return units, np.bincount(units), strata[first_rows]


def _progress(strata: Integers, sizes: Integers) -> Floats:
    """How far through its class each item lies. Sorted by this, every prefix is stratified."""
    so_far = pd.Series(sizes).groupby(strata).cumsum().to_numpy()
    return np.asarray((so_far - sizes / 2) / np.bincount(strata, sizes)[strata])


def _rank_within(keys: Integers) -> Integers:
    return np.asarray(pd.Series(keys).groupby(keys).cumcount())


def _carriers(units: Integers, strata: Integers) -> pd.DataFrame:
    return pd.DataFrame({"unit": units, "stratum": strata}).drop_duplicates()


def _sole_carriers(units: Integers, strata: Integers) -> Integers:
    return np.asarray(_carriers(units, strata).drop_duplicates("stratum", keep=False)["unit"])


def _nearest_subset(sizes: Integers, wanted: int) -> Flags:
    """Choose at least one item, with sizes that sum as near to `wanted` as they can.

    The leading items are taken, and the gap is closed by as few further items in or out as a
    subset-sum search needs. Bit t of `reachable[i]` says that the first i swaps can total t.
    """
    chosen = np.cumsum(sizes) <= wanted
    swaps = np.concatenate([np.flatnonzero(~chosen), np.flatnonzero(chosen)[::-1]])
    steps = np.where(chosen, -sizes, sizes)[swaps]
    useful = _rank_within(steps) < _SWAPS_PER_SIZE
    swaps, steps = swaps[useful], steps[useful]
    reachable = [1 << int(sizes[chosen].sum())]
    for step in steps.tolist():
        if (last := reachable[-1]) >> wanted & 1:
            break
        reachable.append(last | (last << step if step > 0 else last >> -step))
    totals = [total for total, bit in enumerate(bin(reachable[-1])[:1:-1]) if total and bit == "1"]
    total = min(totals, key=lambda total: (abs(total - wanted), -total), default=0)
    for index in reversed(range(len(reachable) - 1)):
        if not reachable[index] >> total & 1:
            chosen[swaps[index]] ^= True
            total -= int(steps[index])
    return np.asarray(chosen)
