"""Blank inputs as unknowns: a prediction is averaged over the values that they might have."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Indices, Matrix, Vector, sample_rows
from gpstudio.preprocessing.groups import distinct_rows

DRAWS = 24
_KNOWN_ROWS = 5000
_BLOCK_CELLS = 2**22
_NOISE_ROWS = 2000


class Imputer:
    """A draw is a training row's values, moved by their regression on the inputs that are known."""

    def __init__(self, X: Matrix, blanks: Matrix | None, draws: int = DRAWS) -> None:
        rows = np.random.default_rng(0).permutation(sample_rows(len(X), _KNOWN_ROWS))
        self._X, self._draws = X[rows], min(draws, len(rows))
        self._blanks = np.zeros(self._X.shape, bool) if blanks is None else blanks[rows]
        self._centre, self._range = self._X.mean(axis=0), (self._X.min(axis=0), self._X.max(axis=0))

    @cached_property
    def _precision(self) -> Matrix:
        centred, (n, q) = self._X - self._centre, self._X.shape
        covariance = centred.T @ centred / n
        covariance.flat[:: q + 1] += (q / n + 1e-3) * covariance.diagonal() + 1e-12  # a ridge
        return np.linalg.inv(covariance)

    def _patterns(self, blanks: Matrix) -> Iterator[tuple[Indices, Indices, Matrix]]:
        """Rows with the same blanks, those columns, and the map to a row's residual there."""
        incomplete = np.flatnonzero(blanks.any(axis=1))
        first, pattern = distinct_rows(blanks[incomplete].astype(float))
        order = incomplete[pattern.argsort(kind="stable")]
        for row, rows in zip(first, np.split(order, np.bincount(pattern).cumsum()), strict=False):
            columns = np.flatnonzero(blanks[incomplete[row]])
            precision = self._precision[columns]
            yield rows, columns, np.linalg.solve(precision[:, columns], precision).T

    def filled(self, Z: Matrix, blanks: Matrix) -> Matrix:
        """With each blank at its expected value."""
        Z, (low, high) = Z.copy(), self._range
        for rows, columns, residual in self._patterns(blanks):
            expected = Z[np.ix_(rows, columns)] - (Z[rows] - self._centre) @ residual
            Z[np.ix_(rows, columns)] = expected.clip(low[columns], high[columns])
        return Z

    def spread(self, Z: Matrix, blanks: Matrix, mean: Callable[[Matrix], Array]) -> Gaussian:
        """The mean and variance of a function over the draws, for filled rows that have blanks."""
        step = max(1, _BLOCK_CELLS // (self._draws * Z.shape[1]))
        parts = []
        for block in (slice(i, i + step) for i in range(0, len(Z), step)):
            values = self.at_draws(Z[block], blanks[block], mean)
            parts.append(Gaussian(values.mean(axis=0), values.var(axis=0, ddof=1)))
        return Gaussian.joined(parts)

    def at_draws(self, Z: Matrix, blanks: Matrix, mean: Callable[[Matrix], Array]) -> Array:
        """(draws, rows, ...) values of a function."""
        values = mean(self._drawn(Z, blanks).reshape(-1, Z.shape[1]))
        return values.reshape(self._draws, -1, *values.shape[1:])

    def _drawn(self, Z: Matrix, blanks: Matrix) -> Array:
        draws, (low, high) = np.tile(Z, (self._draws, 1, 1)), self._range
        for rows, columns, residual in self._patterns(blanks):
            gaps = self._blanks[:, columns].sum(axis=1)
            moves = self._X[gaps <= np.sort(gaps)[self._draws - 1]] @ residual
            # Evenly spaced ranks show the spread far better than as many random rows.
            ranks = ((np.arange(self._draws) + 0.5) * len(moves) / self._draws).astype(int)
            moves = moves[moves[:, 0].argsort(kind="stable")[ranks]]
            values = Z[np.ix_(rows, columns)] + (moves - moves.mean(axis=0))[:, None]
            draws[:, rows[:, None], columns] = values.clip(low[columns], high[columns])
        return draws


def input_noise(X: Matrix, blanks: Matrix, mean: Callable[[Matrix], Array]) -> Vector:
    """How far each training row's latent value may lie from the function at its filled inputs."""
    incomplete, noise = np.flatnonzero(blanks.any(axis=1)), np.zeros(len(X))
    rows = incomplete[sample_rows(len(incomplete), _NOISE_ROWS)]
    drawn = Imputer(X, blanks).spread(X[rows], blanks[rows], mean)
    squares = (
        (drawn.variance + (drawn.mean - mean(X[rows])) ** 2).reshape(len(rows), -1).mean(axis=1)
    )
    if len(rows) < len(incomplete):  # the other rows get each of their blanks' average share
        noise = blanks @ np.linalg.lstsq(blanks[rows].astype(float), squares)[0].clip(0)
    noise[rows] = squares
    return noise
