"""The kernel tree: engine terms over named parameters, with those parameters' values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpstudio.engine import terms
from gpstudio.engine.arrays import Indices, Matrix, Values, Vector
from gpstudio.engine.optimize import GradientAndHessian, no_penalty, normal_prior
from gpstudio.engine.pairs import Term
from gpstudio.engine.parameters import Parameter, Prior
from gpstudio.engine.posterior import noise_variance

Named = Mapping[str, Vector]  # parts of theta, by the parameters' names


@dataclass(frozen=True)
class Kernel:
    term: Term
    parameters: Mapping[str, Parameter]  # in the order of theta
    theta: Vector  # (p,)
    bounds: Matrix  # (p, 2)
    centre: Vector  # (p,) of the prior
    precision: Matrix | None  # (p, p) of the prior, if there is one

    @property
    def free(self) -> Indices:
        return np.flatnonzero(self.bounds[:, 0] < self.bounds[:, 1])

    @property
    def named(self) -> dict[str, Vector]:
        return {name: self.theta[each.places] for name, each in self.parameters.items()}

    def at(self, theta: Vector) -> Self:
        return replace(self, theta=theta)

    def starting_from(self, known: Named) -> Self:
        """At the prior's centre, but for the values that a related kernel has learned."""
        theta = self.centre.copy()
        for name, each in self.parameters.items():
            if name in known and len(known[name]) in (1, len(each.places)):
                theta[each.places] = known[name]
        return self.at(np.clip(theta, *self.bounds.T))

    def log_prior(self, theta: Vector) -> tuple[float, GradientAndHessian]:
        if self.precision is None:
            return no_penalty(theta)
        return normal_prior(self.centre, self.precision, theta)

    def occam_factor(self, curvature: Matrix) -> tuple[float, float]:
        """What integrating over the free parameters costs, by Laplace's method, and how many of
        them the data determine (MacKay 1992). `curvature` is the log posterior's."""
        if self.precision is None:
            return 0.0, 0.0
        sharpening, _ = self._against_prior(curvature)
        return -0.5 * float(np.log(sharpening).sum()), float((1 - 1 / sharpening).sum())

    def posterior_root(self, curvature: Matrix) -> Matrix:
        """A square root of the covariance of theta, with a column for each free parameter."""
        sharpening, directions = self._against_prior(curvature)
        root = np.zeros((len(self.theta), len(self.free)))
        root[self.free] = directions / np.sqrt(sharpening)
        return root

    def _against_prior(self, curvature: Matrix) -> tuple[Vector, Matrix]:
        """How many times the prior's precision the posterior's is, and in which directions."""
        assert self.precision is not None
        whitener = np.linalg.inv(np.linalg.cholesky(self.precision[np.ix_(self.free, self.free)]))
        values, vectors = np.linalg.eigh(whitener @ curvature @ whitener.T)
        return np.maximum(values, 1.0), whitener.T @ vectors  # less is only rounding

    def white_variance(self, X: Matrix) -> Values:
        """What the White terms add to the variance at these rows."""
        total = 0.0
        for part in summands(self.term):
            if isinstance(part, terms.White):
                total += float(np.exp(self.theta[part.variance.at]))
            elif any(isinstance(leaf, terms.White) for leaf in terms.leaves(part)):
                return noise_variance(self.term, self.theta, X)
        return total


def summands(term: Term) -> Iterator[Term]:
    if isinstance(term, terms.Sum):
        yield from summands(term.first)
        yield from summands(term.second)
    else:
        yield term


class KernelBuilder:
    """Hands out places in theta while a tree is built."""

    def __init__(self) -> None:
        self.parameters: dict[str, Parameter] = {}
        self._size = 0

    def add(
        self,
        name: str,
        start: Vector,
        bounds: Matrix | None = None,
        prior: Prior | None = None,
        signed: bool = False,
    ) -> Parameter:
        """A name that is known gives the same parameter again. With no bounds it is fixed."""
        if name not in self.parameters:
            places = np.arange(self._size, self._size + len(start))
            bounds = np.column_stack([start, start]) if bounds is None else bounds
            self.parameters[name] = Parameter(name, places, start, bounds, prior, signed)
            self._size += len(start)
        return self.parameters[name]

    def finish(self, term: Term) -> Kernel:
        start, bounds, precision = np.empty(self._size), np.empty((self._size, 2)), None
        for each in self.parameters.values():
            start[each.places], bounds[each.places] = each.start, each.bounds
            if each.prior is not None:
                precision = np.zeros((self._size,) * 2) if precision is None else precision
                block = slice(each.at, each.at + len(each.places))
                precision[block, block] = each.prior.precision(len(each.places))
        return Kernel(term, self.parameters, start, bounds, start, precision)
