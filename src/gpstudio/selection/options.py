"""The arguments that say which model to fit, checked."""

import sys
from dataclasses import dataclass
from numbers import Real
from typing import Any, get_args

import numpy as np
from sklearn.gaussian_process.kernels import CompoundKernel, Kernel
from sklearn.utils import check_random_state

from gpstudio import registry
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import require, require_count, require_one_of
from gpstudio.gp.inference.base import Approximation
from gpstudio.gp.optimizer import Method, Optimizer
from gpstudio.gp.summary import MethodName, Structure
from gpstudio.preprocessing import Preprocessing
from gpstudio.selection.target_checks import read_range

_DEFAULT_NU = 2.5
_NOT_WITH_OBJECTS = {"ard": None, "nu": None, "preprocessing": None, "noise_free": False}


@dataclass(frozen=True)
class ModelOptions:
    """Each field is the estimators' argument of that name."""

    kernel: Any = "auto"
    ard: bool | None = None
    nu: float | None = None
    priors: bool = True
    average: bool = True
    borrow: bool = True
    method: str = "auto"
    device: str = "cpu"
    preprocessing: Preprocessing | None = None
    optimizer: Method = "fmin_l_bfgs_b"
    n_restarts_optimizer: int = 0
    random_state: Any = None
    # Not an argument. A study's folds set it, to choose their models on at most so many rows.
    search_rows: int = sys.maxsize
    # Regression
    noise_free: bool = False
    normalize_y: bool = False
    likelihood: str = "auto"
    target_range: Any = "auto"
    # Classification
    inference: str = "auto"
    max_iter_predict: int = 100

    def __post_init__(self) -> None:
        if not callable(self.optimizer):
            require_one_of("optimizer", self.optimizer, ("fmin_l_bfgs_b", None))
        require_one_of("method", self.method, ("auto", *get_args(MethodName)))
        require_one_of("device", self.device, registry.DEVICES)
        require_one_of("likelihood", self.likelihood, registry.likelihood_names())
        require_one_of("inference", self.inference, ("auto", *get_args(Approximation)))
        read_range(self.target_range)
        require_one_of("ard", self.ard, (None, True, False))
        for flag in ("priors", "noise_free", "normalize_y", "average", "borrow"):
            require_one_of(flag, getattr(self, flag), (True, False))
        require_count("n_restarts_optimizer", self.n_restarts_optimizer, 0)
        require_count("max_iter_predict", self.max_iter_predict, 1)
        nu, steps = self.nu, self.preprocessing
        require(nu is None or (isinstance(nu, Real) and float(nu) > 0), "nu", nu, "> 0")
        require(
            isinstance(steps, Preprocessing | None), "preprocessing", steps, "Preprocessing(...)"
        )
        if not self.has_kernel_object:
            require_one_of("kernel", self.kernel, (*registry.kernel_names(), None))
            if name := registry.conflicting_argument(
                self.kernel or "auto", self.ard, nu, self.priors
            ):
                raise GPStudioError(f"model.conflicting-{name}", kernel=self.kernel)
        elif isinstance(self.kernel, CompoundKernel):
            raise GPStudioError("model.compound-kernel")
        elif given := [k for k, unset in _NOT_WITH_OBJECTS.items() if getattr(self, k) != unset]:
            raise GPStudioError("model.not-with-kernel-object", name=given[0])

    @property
    def has_kernel_object(self) -> bool:
        return isinstance(self.kernel, Kernel)

    @property
    def automatic(self) -> bool:
        return not self.has_kernel_object and self.kernel in ("auto", None)

    @property
    def first_structure(self) -> Structure:
        """The named family, or where the automatic choice begins."""
        family = "matern" if self.automatic else self.kernel
        ard = not self.automatic and family in registry.FAMILIES if self.ard is None else self.ard
        nu = float(self.nu or _DEFAULT_NU) if family == "matern" else None
        return Structure(family, nu, bool(ard))

    def optimizer_with(self, tolerance: float, restarts: bool = False) -> Optimizer:
        """Without a kernel object the seed defaults to 0, so that a fit repeats."""
        if not (restarts and self.n_restarts_optimizer):
            return Optimizer(tolerance, self.optimizer)
        seeded = self.random_state is not None or self.has_kernel_object
        rng: np.random.RandomState = check_random_state(self.random_state if seeded else 0)
        return Optimizer(tolerance, self.optimizer, self.n_restarts_optimizer, rng)
