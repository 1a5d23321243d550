"""Dividing rows at random, so that groups stay whole and classes keep their shares.

Each function takes `groups` and `strata`, one integer per row, and returns row positions.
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


def hold_out(groups: Integers, strata: Integers, count: int, random: np.random.Generator) -> Parts:
    """Hold out as near to `count` rows as whole groups allow.

    Two groups of each class stay behind, so that cross-validation can both learn and test it.
    """
    groups, sizes, group_strata = _shuffled_groups(groups, strata, random)
    order = np.argsort(_progress(group_strata, sizes), kind="stable")
    carriers = _carriers(np.argsort(order)[groups], strata).sort_values("group")
    free = np.delete(order, carriers.groupby("stratum").tail(2)["group"].to_numpy())
    held = np.isin(groups, free[_nearest_subset(sizes[free], count)])
    return np.flatnonzero(~held), np.flatnonzero(held)


def k_folds(
    groups: Integers, strata: Integers, count: int, random: np.random.Generator
) -> list[Parts]:
    """Up to `count` folds. A group that alone holds a class is trained on in all of them."""
    groups, sizes, group_strata = _shuffled_groups(groups, strata, random)
    order = np.argsort(group_strata, kind="stable")
    order = order[~np.isin(order, _sole_carriers(groups, strata))]
    fold_of = np.full(len(sizes), -1)
    load = np.zeros((group_strata.max() + 1, count), dtype=np.intp)
    total = np.zeros(count, dtype=np.intp)
    for group in order:
        # The fold with the least of this class and, among those, the fewest rows.
        fold = fold_of[group] = np.argmin(load[group_strata[group]] * (len(groups) + 1) + total)
        load[group_strata[group], fold] += sizes[group]
        total[fold] += sizes[group]
    return _parts(fold_of[groups])


def group_folds(groups: Integers, strata: Integers) -> list[Parts]:
    """One fold for each group, bar those that alone hold a class."""
    groups = pd.factorize(groups)[0]
    return _parts(np.where(np.isin(groups, _sole_carriers(groups, strata)), -1, groups))


def hold_out_latest(time_ranks: Integers, count: int) -> Parts:
    """Hold out as near to the last `count` rows as whole time_ranks allow."""
    distinct, sizes = np.unique(time_ranks, return_counts=True)
    from_here = len(time_ranks) - np.cumsum(sizes) + sizes
    start = distinct[1 + np.argmin(np.abs(from_here[1:] - count))]
    return np.flatnonzero(time_ranks < start), np.flatnonzero(time_ranks >= start)


def forward_folds(time_ranks: Integers, count: int) -> list[Parts]:
    """Cut time into count + 1 blocks, and predict each from all those before it."""
    earlier = np.searchsorted(np.sort(time_ranks), time_ranks)
    blocks = earlier * (count + 1) // len(time_ranks)
    return [
        (np.flatnonzero(blocks < block), np.flatnonzero(blocks == block))
        for block in np.unique(blocks)[1:]
    ]


def _parts(folds: Integers) -> list[Parts]:
    numbers = np.unique(folds[folds >= 0])
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in numbers]


def _shuffled_groups(
    groups: Integers, strata: Integers, random: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    """Number the groups in random order. Also returns each one's size and rarest class."""
    codes, distinct = pd.factorize(groups)
    groups = random.permutation(len(distinct))[codes]
    rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
    first_rows = rarest_first[np.unique(groups[rarest_first], return_index=True)[1]]
    return groups, np.bincount(groups), strata[first_rows]


def _progress(strata: Integers, sizes: Integers) -> Floats:
    """How far through its class each item lies. Sorted by this, every prefix is stratified."""
    so_far = pd.Series(sizes).groupby(strata).cumsum().to_numpy()
    return np.asarray((so_far - sizes / 2) / np.bincount(strata, sizes)[strata])


def _rank_within(keys: Integers) -> Integers:
    return np.asarray(pd.Series(keys).groupby(keys).cumcount())


def _carriers(groups: Integers, strata: Integers) -> pd.DataFrame:
    return pd.DataFrame({"group": groups, "stratum": strata}).drop_duplicates()


def _sole_carriers(groups: Integers, strata: Integers) -> Integers:
    return np.asarray(_carriers(groups, strata).drop_duplicates("stratum", keep=False)["group"])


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
