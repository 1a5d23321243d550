"""The `preprocessing` argument of the estimators."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from gpstudio.errors import GPStudioError
from gpstudio.preprocessing.columns import Impute
from gpstudio.preprocessing.encoding import Scaling

_CHOICES = {
    "impute": get_args(Impute),
    "scaling": get_args(Scaling),
    "reduction": (None, "pca", "kpca"),
}


@dataclass(frozen=True)
class Preprocessing:
    """How the inputs are prepared. Every step is fitted on the training rows alone.

    Parameters
    ----------
    impute
        What fills a blank number or date. A blank in a text column is a category of its own.
    scaling
        How numbers and dates are scaled.
    variance_threshold
        Drop number and date columns whose variance, in their own units, is at most this.
    k_best
        Keep this many columns: those with most mutual information with the target.
    reduction
        Replace the columns by principal components, plain or under an RBF kernel.
    n_components
        How many components to keep or, below 1, what share of the variance. By default 95%,
        in at most 30 components for kernel PCA.
    categorical
        Columns whose numbers are labels, by name or, for an array, by position.
    """

    impute: Impute = "median"
    scaling: Scaling = "zscore"
    variance_threshold: float | None = None
    k_best: int | None = None
    reduction: Literal["pca", "kpca"] | None = None
    n_components: int | float | None = None
    categorical: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        for setting, choices in _CHOICES.items():
            if (value := getattr(self, setting)) not in choices:
                raise GPStudioError(
                    "preprocessing.bad_choice", setting=setting, value=repr(value), choices=choices
                )
        self._check_number("variance_threshold", lambda value: 0 <= value < math.inf)
        self._check_number("k_best", _is_count)
        self._check_number("n_components", lambda value: _is_count(value) or 0 < value < 1)
        if self.n_components is not None and self.reduction is None:
            raise GPStudioError("preprocessing.components_need_reduction")
        given: Any = self.categorical
        names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        plain = tuple(int(name) if isinstance(name, Integral) else str(name) for name in names)
        object.__setattr__(self, "categorical", () if given is None else plain)

    def _check_number(self, setting: str, valid: Callable[[Any], bool]) -> None:
        if (value := getattr(self, setting)) is None:
            return
        if isinstance(value, bool) or not isinstance(value, Real) or not valid(value):
            raise GPStudioError(f"preprocessing.bad_{setting}", value=repr(value))
        # NumPy's scalars become Python's, which any file format can hold.
        plain = int(value) if isinstance(value, Integral) else float(value)
        object.__setattr__(self, setting, plain)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1
