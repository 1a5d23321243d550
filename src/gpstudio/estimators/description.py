"""A blueprint's learned values, put in the user's terms."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from gpstudio import kernels
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.engine.terms import Sum
from gpstudio.estimators.blueprint import DETAIL_NU, POLYNOMIAL_DEGREE, Inputs
from gpstudio.estimators.summary import Hyperparameter, Relevance, Structure
from gpstudio.locales import Message, message
from gpstudio.preprocessing import Preprocessor

Learned = dict[str, Vector]  # theta, by the blueprint's slot names

_VARIANCES = {
    "amplitude": "signal_sd",
    "detail_amplitude": "detail_sd",
    "periodic_amplitude": "periodic_sd",
    "trend": "trend_sd",
    "bias": "bias_sd",
    "noise": "noise_sd",
}


def hyperparameters(
    structure: Structure,
    learned: Learned,
    inputs: Inputs,
    preprocessor: Preprocessor,
    target_unit: float = np.nan,
) -> Iterator[Hyperparameter]:
    """`target_unit` is the user's units per unit of the model's target, where there are any."""
    units = dict(zip(preprocessor.group_names, preprocessor.units, strict=True))

    def entry(name: str, value: float, unit: float, column: str | None = None) -> Hyperparameter:
        converted = float(value * unit) if np.isfinite(unit) else None
        return Hyperparameter(name, float(value), converted, column)

    for name, logs in learned.items():
        values = np.exp(logs)
        if name in _VARIANCES:
            unit = np.nan if name == "trend" or structure.family in ("dot", "poly") else target_unit
            yield entry(
                _VARIANCES[name], values[0] ** 0.5, target_unit if name == "noise" else unit
            )
        elif name == "power":
            for group, log in zip(inputs.warpable, logs, strict=True):
                yield entry(name, 1 + log, np.nan, inputs.names[group])
        elif name == "period":
            yield entry(name, values[0], units[structure.periodic or ""], structure.periodic)
        elif name in ("length_scale", "detail_length_scale"):
            # A shared length scale is a different length in each column's own units.
            for column, value in zip(units, np.resize(values, len(units)), strict=True):
                yield entry(name, value, units[column], column)
        else:
            yield entry(name, values[0], np.nan)


def squared_stretch(term: Any, theta: Vector, Z: Matrix, inputs: Inputs) -> Vector:
    """Each group's (standard deviation / length scale)², under a blueprint's main kernel."""
    while isinstance(term, Sum):
        term = term.first
    placed = Rows(Z[:: 1 + len(Z) // 20_000], theta).placed(term.second.coordinates)
    return np.bincount(inputs.groups, placed.var(axis=0))


def relevance(
    stretch: Vector | None, preprocessor: Preprocessor, borrowed: bool = False
) -> Relevance | Message:
    """`stretch` is None where no length scale was learned per column."""
    names = preprocessor.group_names
    if stretch is None or not names or not stretch.sum() > 0:
        return message("model.no-relevance")
    order = np.argsort(-stretch, kind="stable")
    shares = tuple(map(float, stretch[order] / stretch.sum()))
    return Relevance(tuple(names[j] for j in order), shares, preprocessor.by_component, borrowed)


def as_kernel(structure: Structure, learned: Learned, inputs: Inputs) -> kernels.Kernel:
    """The same covariance as a kernel object, on the inputs after any warp."""
    value = {name: np.exp(logs) for name, logs in learned.items()}

    def one(name: str) -> float:
        return float(value[name][0])

    def scales(name: str) -> Any:
        return value[name][inputs.groups] if len(value[name]) > 1 else one(name)

    match structure.family:
        case "dot":
            main = kernels.DotProduct(one("offset") ** 0.5)
        case "poly":
            main = kernels.Polynomial(POLYNOMIAL_DEGREE, one("offset") ** 0.5)
        case "rq":
            main = kernels.RationalQuadratic(scales("length_scale"), one("alpha"))
        case "rbf":
            main = kernels.RBF(scales("length_scale"))
        case _:
            main = kernels.Matern(scales("length_scale"), nu=structure.nu)
    parts = [one("amplitude") * main]
    if structure.detail:
        detail = kernels.Matern(scales("detail_length_scale"), nu=DETAIL_NU)
        parts.append(one("detail_amplitude") * detail)
    if structure.trend:
        parts.append(one("trend") * kernels.DotProduct(0.0, "fixed"))
    if structure.periodic is not None:
        cycle = kernels.Periodic(one("periodic_length_scale"), one("period"))
        column = int(inputs.column_of(inputs.names.index(structure.periodic)))
        parts.append(one("periodic_amplitude") * kernels.OnColumns(cycle, [column]))
    if "bias" in value:
        parts.append(kernels.ConstantKernel(one("bias")))
    if "noise" in value:
        parts.append(kernels.WhiteKernel(one("noise")))
    return reduce(kernels.Sum, parts)
