"""One n×n buffer that holds in turn K, its Cholesky factor and its inverse."""

from collections.abc import Iterable, Iterator

import numpy as np

from gpstudio.engine import tiles
from gpstudio.engine.arrays import Array, Matrix, Observations, Values, Vector
from gpstudio.engine.devices import CPU, Device, Placed
from gpstudio.engine.gradient import Sensitivity, sensitivity
from gpstudio.engine.pairs import Diagonal, Evaluation, Rows, Term

_REMEMBERED_ROWS = 1500  # up to here, keeping the tiles for the gradient beats making them again
_RELATIVE_JITTERS = 10.0 ** np.arange(-14, 1)


class NotPositiveDefiniteError(np.linalg.LinAlgError):
    """No jitter made the matrix a covariance: the kernel is invalid, or overflowed."""


class KernelMatrix:
    """K at one theta, tile by tile. If `reused`, it is worked out once for many factorisations."""

    def __init__(
        self,
        term: Term,
        rows: Rows,
        noise_scale: Values = 1.0,
        for_gradient: bool = False,
        reused: bool = False,
    ) -> None:
        self.term, self.rows, self.noise_scale = term, rows, noise_scale
        self._tiles: list[tuple[tiles.Tile, Evaluation]] = []
        self._values: list[tuple[tiles.Tile, Evaluation]] = []
        if for_gradient and len(rows) <= _REMEMBERED_ROWS and not rows.device.lean:
            self._tiles = list(self.upper_triangle())
        if reused and not rows.device.lean:
            self._values = [(tile, Evaluation(k.values)) for tile, k in self.upper_triangle()]
        self.diagonal = term.evaluate(Diagonal(rows, noise_scale))

    def upper_triangle(self) -> Iterable[tuple[tiles.Tile, Evaluation]]:
        return self._tiles or tiles.upper_triangle(self.term, self.rows)

    def fill(self, K: Placed) -> None:
        """Write the entries above the diagonal."""
        for tile, evaluation in self._values or self.upper_triangle():
            K[tile.rows, tile.columns] = evaluation.values


class DenseCovariance:
    """The covariance of some observations at one theta, factorised on construction."""

    def __init__(
        self,
        term: Term,
        theta: Vector,
        data: Observations,
        buffer: Placed | None = None,
        for_gradient: bool = False,
        kernel: KernelMatrix | None = None,
        device: Device = CPU,
    ) -> None:
        """Pass `kernel` if it is at hand, with its rows on `device`."""
        self._device = device
        self.factor = device.square_buffer(len(data)) if buffer is None else buffer
        self._kernel = kernel or KernelMatrix(
            term, Rows(data.X, theta, device), data.noise_scale, for_gradient
        )
        self.jitter = self._factorize(self._kernel.diagonal.values, data.known_noise)
        self.log_determinant = device.log_determinant(self.factor)

    def _factorize(self, variances: Values, known_noise: Values) -> float:
        K = self.factor
        for jitter in _jitters(variances):
            self._kernel.fill(K)
            self._device.set_diagonal(K, variances + known_noise + jitter)
            if self._device.factorize(K):
                return jitter
        raise NotPositiveDefiniteError("The kernel does not give a positive definite matrix.")

    def solve(self, y: Array) -> Array:
        return self._device.solve(self.factor, y)

    def invert(self) -> "DenseInverse":
        """The inverse takes over the buffer, so the factor is gone."""
        inverse = DenseInverse(self._kernel, self.factor)
        del self.factor
        return inverse


class DenseInverse:
    """K⁻¹. The buffer holds L⁻¹ until more than the diagonal is needed."""

    def __init__(self, kernel: KernelMatrix, factor: Placed) -> None:
        self._device = kernel.rows.device
        self._device.invert_factor(factor)
        self._kernel, self._buffer, self._complete = kernel, factor, False

    @property
    def upper(self) -> Placed:
        """Only the upper triangle holds it."""
        if not self._complete:
            self._device.complete_inverse(self._buffer)
            self._complete = True
        return self._buffer

    def diagonal(self) -> Vector:
        if self._complete:
            return self._device.get(self._buffer.diagonal()).copy()
        return self._device.inverse_diagonal(self._buffer)

    def times(self, B: Matrix) -> Matrix:
        return self._device.symmetric_times(self.upper, B)

    def sensitivity(self, weights: Matrix, probe: Vector | None) -> Sensitivity:
        kernel = self._kernel
        return sensitivity(
            kernel.rows, kernel.upper_triangle(), kernel.diagonal, self.upper, weights, probe
        )

    def average_information(self, dK_alpha: Matrix) -> Matrix:
        """½ (∂ⱼK α)ᵀ K⁻¹ (∂ₖK α) (Gilmour, Thompson & Cullis 1995)."""
        information: Matrix = 0.5 * dK_alpha.T @ self.times(dK_alpha)
        return information


def _jitters(variances: Values) -> Iterator[float]:
    """None at first, and then ever more."""
    yield 0.0
    size = float(np.median(variances)) or 1.0
    if np.isfinite(size):
        yield from (size * _RELATIVE_JITTERS).tolist()
