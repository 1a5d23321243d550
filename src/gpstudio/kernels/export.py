"""From the kernel tree to kernel objects."""

from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as sk

from gpstudio import registry
from gpstudio.engine import families, ranks, terms, transforms
from gpstudio.engine.arrays import Vector
from gpstudio.engine.pairs import Term
from gpstudio.gp.kernel import Kernel
from gpstudio.kernels import added, views, wrappers


def kernel_object(tree: Kernel) -> sk.Kernel:
    """The same covariance, for a tree that was built without a kernel object."""
    return _export(tree.term, tree.theta)


def _export(term: Term, theta: Vector) -> sk.Kernel:
    match term:
        case terms.Constant(variance):
            return sk.ConstantKernel(variance.values(theta).item())
        case terms.White(variance):
            return sk.WhiteKernel(variance.values(theta).item())
        case terms.Coregion():  # of the first output with itself
            return sk.ConstantKernel(term.matrix(theta)[0, 0].item())
        case terms.Nugget():
            return sk.RBF(terms.EQUAL_R2**0.5, "fixed")
        case terms.Linear():
            return sk.DotProduct(0.0, "fixed")
        case terms.Sum(terms.Linear(), terms.Constant(offset)):
            return sk.DotProduct(offset.values(theta).item() ** 0.5)
        case terms.Power(terms.Sum(terms.Linear(), terms.Constant(offset)), degree):
            return added.Polynomial(int(degree), offset.values(theta).item() ** 0.5)
        case terms.Sum(first, second):
            return _export(first, theta) + _export(second, theta)
        case terms.Product(first, second):
            return _export(first, theta) * _export(second, theta)
    assert isinstance(term, terms.Stationary)
    return _stationary(term, term.transform, theta)


def _stationary(term: terms.Stationary, transform: Any, theta: Vector) -> sk.Kernel:
    match transform:
        case transforms.Circular(columns, scale, period):
            cycle = added.Periodic(scale.values(theta).item(), period.values(theta).item())
            return wrappers.OnColumns(cycle, columns.tolist())
        case transforms.Warped(scaled, warp, power):
            ranges = np.column_stack([warp.low, warp.low + warp.width])
            inner = _stationary(term, scaled, theta)
            return wrappers.Warped(inner, warp.columns, power.values(theta), ranges, warp.offset)
        case ranks.Ranked(view, scaled):
            outputs = len(scaled.columns)
            _, first = np.unique(view.sources(outputs - view.added), return_index=True)
            metric, scales = (
                "manhattan" if view.apart else "euclidean",
                np.exp(theta[scaled.scales]),
            )
            return views.Ranked(
                view.quantiles,
                scales[first],
                term.family.nu or np.inf,
                metric,
                view.columns,
                view.spread,
            )
        case transforms.Projected(scaled, loadings, units):
            directions = loadings.values(theta).reshape(-1, len(units)) / units
            return views.Projected(
                directions, np.exp(theta[scaled.scales]), term.family.nu or np.inf
            )
    lengths = transform.length_scale.values(theta)
    scales = lengths[transform.groups] if len(lengths) > 1 else lengths.item()
    shape = [each.values(theta).item() for each in term.shape]
    match term.family:
        case families.RBF():
            return sk.RBF(scales)
        case families.Matern(nu):
            return sk.Matern(scales, nu=nu)
        case families.RationalQuadratic():
            return added.RationalQuadratic(scales, *shape)
    return added.Stationary(registry.name_of(term.family), scales, shape)
