"""What the automatic choice knows of the kernel's input columns."""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.ranks import quantiles_of
from gpstudio.preprocessing import Preprocessor
from gpstudio.selection.thresholds import WARP_LEVELS


@dataclass(frozen=True)
class Inputs:
    """The kernel's q input columns, in g groups that each share a length scale."""

    names: tuple[str, ...]  # (g,)
    groups: Indices  # (q,)
    numeric: Vector  # (g,) whether the group is one numeric column
    spread: Vector  # (g,) its standard deviation; 1 for a text column
    levels: Indices  # (g,) how many distinct values a numeric column takes
    quantiles: Matrix  # (k, q) from the least value to the greatest

    @classmethod
    def of(cls, preprocessor: Preprocessor, Z: Matrix) -> "Inputs":
        if not preprocessor.group_names:
            zero = np.zeros(1, dtype=int)
            return cls(("",), zero, zero > 0, zero + 1.0, zero, np.zeros((2, 1)))
        groups, numeric = preprocessor.groups, preprocessor.numeric
        first = np.searchsorted(groups, np.arange(len(numeric)))
        spread = Z.std(axis=0)[first]
        spread[~numeric | (spread == 0)] = 1.0
        quantiles = quantiles_of(Z[:: 1 + len(Z) // 5000])
        quantiles[0], quantiles[-1] = Z.min(axis=0), Z.max(axis=0)
        sample = np.sort(Z[:: 1 + len(Z) // 5000, first], axis=0)
        levels = numeric * (1 + np.count_nonzero(np.diff(sample, axis=0), axis=0))
        return cls(preprocessor.group_names, groups, numeric, spread, levels, quantiles)

    def column_of(self, group: int | Indices) -> Indices:
        first: Indices = np.unique(self.groups, return_index=True)[1][group]
        return first

    def screened(self, names: tuple[str, ...]) -> "Inputs":
        """With every group but these merged into a last one; or unchanged, given none."""
        if not names:
            return self
        kept = [self.names.index(name) for name in names]
        merged = np.full(len(self.names), len(kept))
        merged[kept] = np.arange(len(kept))
        spread = np.sqrt(np.bincount(merged, self.spread**2))
        numeric, levels = np.append(self.numeric[kept], False), np.append(self.levels[kept], 0)
        return Inputs((*names, ""), merged[self.groups], numeric, spread, levels, self.quantiles)

    @property
    def warpable(self) -> Indices:
        return np.flatnonzero(self.levels >= WARP_LEVELS)
