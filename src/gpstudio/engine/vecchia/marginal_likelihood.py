"""The marginal likelihood as a product of each row's density given its nearest earlier rows.

Vecchia (1988), in a random order (Guinness 2018) and with neighbours found in the kernel's own
scaled space (Katzfuss, Guinness & Lawrence 2022).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Matrix, Observations, Vector
from gpstudio.engine.optimize import GradientAndHessian
from gpstudio.engine.pairs import Diagonal, Rows, Term
from gpstudio.engine.posterior import Latent
from gpstudio.engine.vecchia import algebra, simd
from gpstudio.engine.vecchia.blocks import Blocks, Factors, in_batches
from gpstudio.engine.vecchia.outputs import tree_for
from gpstudio.engine.vecchia.posterior import VecchiaPosterior
from gpstudio.engine.vecchia.space import Space, distance_weights

_LIKELIHOOD_SHARE = 0.05
_LEADING_SHARE = 8  # one in so many of a sample's rows come from the head of the order


class VecchiaMarginalLikelihood:
    """log p(y | theta), with the neighbours that are nearest at the theta `near`.

    With `sample`, only so many rows' densities are worked out, and weighted to stand for all.
    They keep their neighbours among all the rows, and so see the table's true density.
    """

    def __init__(
        self,
        term: Term,
        data: Observations,
        near: Vector,
        neighbours: int,
        sample: int | None = None,
    ) -> None:
        self.term, self.data, n = term, data, len(data)
        rows, ranks = Rows(data.X, near), np.random.default_rng(0).permutation(n)
        points = Space(term, rows).of(rows)
        tree = tree_for(term, rows, points, ranks)
        del rows
        weights = _sample_weights(n, sample or n)[ranks]
        own = tree.order[weights[tree.order] > 0]
        found = tree.nearest(points[own], min(neighbours, n - 1), before=ranks[own])

        # Only the rows in use are kept, and in the tree's order, which keeps blocks in the cache.
        in_use = np.zeros(n + 1, bool)
        in_use[found] = in_use[own] = True
        self.kept = tree.order[in_use[tree.order]]
        place = np.full(n + 1, -1, np.int32)
        place[self.kept] = np.arange(len(self.kept))
        self.local, self.weights = data.subset(self.kept), weights[own]
        self.own, self.neighbours = place[own], place[found]

    def __call__(self, theta: Vector) -> "VecchiaValue":
        return VecchiaValue(self, theta)


def _sample_weights(n: int, size: int) -> Vector:
    """By rank. The first rows alone have distant neighbours, so none of them is passed over."""
    weights, head = np.ones(n), size // _LEADING_SHARE
    if size < n:
        weights[head:] = 0.0
        weights[np.linspace(head, n - 1, size - head).astype(int)] = (n - head) / (size - head)
    return weights


@dataclass(frozen=True)
class SquaredError:
    """The same predictions of each row, judged mainly by their squared error.

    That suits targets that are far from Gaussian, whose likelihood is won by being sure of the easy
    rows. A little of the likelihood is kept, since the error says nothing about the variances.
    """

    objective: VecchiaMarginalLikelihood

    def __call__(self, theta: Vector) -> "VecchiaValue":
        return VecchiaValue(self.objective, theta, by_error=True)


class _Sum(NamedTuple):
    value: float
    gradient: Vector
    curvature: Matrix


def _total(parts: Iterable[_Sum]) -> _Sum:
    return _Sum(*(np.sum(terms, axis=0) for terms in zip(*parts, strict=True)))


class VecchiaValue:
    """The derivatives are summed along with the value, since no factor is kept."""

    def __init__(
        self, objective: VecchiaMarginalLikelihood, theta: Vector, by_error: bool = False
    ) -> None:
        self._objective, self._theta, n = objective, theta, len(objective.data)
        sums = partial(_Densities(objective, theta).sums, by_error)
        likelihoods, errors, jitters = zip(
            *in_batches(sums, *objective.neighbours.shape), strict=True
        )
        total = _total(likelihoods)
        if by_error:
            squares, gradient, curvature = _total(errors)
            precision, share = n / (squares + 1e-300), _LIKELIHOOD_SHARE / objective.data.y[0].size
            error = _Sum(0.5 * n * np.log(precision), precision * gradient, precision * curvature)
            total = _total([error, _Sum(*(share * term for term in total))])
        self.value, self._derivatives = (
            float(total.value),
            GradientAndHessian(total.gradient, total.curvature),
        )
        count = max(1, objective.neighbours.shape[1])
        self.posterior = VecchiaPosterior(
            objective.term, theta, objective.data, count, max(jitters)
        )

    def derivatives(self) -> GradientAndHessian:
        return self._derivatives

    def latents(self, left_out: bool) -> list[Latent]:
        return [Latent(self.posterior, self.value, self.leave_one_out() if left_out else None)]

    def leave_one_out(self) -> Gaussian:
        """Under the approximate joint density, whose precision is a sum of u uᵀ over the rows.

        It needs every row's density and no new search, so it serves to compare models cheaply.
        """
        objective, y = self._objective, self._objective.data.y
        assert len(objective.own) == len(y)
        densities = _Densities(objective, self._theta)
        parts = in_batches(densities.innovations, *objective.neighbours.shape)
        u, z = (np.concatenate(part) for part in zip(*parts, strict=True))
        del parts
        sums = np.zeros((1 + z.shape[1], len(y)))
        for members, entries in zip((*objective.neighbours.T, objective.own), u.T, strict=True):
            rows = objective.kept[members]  # a missing neighbour's entry is zero
            for total, factor in zip(sums, (entries, *z.T), strict=True):
                total += np.bincount(rows, entries * factor, len(y))
        return Gaussian(y - (sums[1:] / sums[0]).T.reshape(y.shape), 1 / sums[0])


def _least_squares(changes: Array, residuals: Matrix, weights: Vector) -> GradientAndHessian:
    """Jᵀr and JᵀJ, for changes of shape (p, targets, rows) and a weight per row."""
    weighted = (changes * weights).reshape(len(changes), -1)
    return GradientAndHessian(
        weighted @ residuals.ravel(), weighted @ changes.reshape(weighted.shape).T
    )


class _Densities:
    """A row's density is that of z = uᵀy, where u is the last column of its block's L⁻ᵀ."""

    def __init__(self, objective: VecchiaMarginalLikelihood, theta: Vector) -> None:
        self.objective, data = objective, objective.local
        self.rows, self.y = Rows(data.X, theta), data.y.reshape(len(data), -1)
        diagonal = objective.term.evaluate(Diagonal(self.rows, data.noise_scale))
        self.variances = np.full(len(data), diagonal.values + data.known_noise)
        self.by_diagonal = [
            (each.by, each.scale * each.product((len(data),))) for each in diagonal.derivatives()
        ]
        for transform in distance_weights(
            objective.term, self.rows
        ):  # before the threads all want them
            self.rows.jacobian(transform)

    def _solve(self, part: slice) -> tuple[Blocks, Factors, Array, Array]:
        """Also u and each target's K⁻¹y among the neighbours, side by side; and z."""
        objective = self.objective
        blocks = Blocks(self.rows, objective.neighbours[part], self.rows, objective.own[part])
        factors = Factors(objective.term, blocks, self.variances)
        whitened = factors.whiten(blocks.gather(self.y))
        vectors = simd.empty(blocks.groups, 1 + self.y.shape[1], blocks.size)
        vectors[:, 0], vectors[:, 1:] = 0.0, whitened
        vectors[:, 0, -1], vectors[:, 1:, -1] = 1.0, 0.0
        return blocks, factors, factors.unwhiten(vectors), blocks.per_row(whitened[:, :, -1])

    def innovations(self, part: slice) -> tuple[Matrix, Matrix]:
        blocks, _, vectors, z = self._solve(part)
        return blocks.per_row(vectors[:, 0]), z.copy()

    def sums(self, by_error: bool, part: slice) -> tuple[_Sum, _Sum | None, float]:
        """The log likelihood; the squared error, with the slope of minus half of it; the jitter."""
        blocks, factors, vectors, z = self._solve(part)
        weights, targets, p = self.objective.weights[part], z.shape[1], len(self.rows.theta)
        squares, precision = np.vecdot(z, z), factors.scales[:, -1].ravel()[: blocks.count] ** 2

        # uᵀ∂K u is the change in a row's log variance; each other product is the change in a
        # target's mean, in standard deviations.
        changes = simd.empty(p, 1 + targets, blocks.groups)
        algebra.dot_each(self._dK_u(blocks, factors, vectors[:, 0].copy()), vectors, changes)
        changes = changes.reshape(p, 1 + targets, -1)[:, :, : blocks.count]
        by_variance, by_mean = changes[:, :1], changes[:, 1:]
        error = None
        if by_error:
            scaled = weights / precision
            error = _Sum(scaled @ squares, *_least_squares(by_mean, z.T, scaled))

        # The average of the observed and the expected information, less second derivatives.
        along = _least_squares(by_mean + 0.5 * by_variance * z.T, z.T, weights)
        spread = _least_squares(by_variance, np.full((1, len(z)), -2.0), 0.25 * targets * weights)
        value = 0.5 * weights @ (targets * np.log(precision / (2 * np.pi)) - squares)
        return _Sum(value, *map(np.add, along, spread)), error, factors.jitter

    def _dK_u(self, blocks: Blocks, factors: Factors, u: Array) -> Array:
        """∂K u, for every hyperparameter."""
        dK_u = simd.empty(blocks.groups, len(self.rows.theta), blocks.size)
        dK_u.fill(0.0)
        for derivative in factors.evaluation.derivatives():
            M, by, scale = derivative.product(blocks.shape), derivative.by, float(derivative.scale)
            if isinstance(by, int):
                algebra.add_derivative(M, scale, u, by, dK_u)
            else:
                jacobian = self.rows.jacobian(by)
                moving = blocks.points(by), blocks.gather(jacobian.dZ_dtheta)
                places = jacobian.coordinates, jacobian.parameters
                algebra.add_distance_derivatives(M, scale, u, *moving, *places, dK_u)
        for at, values in self.by_diagonal:
            assert isinstance(at, int)
            dK_u[:, at] += u * values.take(blocks.members)
        return dK_u
