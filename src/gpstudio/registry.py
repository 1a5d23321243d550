"""The kernel families and likelihoods, by the names that options and saved models use.

A class is imported when it is first used, so that `gpstudio --help` does not wait for SciPy.
"""

from pkgutil import resolve_name
from typing import Any

FAMILIES = {
    "rbf": "gpstudio.engine.families:RBF",
    "matern": "gpstudio.engine.families:Matern",
    "rq": "gpstudio.engine.families:RationalQuadratic",
}
LIKELIHOODS = {
    "gaussian": "gpstudio.gp.likelihoods.gaussian:GaussianLikelihood",
    "count": "gpstudio.gp.likelihoods.count:Poisson",
}
# These are not offered as choices.
_OTHERS = {
    "sine-squared": "gpstudio.engine.families:SineSquared",
    "censored": "gpstudio.gp.likelihoods.censored:Censored",
    "probit": "gpstudio.gp.likelihoods.labels:Probit",
    "logistic": "gpstudio.gp.likelihoods.labels:Logistic",
    "class-codes": "gpstudio.gp.likelihoods.labels:ClassCodes",
}
POLYNOMIALS = {"dot": 1, "poly": 2}  # with their degrees
MOST_CLASSES = 200
DEVICES = ("cpu", "cuda", "torch:cpu")


def kernel_names() -> tuple[str, ...]:
    return ("auto", *FAMILIES, *POLYNOMIALS)


def likelihood_names() -> tuple[str, ...]:
    return ("auto", *LIKELIHOODS)


def lookup(name: str) -> Any:
    return resolve_name((FAMILIES | LIKELIHOODS | _OTHERS)[name])


def name_of(instance: object) -> str:
    home = f"{type(instance).__module__}:{type(instance).__qualname__}"
    return next(name for name, path in (FAMILIES | LIKELIHOODS | _OTHERS).items() if path == home)


def conflicting_argument(
    kernel: str, ard: bool | None, nu: float | None, priors: bool
) -> str | None:
    """The name of an argument that has no meaning with this kernel, if there is one."""
    conflicts = {
        "nu": nu is not None and kernel not in ("auto", "matern"),
        "ard": ard and kernel in POLYNOMIALS,
        "priors": not priors and kernel == "auto",
    }
    return next((name for name, conflict in conflicts.items() if conflict), None)
