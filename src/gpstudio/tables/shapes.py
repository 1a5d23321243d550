"""Texts grouped by shape, such as 00/00/0000 or 00.0%, so that one parse serves each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_ZERO = ord("0")


@dataclass(frozen=True)
class Shape:
    """Texts that differ only in their digits 0 to 9."""

    rows: NDArray[np.intp]  # (m,) indices into the texts
    characters: NDArray[np.unsignedinteger]  # (m, length) code points

    def integers(self, places: Sequence[int]) -> NDArray[np.int64]:
        """The digits at these places, at most 18, read as one whole number in each text."""
        values = np.zeros(len(self.rows), np.int64)
        for place in places:
            values *= 10
            values += self.characters[:, place] - _ZERO
        return values


def shapes(texts: Sequence[str]) -> Iterator[Shape]:
    together = "".join(texts)
    if together.isascii():
        points = np.frombuffer(together.encode(), np.uint8)
    else:
        points = np.frombuffer(together.encode("utf-32-le", "replace"), "<u4")
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    starts = np.cumsum(lengths) - lengths
    for rows in _groups(lengths):
        characters = sliding_window_view(points, lengths[rows[0]])[starts[rows]]
        masked = np.where(characters - _ZERO < 10, 0, characters)  # unsigned, so "/" wraps around
        varying = masked[:, (masked != masked[0]).any(axis=0)]
        if not varying.size:
            yield Shape(rows, characters)
            continue
        keys = np.zeros(len(rows), np.int64)
        for column in varying.T:
            keys = pd.factorize(keys << 21 | column)[0]  # a code point has 21 bits
        for group in _groups(keys):
            yield Shape(rows[group], characters[group])


def _groups(keys: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """The indices that share each key, in their order."""
    if not len(keys):
        return []
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
