"""From kernel objects to the kernel tree."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process import kernels as sk

from gpstudio.engine import families, terms, tiles
from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.parameters import Parameter
from gpstudio.engine.transforms import Scaled
from gpstudio.errors import GPStudioError
from gpstudio.gp.kernel import Kernel, KernelBuilder


def translate(
    kernel: sk.Kernel, X: Matrix, names: Sequence[str] | None = None
) -> tuple[Kernel, Indices]:
    """The tree, and the places in its theta that are the object's own theta.

    Known classes become fast terms; any other, subclasses too, runs through its own code.
    """
    translator = Translator(X, names)
    tree = translator.finish(translator.term(kernel, np.arange(len(translator.names))))
    return tree, np.array(translator.free, dtype=int)


def with_free(tree: Kernel, free: Indices, values: Vector) -> Kernel:
    theta = tree.theta.copy()
    theta[free] = values
    return tree.at(theta)


class TreeKernel(sk.Kernel):
    """A kernel object that evaluates itself through the tree, so its formula is written once."""

    @abstractmethod
    def _term(self, translator: "Translator", columns: Indices) -> Term: ...

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Any:
        X = np.atleast_2d(np.asarray(X, dtype=float))
        translator = Translator(X, None)
        tree = translator.finish(self._term(translator, np.arange(X.shape[1])))
        rows = Rows(X, tree.theta)
        if Y is not None:
            if eval_gradient:
                raise ValueError("Gradient can only be evaluated when Y is None.")
            right = Rows(np.atleast_2d(np.asarray(Y, dtype=float)), tree.theta)
            return tiles.cross(tree.term, right.beside(X), right)
        K = tiles.symmetric(tree.term, rows, noise_scale=1.0)
        return (K, tiles.jacobian(tree.term, rows)[..., translator.free]) if eval_gradient else K


class Translator(KernelBuilder):
    """Hyperparameters are taken in the order of `kernel.theta`: by name within each class."""

    def __init__(self, X: Matrix, names: Sequence[str] | None) -> None:
        super().__init__()
        self.names = [""] * (X.shape[1] if X.ndim == 2 else 0) if names is None else list(names)
        self.free: list[int] = []

    def term(self, kernel: Any, columns: Indices) -> Term:
        kind = type(kernel)
        if kind in (sk.Sum, sk.Product):
            join = terms.Sum if kind is sk.Sum else terms.Product
            return join(self.term(kernel.k1, columns), self.term(kernel.k2, columns))
        if kind is sk.Exponentiation:
            return terms.Power(self.term(kernel.kernel, columns), kernel.exponent)
        if kind is sk.ConstantKernel:
            return terms.Constant(self.parameter(kernel, "constant_value"))
        if kind is sk.WhiteKernel:
            return terms.White(self.parameter(kernel, "noise_level"))
        if kind is sk.DotProduct:
            return self.dot_product(kernel, columns)
        if kind is sk.RBF:
            return self.stationary(kernel, families.RBF(), columns)
        if kind is sk.Matern:
            if not float(kernel.nu) > 0:
                raise GPStudioError("model.bad-nu", nu=kernel.nu)
            return self.stationary(kernel, families.Matern(float(kernel.nu)), columns)
        if kind is sk.RationalQuadratic:
            if np.size(kernel.length_scale) > 1:
                raise GPStudioError("model.rq-needs-ours")
            return self.stationary(kernel, families.RationalQuadratic(), columns)
        if kind is sk.ExpSineSquared:
            if len(columns) > 1:
                raise GPStudioError("model.sine-on-many-columns", count=len(columns))
            return self.stationary(kernel, families.SineSquared(), columns, "periodicity")
        if "_term" in vars(kind):  # one of ours, and not a subclass that may behave otherwise
            own: Term = kernel._term(self, columns)
            return own
        return self.opaque(kernel, columns)

    def dot_product(self, kernel: sk.Kernel, columns: Indices) -> Term:
        offset = terms.Power(terms.Constant(self.parameter(kernel, "sigma_0")), 2)
        return terms.Sum(terms.Linear(columns), offset)

    def stationary(
        self,
        kernel: sk.Kernel,
        family: families.Family,
        columns: Indices,
        scale: str = "length_scale",
    ) -> Term:
        shape = tuple(self.parameter(kernel, name) for name in family.shape)
        return terms.Stationary(family, self.scaled(kernel, columns, scale), shape)

    def scaled(self, kernel: sk.Kernel, columns: Indices, name: str = "length_scale") -> Scaled:
        lengths = self.parameter(kernel, name, len(columns))
        return Scaled(columns, lengths, np.arange(len(columns)) % len(lengths.places))

    def opaque(self, kernel: sk.Kernel, columns: Indices) -> Term:
        parameter = self.add_next("theta", kernel.theta, np.reshape(kernel.bounds, (-1, 2)))
        whole = np.array_equal(columns, np.arange(len(self.names)))
        return terms.Opaque(kernel, parameter, None if whole else columns)

    def parameter(self, kernel: sk.Kernel, name: str, columns: int | None = None) -> Parameter:
        """One value or, if `columns` is given, perhaps one for each."""
        values = np.ravel(getattr(kernel, name)).astype(float)
        if not (values >= 0).all():
            raise GPStudioError("model.negative-hyperparameter", name=name)
        if columns is not None and len(values) not in (1, columns):
            raise GPStudioError(
                "model.wrong-scale-count", name=name, given=len(values), count=columns
            )
        described = getattr(kernel, f"hyperparameter_{name}")
        with np.errstate(divide="ignore"):  # zero is a valid sigma_0, and a valid lower bound
            if described.fixed:
                return self.add_next(name, np.log(values), None)
            lower, upper = described.bounds.T
            if not ((lower <= upper) & (upper >= 0)).all():
                raise GPStudioError("model.bad-bounds", name=name)
            return self.add_next(name, np.log(values), np.log(np.maximum(described.bounds, 0.0)))

    def add_next(
        self, name: str, start: Vector, bounds: Matrix | None, signed: bool = False
    ) -> Parameter:
        parameter = self.add(f"{name}_{len(self.parameters) + 1}", start, bounds, signed=signed)
        self.free += [] if bounds is None else parameter.places.tolist()
        return parameter
