"""Kernels: scikit-learn's own classes, and the few that it lacks."""

from sklearn.gaussian_process.kernels import (
    RBF,
    CompoundKernel,
    ConstantKernel,
    DotProduct,
    Exponentiation,
    ExpSineSquared,
    GenericKernelMixin,
    Hyperparameter,
    Kernel,
    KernelOperator,
    Matern,
    NormalizedKernelMixin,
    PairwiseKernel,
    Product,
    StationaryKernelMixin,
    Sum,
    WhiteKernel,
)

from gpstudio.kernels.added import Periodic, Polynomial, RationalQuadratic, Stationary
from gpstudio.kernels.views import Projected, Ranked
from gpstudio.kernels.wrappers import OnColumns, Warped

__all__ = [
    "RBF",
    "CompoundKernel",
    "ConstantKernel",
    "DotProduct",
    "ExpSineSquared",
    "Exponentiation",
    "GenericKernelMixin",
    "Hyperparameter",
    "Kernel",
    "KernelOperator",
    "Matern",
    "NormalizedKernelMixin",
    "OnColumns",
    "PairwiseKernel",
    "Periodic",
    "Polynomial",
    "Product",
    "Projected",
    "Ranked",
    "RationalQuadratic",
    "Stationary",
    "StationaryKernelMixin",
    "Sum",
    "Warped",
    "WhiteKernel",
]
