"""The one preprocessor: a raw table in, the matrix that a kernel sees out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message
from gpstudio.preprocessing.cells import Floats, Ints, RawTable
from gpstudio.preprocessing.columns import Column
from gpstudio.preprocessing.domain import Domain, Extrapolation
from gpstudio.preprocessing.encoding import Encoder
from gpstudio.preprocessing.reduction import (
    KernelProjection,
    Projection,
)

_BLOCK_CELLS = 500_000  # encoded at a time, as a long file with many categories would fill memory
_BLANK_SHARE = 0.2  # a component that leans this much on blank inputs is itself unknown


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Fitted preprocessing, from d input columns to q outputs in g groups.

    The outputs of one group share a length scale.
    """

    columns: tuple[Column, ...]  # (d,) every input column, those set aside included
    named: bool  # fitted on a DataFrame, so DataFrames are aligned by name
    used: tuple[int, ...]  # the columns that the outputs depend on
    encoder: Encoder
    projection: Projection | KernelProjection | None
    notes: tuple[Message, ...]
    domain: Domain | None = None  # None with one input, and for a model saved without it
    scope: "Preprocessor | None" = None  # of fewer rows, if it is they that a new row must resemble

    @property
    def by_component(self) -> bool:
        return self.projection is not None

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.group_names if self.by_component else self.encoder.names

    @property
    def group_names(self) -> tuple[str, ...]:
        if self.projection is None:
            return (*(c.name for c in self.encoder.columns), *self.encoder.indicator_names)
        prefix = "PC" if isinstance(self.projection, Projection) else "KPC"
        return tuple(f"{prefix}{i + 1}" for i in range(self.projection.weights.shape[1]))

    @property
    def groups(self) -> Ints:
        """(q,) the group of each output."""
        widths = np.ones(len(self.group_names), np.intp)
        if not self.by_component:
            widths[: len(self.used)] = np.diff(self.encoder.starts)
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def numeric(self) -> NDArray[np.bool_]:
        """(g,) whether a group is one number, date or component."""
        return np.isfinite(self.units) | self.by_component

    @property
    def units(self) -> Floats:
        """(g,) the user's units per unit of output; NaN for categories and components."""
        units = np.full(len(self.group_names), np.nan)
        if not self.by_component:
            units[list(self.encoder.numeric)] = self.encoder.spread
        return units

    def transform(self, X: Any) -> Floats:
        """(n, q) outputs, in a new C-contiguous array."""
        return self.transform_with_blanks(X)[0]

    def transform_with_blanks(self, X: Any) -> tuple[Floats, NDArray[np.bool_] | None]:
        """Also, if there are any, the outputs that rest on a blank or mistyped number."""
        Z, blanks = self._encode(X)
        if self.projection is None:
            return Z, blanks
        if blanks is not None:
            squares = self.projection.loadings**2
            blanks = blanks @ squares > _BLANK_SHARE * squares.sum(axis=0)
        return self.projection.transform(Z), blanks if np.any(blanks) else None

    def pull_back(self, X: Any, gradient: Floats) -> Floats:
        """Turn (n, q) slopes by output into (n, d) slopes per user unit of each column.

        Text columns get NaN, and columns that were set aside get 0.
        """
        if self.projection is not None:
            gradient = self.projection.pull_back(self._encode(X)[0], gradient)
        slopes = np.zeros((len(gradient), len(self.columns)))
        slopes[:, self.used] = self.encoder.pull_back(gradient)
        return slopes

    def extrapolates(self, X: Any) -> NDArray[np.bool_]:
        """(n,) whether a row is unlike the training rows; see `extrapolation`."""
        return self.extrapolation(X).flags

    def extrapolation(self, X: Any) -> Extrapolation:
        """Which rows leave a training range, hold an unseen category or are a new combination.

        A column that was constant counts too, if X has it: no other value was ever tried.
        """
        if self.scope is not None:
            return self.scope.extrapolation(X)
        table = RawTable.of(X)
        given = table.names if self.named else None
        watched = [*self.used]
        for j, column in enumerate(self.columns):
            if column.constant and (given is None or column.name in given):
                watched.append(j)
        positions = self._locate(table, watched)
        at_fault = np.zeros((len(table.source), len(self.columns)), bool, order="F")
        for j, position in zip(watched, positions, strict=True):
            at_fault[:, j] = self.columns[j].outside(table, position)
        out_of_range, distance = np.asarray(at_fault.any(axis=1)), np.full(len(at_fault), np.nan)
        names = tuple(column.name for column in self.columns)
        if self.domain is None:
            return Extrapolation(names, at_fault, out_of_range, distance)
        size = max(1, _BLOCK_CELLS // self.encoder.starts[-1])
        for start in range(0, len(distance), size):
            rows = np.arange(start, min(start + size, len(distance)))
            Z = self.encoder.unfilled(table.take(rows), positions[: len(self.used)])
            distance[rows], nearest = self.domain.distance(Z)
            if (far := (distance[rows] > 1) & ~out_of_range[rows]).any():
                inputs = self.domain.at_fault(Z[far], nearest[far], self.encoder.starts)
                at_fault[rows[far, None], self.used] = inputs
        return Extrapolation(names, at_fault, out_of_range, distance)

    def _encode(self, X: Any) -> tuple[Floats, NDArray[np.bool_] | None]:
        table = RawTable.of(X)
        return self.encoder.encode(table, self._locate(table, self.used))

    def _locate(self, table: RawTable, wanted: Sequence[int]) -> Sequence[int]:
        if self.named and table.names is not None:
            return table.find([self.columns[j].name for j in wanted])
        if (given := table.source.shape[1]) != len(self.columns):
            raise GPStudioError("preprocessing.width", given=given, expected=len(self.columns))
        return wanted
