"""Neighbours under a joint kernel. Some come from each output, however few rows it has."""

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector, fair_shares
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.terms import output_column
from gpstudio.engine.vecchia.tree import Tree


class OutputTrees:
    def __init__(self, points: Matrix, ranks: Vector, outputs: Indices) -> None:
        self._rows = [np.flatnonzero(outputs == each) for each in np.unique(outputs)]
        self._trees = [Tree(points[rows], ranks[rows]) for rows in self._rows]
        pairs = zip(self._rows, self._trees, strict=True)
        self.order = np.concatenate([rows[tree.order] for rows, tree in pairs])

    def nearest(self, queries: Matrix, count: int, before: Vector | None = None) -> Indices:
        """As a tree's. Each output's nearest comes first, then each one's second nearest."""
        sizes = np.array([len(rows) for rows in self._rows])
        # For all the other rows, there is no telling which output has one fewer.
        shares = sizes if count + 1 >= sizes.sum() else fair_shares(sizes, count)
        found = [
            np.append(rows, -1)[tree.nearest(queries, share, before)]
            for rows, tree, share in zip(self._rows, self._trees, shares, strict=True)
        ]
        turns = np.concatenate([np.arange(share) for share in shares])
        return np.hstack(found)[:, turns.argsort(kind="stable")]


def tree_for(term: Term, rows: Rows, points: Matrix, ranks: Vector) -> Tree | OutputTrees:
    column = output_column(term)
    return (
        Tree(points, ranks) if column is None else OutputTrees(points, ranks, rows.outputs(column))
    )
