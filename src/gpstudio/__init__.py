"""Gaussian-process regression and classification for tables."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpstudio.errors import GPStudioError as GPStudioError

__version__ = "0.2.0"

# Names load on first use, so that `gpstudio --help` does not wait for SciPy.
_HOMES = {
    "GPStudioError": "gpstudio.errors",
    "GaussianProcessClassifier": "gpstudio.estimators.classifier",
    "GaussianProcessRegressor": "gpstudio.estimators.regressor",
    "Preprocessing": "gpstudio.preprocessing",
    "design": "gpstudio.api.suggest",
    "evaluate_model": "gpstudio.api.evaluate",
    "load_model": "gpstudio.model_file",
    "plan_design": "gpstudio.api.suggest",
    "plan_experiments": "gpstudio.api.suggest",
    "predict_file": "gpstudio.api.predict",
    "read_table": "gpstudio.tables",
    "render_study": "gpstudio.api.render",
    "run_study": "gpstudio.api.study",
    "save_model": "gpstudio.model_file",
    "suggest": "gpstudio.api.suggest",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name in ("kernels", "plots"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
