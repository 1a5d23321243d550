"""Neighbours under a joint kernel. Some come from each output, however few rows it has."""

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector, fair_shares
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.terms import output_column
from gpstudio.engine.vecchia.tree import Tree

_RARE_SHARE = 0.5  # of the commonest output's rows


class OutputTrees:
    def __init__(self, points: Matrix, ranks: Vector, outputs: Indices) -> None:
        self._rows = [np.flatnonzero(outputs == each) for each in np.unique(outputs)]
        self._trees = [Tree(points[rows], ranks[rows]) for rows in self._rows]
        self._ranks, self._sizes = ranks, np.array([len(rows) for rows in self._rows])
        pairs = zip(self._rows, self._trees, strict=True)
        self.order = np.concatenate([rows[tree.order] for rows, tree in pairs])
        # A rare output's neighbours lie far off, and show their private part only beside a row of
        # the commonest. The last entry serves −1, for no neighbour.
        commonest, self._partner = int(self._sizes.argmax()), np.full(len(outputs) + 1, -1)
        self._rare = np.flatnonzero(self._sizes < _RARE_SHARE * self._sizes.max())
        for rows in (self._rows[each] for each in self._rare):
            self._partner[rows] = self._search(commonest, points[rows], 1, None)[:, 0]

    def nearest(self, queries: Matrix, count: int, before: Vector | None = None) -> Indices:
        """As a tree's, and then the partners. Each output's nearest comes first, and so on."""
        sizes = self._sizes
        # For all the other rows, there is no telling which output has one fewer.
        shares = sizes if count + 1 >= sizes.sum() else fair_shares(sizes, count)
        each = [self._search(k, queries, share, before) for k, share in enumerate(shares)]
        turns = np.concatenate([np.arange(share) for share in shares])
        found = np.hstack(each)[:, turns.argsort(kind="stable")]
        if not len(self._rare):
            return found
        partners = self._partner[np.hstack([each[k] for k in self._rare])]
        if before is not None:
            partners[self._ranks[partners] >= before[:, None]] = -1
        return _each_once(np.hstack([found, partners]))

    def _search(self, output: int, queries: Matrix, count: int, before: Vector | None) -> Indices:
        return np.append(self._rows[output], -1)[
            self._trees[output].nearest(queries, count, before)
        ]


def _each_once(found: Indices) -> Indices:
    """With −1 in place of a row's later mentions."""
    order = found.argsort(axis=1, kind="stable")
    rising = np.take_along_axis(found, order, axis=1)
    rising[:, 1:][rising[:, 1:] == rising[:, :-1]] = -1
    np.put_along_axis(found, order, rising, axis=1)
    return found


def tree_for(term: Term, rows: Rows, points: Matrix, ranks: Vector) -> Tree | OutputTrees:
    column = output_column(term)
    return (
        Tree(points, ranks) if column is None else OutputTrees(points, ranks, rows.outputs(column))
    )
