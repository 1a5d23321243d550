"""From kernel objects to engine terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.gaussian_process import kernels as sk

from gpstudio.engine import families, terms
from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.coordinates import Circular, Scaled
from gpstudio.engine.pairs import Term
from gpstudio.errors import GPStudioError
from gpstudio.kernels import added


@dataclass(frozen=True)
class Translation:
    term: Term
    theta: Vector  # every hyperparameter, the fixed ones too
    bounds: Matrix  # (p, 2), both equal to theta where it is fixed
    free: Indices  # theta[free] is the kernel's own theta
    lengths: tuple[Scaled, ...]  # each stationary kernel's length scales

    def with_free(self, values: Vector) -> Vector:
        theta = self.theta.copy()
        theta[self.free] = values
        return theta


def translate(kernel: sk.Kernel, X: Matrix, names: Sequence[str] | None = None) -> Translation:
    """Known classes become fast terms; any other, subclasses too, runs through its own code."""
    width = X.shape[1] if X.ndim == 2 else 0
    translator = _Translator([""] * width if names is None else list(names))
    term = translator.term(kernel, np.arange(width))
    with np.errstate(divide="ignore"):  # zero is a valid sigma_0, and a valid lower bound
        table = np.log(np.reshape(translator.values, (-1, 3)))
    free, lengths = np.flatnonzero(translator.free), tuple(translator.lengths)
    return Translation(term, table[:, 0], table[:, 1:], free, lengths)


class _Translator:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.values: list[tuple[float, float, float]] = []  # value, lower bound, upper bound
        self.free: list[bool] = []
        self.lengths: list[Scaled] = []

    def term(self, kernel: sk.Kernel, columns: Indices) -> Term:
        """Hyperparameters are taken in the order of `kernel.theta`: by name within each class."""
        kind = type(kernel)
        if kind in (sk.Sum, sk.Product):
            join = terms.Sum if kind is sk.Sum else terms.Product
            return join(self.term(kernel.k1, columns), self.term(kernel.k2, columns))
        if kind is sk.Exponentiation:
            return terms.Power(self.term(kernel.kernel, columns), kernel.exponent)
        if kind is added.OnColumns:
            chosen = kernel.positions([self.names[column] for column in columns])
            return self.term(kernel.kernel, columns[chosen])
        if kind is sk.ConstantKernel:
            return terms.Constant(self.one(kernel, "constant_value"))
        if kind is sk.WhiteKernel:
            return terms.White(self.one(kernel, "noise_level"))
        if kind in (sk.DotProduct, added.Polynomial):
            offset = terms.Power(terms.Constant(self.one(kernel, "sigma_0")), 2)
            dot = terms.Sum(terms.Linear(columns), offset)
            return dot if kind is sk.DotProduct else terms.Power(dot, kernel.degree)
        return self.stationary(kernel, columns) or self.opaque(kernel, columns)

    def stationary(self, kernel: sk.Kernel, columns: Indices) -> Term | None:
        kind = type(kernel)
        family: families.Family
        scale = "length_scale"
        if kind is added.Periodic:
            scales = self.each(kernel, scale, columns)
            circles = Circular(columns, scales, self.each(kernel, "periodicity", columns))
            return terms.Stationary(families.Matern(np.inf), circles)
        if kind in (sk.RBF, sk.Matern):
            nu = float(getattr(kernel, "nu", np.inf))
            if not nu > 0:
                raise GPStudioError("model.bad-nu", nu=nu)
            family = families.Matern(nu)
        elif kind in (sk.RationalQuadratic, added.RationalQuadratic):
            if kind is sk.RationalQuadratic and np.size(kernel.length_scale) > 1:
                raise GPStudioError("model.rq-needs-ours")
            family = families.RationalQuadratic(self.one(kernel, "alpha"))
        elif kind is sk.ExpSineSquared:
            if len(columns) > 1:
                raise GPStudioError("model.sine-on-many-columns", count=len(columns))
            family, scale = families.SineSquared(self.one(kernel, scale)), "periodicity"
        else:
            return None
        scaled = Scaled(columns, self.each(kernel, scale, columns))
        self.lengths.append(scaled)
        return terms.Stationary(family, scaled)

    def opaque(self, kernel: sk.Kernel, columns: Indices) -> Term:
        first = len(self.values)
        for value, (low, high) in zip(np.exp(kernel.theta), np.exp(kernel.bounds), strict=True):
            self.values.append((value, low, high))
            self.free.append(True)
        whole = np.array_equal(columns, np.arange(len(self.names)))
        return terms.Opaque(kernel, np.arange(first, len(self.values)), None if whole else columns)

    def one(self, kernel: sk.Kernel, name: str) -> int:
        return int(self.places(kernel, name)[0])

    def each(self, kernel: sk.Kernel, name: str, columns: Indices) -> Indices:
        places = self.places(kernel, name)
        if len(places) not in (1, len(columns)):
            raise GPStudioError(
                "model.wrong-scale-count", name=name, given=len(places), count=len(columns)
            )
        return np.resize(places, len(columns))

    def places(self, kernel: sk.Kernel, name: str) -> Indices:
        values = np.ravel(getattr(kernel, name)).astype(float)
        if not (values >= 0).all():
            raise GPStudioError("model.negative-hyperparameter", name=name)
        described = getattr(kernel, f"hyperparameter_{name}")
        lower, upper = (values, values) if described.fixed else described.bounds.T
        if not ((lower <= upper) & (upper >= 0)).all():
            raise GPStudioError("model.bad-bounds", name=name)
        self.values += zip(values, np.maximum(lower, 0.0), upper, strict=True)
        self.free += [not described.fixed] * len(values)
        return np.arange(len(self.values) - len(values), len(self.values))
