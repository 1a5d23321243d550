"""A kernel tree as LaTeX."""

from gpstudio.engine import terms
from gpstudio.engine.pairs import Term
from gpstudio.engine.parameters import Parameter
from gpstudio.engine.ranks import Ranked
from gpstudio.engine.transforms import Circular, InputTransform, Projected, Scaled, Warped
from gpstudio.gp.kernel import Kernel, summands
from gpstudio.gp.summary import Equation
from gpstudio.locales import message

_VARIANCES = {
    "amplitude": r"\sigma_f^2",
    "detail_amplitude": r"\sigma_d^2",
    "periodic_amplitude": r"\sigma_p^2",
    "nugget_amplitude": r"\sigma_s^2",
    "additive_amplitude": r"\sigma_a^2",
    "trend": r"\sigma_t^2",
    "bias": r"\sigma_b^2",
    "offset": r"\sigma_0^2",
    "noise": r"\sigma_n^2",
}
_COREGIONS = {
    "output_loadings": r"(W W^{\mathsf{T}})_{oo'}",
    "private_variance": r"v_o \delta_{oo'}",
    "nugget_loadings": r"(U U^{\mathsf{T}})_{oo'}",
    "noise_ratio": r"\lambda_o \delta_{oo'}",
}


def formula(kernel: Kernel) -> tuple[str, tuple[Equation, ...]]:
    """The covariance, and a definition of each correlation function and distance in it."""
    writer, left = _Writer(), r"k(\mathbf{x}, \mathbf{x}') = "
    if terms.output_column(kernel.term) is None:
        return left + writer.term(kernel.term), (*writer.definitions,)
    # A joint kernel is too long for one line.
    shared, *private, nugget, noise = map(writer.term, summands(kernel.term))
    parts = {"f": shared, "v": " + ".join(private), "e": f"{nugget} + {noise}"}
    named = (
        Equation(message(f"model.equation.joint-{k}"), f"c_{k} = {v}") for k, v in parts.items()
    )
    return left + "c_f + c_v + c_e", (*named, *writer.definitions)


class _Writer:
    def __init__(self) -> None:
        self.definitions: list[Equation] = []
        self._parts = 0

    def term(self, term: Term) -> str:
        match term:
            case terms.Sum(first, second):
                return f"{self.term(first)} + {self.term(second)}"
            case terms.Product(first, second):
                return rf"{self._factor(first)} \, {self._factor(second)}"
            case terms.Power(base, exponent):
                return rf"\left({self.term(base)}\right)^{{{exponent:g}}}"
            case terms.Constant(variance):
                return _symbol(variance)
            case terms.White(variance):
                return rf"{_symbol(variance)} \delta(\mathbf{{x}}, \mathbf{{x}}')"
            case terms.Nugget():
                return r"[\mathbf{x} = \mathbf{x}']"
            case terms.Coregion(parameter=None):
                return r"\delta_{oo'}"
            case terms.Coregion(parameter=Parameter(name=name)):
                return _COREGIONS[name]
            case terms.Linear():
                return r"\mathbf{x}^{\mathsf{T}} \mathbf{x}'"
            case terms.Stationary(family, transform):
                self._parts = i = self._parts + 1
                introduction = message("model.equation.family", family=family.title)
                self.definitions += [
                    Equation(introduction, f"k_{i}(r) = {family.latex}"),
                    _distance(transform, i),
                ]
                return f"k_{i}(r_{i})"
        return r"k_{\mathrm{custom}}(\mathbf{x}, \mathbf{x}')"

    def _factor(self, term: Term) -> str:
        text = self.term(term)
        return rf"\left({text}\right)" if isinstance(term, terms.Sum) else text


def _symbol(variance: Parameter) -> str:
    return _VARIANCES.get(variance.name, f"c_{{{variance.at + 1}}}")


def _distance(transform: InputTransform, i: int) -> Equation:
    if isinstance(transform, Circular):
        squares = rf"\frac{{4 \sin^2(\pi (x - x') / p)}}{{\ell_{i}^2}}"
        return Equation(message("model.equation.periodic"), f"r_{i}^2 = {squares}")
    if isinstance(transform, Ranked):
        apart, gap = transform.ranks.apart, "u_j(x_j) - u_j(x'_j)"
        gap = rf"\left|{gap}\right|" if apart else f"({gap})^2"
        latex = rf"r_{i}^2 = \sum_j \frac{{{gap}}}{{\ell_{{{i}j}}^2}}"
        return Equation(message("model.equation.steps" if apart else "model.equation.ranks"), latex)
    if isinstance(transform, Projected):
        mixed = r"\sum_m \left(\sum_j a_{mj} (x_j - x'_j)\right)^2"
        latex = f"{_distance(transform.scaled, i).latex} + {mixed}"
        return Equation(message("model.equation.projection"), latex)
    scaled = transform.scaled if isinstance(transform, Warped) else transform
    assert isinstance(scaled, Scaled)
    ard, warped = len(scaled.length_scale.places) > 1, scaled is not transform
    gap = "w_j(x_j) - w_j(x'_j)" if warped else "x_j - x'_j"
    text = message("model.equation.ard" if ard else "model.equation.shared")
    return Equation(
        message("model.equation.warped", distance=text) if warped else text,
        rf"r_{i}^2 = \sum_j \frac{{({gap})^2}}{{\ell_{{{i}{'j' * ard}}}^2}}",
    )
