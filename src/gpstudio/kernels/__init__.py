"""Kernels: scikit-learn's own classes, and the few that it lacks."""

from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    Exponentiation,
    ExpSineSquared,
    Hyperparameter,
    Kernel,
    Matern,
    PairwiseKernel,
    Product,
    Sum,
    WhiteKernel,
)

from gpstudio.kernels.added import OnColumns, Periodic, Polynomial, RationalQuadratic

__all__ = [
    "RBF",
    "ConstantKernel",
    "DotProduct",
    "ExpSineSquared",
    "Exponentiation",
    "Hyperparameter",
    "Kernel",
    "Matern",
    "OnColumns",
    "PairwiseKernel",
    "Periodic",
    "Polynomial",
    "Product",
    "RationalQuadratic",
    "Sum",
    "WhiteKernel",
]
