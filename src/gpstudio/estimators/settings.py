"""The arguments that both estimators share, checked and read."""

from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
from sklearn.gaussian_process.kernels import CompoundKernel, Kernel
from sklearn.utils import check_random_state

from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError
from gpstudio.estimators.methods import MethodName
from gpstudio.estimators.summary import Family, Structure
from gpstudio.preprocessing import Preprocessing

NAMED_KERNELS = tuple(name for name in get_args(Family) if name != "custom")
FEWEST_ROWS = 3
_DEFAULT_NU = 2.5


def require(valid: bool, name: str, value: object, allowed: str) -> None:
    if not valid:
        raise GPStudioError("model.bad-argument", name=name, value=repr(value), allowed=allowed)


def require_one_of(name: str, value: Any, choices: tuple[object, ...]) -> None:
    valid = np.ndim(value) == 0 and value in choices
    require(valid, name, value, ", ".join(map(repr, choices)))


def require_share(name: str, value: Any) -> None:
    require(isinstance(value, Real) and 0 < float(value) < 1, name, value, f"0 < {name} < 1")


def require_same_length(X: Any, y: Any) -> None:
    if len(X) != len(y):
        raise GPStudioError("model.different-lengths", inputs=len(X), targets=len(y))


def check_shared_arguments(estimator: Any) -> None:
    if isinstance(estimator.kernel, CompoundKernel):
        raise GPStudioError("model.compound-kernel")
    if isinstance(estimator.kernel, Kernel):
        for name in ("ard", "nu", "preprocessing"):
            if getattr(estimator, name) is not None:
                raise GPStudioError("model.not-with-kernel-object", name=name)
    else:
        require_one_of("kernel", estimator.kernel, ("auto", None, *NAMED_KERNELS))
    if not callable(estimator.optimizer):
        require_one_of("optimizer", estimator.optimizer, ("fmin_l_bfgs_b", None))
    require_one_of("method", estimator.method, ("auto", *get_args(MethodName)))
    require_one_of("ard", estimator.ard, (None, True, False))
    require_one_of("priors", estimator.priors, (True, False))
    restarts, nu, steps = estimator.n_restarts_optimizer, estimator.nu, estimator.preprocessing
    counted = isinstance(restarts, Integral) and int(restarts) >= 0
    require(counted, "n_restarts_optimizer", restarts, "0, 1, 2, ...")
    require(nu is None or (isinstance(nu, Real) and float(nu) > 0), "nu", nu, "> 0")
    require(isinstance(steps, Preprocessing | None), "preprocessing", steps, "Preprocessing(...)")
    if nu is not None and estimator.kernel not in ("auto", None, "matern"):
        raise GPStudioError("model.nu-needs-matern", kernel=estimator.kernel)
    if estimator.ard and estimator.kernel in ("dot", "poly"):
        raise GPStudioError("model.no-ard", kernel=estimator.kernel)
    if not estimator.priors and is_automatic(estimator):
        raise GPStudioError("model.auto-needs-priors")


def is_automatic(estimator: Any) -> bool:
    return estimator.kernel is None or (
        isinstance(estimator.kernel, str) and estimator.kernel == "auto"
    )


def first_structure(estimator: Any) -> Structure:
    """The named family, or where the automatic choice begins."""
    family: Family = "matern" if is_automatic(estimator) else estimator.kernel
    ard = estimator.ard
    if ard is None:
        ard = not is_automatic(estimator) and family not in ("dot", "poly")
    nu = float(estimator.nu or _DEFAULT_NU) if family == "matern" else None
    return Structure(family, nu, bool(ard))


def restart_generator(estimator: Any) -> np.random.RandomState | None:
    """Without a kernel object the seed defaults to 0, so that a fit repeats."""
    if not estimator.n_restarts_optimizer:
        return None
    seed = estimator.random_state
    rng: np.random.RandomState = check_random_state(0 if seed is None else seed)
    return rng


def per_row(name: str, values: Any, rows: int) -> Vector:
    """One finite, non-negative number for each row, from one number or from that many."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape not in ((), (1,), (rows,)):
        raise GPStudioError("model.wrong-length", name=name, shape=str(array.shape), rows=rows)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise GPStudioError("model.negative-per-row", name=name)
    return np.full(rows, array)


def weights_per_row(sample_weight: Any, rows: int) -> Vector:
    weights = per_row("sample_weight", 1.0 if sample_weight is None else sample_weight, rows)
    if not weights.any():
        raise GPStudioError("model.zero-weights")
    return weights
