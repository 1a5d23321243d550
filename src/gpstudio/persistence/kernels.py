"""Kernels in a saved model.

A tree's node has a `type`:

    sum, product   of its two `terms`
    power          `base` to the `exponent`
    constant       a `variance`
    white          a `variance`, between a row and itself
    linear         the inner product of some `columns`
    stationary     a `family` (with `nu` and `shape`) of the distance between transformed `inputs`
    nugget         1 where those `inputs` are equal
    coregion       the entry of a `matrix` between `outputs`, whose numbers a `column` holds. It is
                   W Wᵀ for a signed parameter W, diagonal for any other, and with none the identity

Those inputs have a `type` too:

    scaled         `columns`, each over the entry of `length_scale` that `groups` gives
    warped         the same, after a Box-Cox `power` of (x - low) / width + offset in some columns
    ranked         the same, after some columns became logistic steps between their `quantiles`
    projected      the same, beside the columns over their `units` times each row of `loadings`
    circular       `columns`, each wound round a circle of radius 1 / `length_scale` once a `period`

A parameter is a `name` with its `log` or, if it is signed, its `value`. Equal names are one
parameter. A caller's kernel object is also kept, as its public class name and arguments.
"""

from typing import Any

from sklearn.gaussian_process import kernels as sk

from gpstudio import kernels, registry
from gpstudio.engine import terms
from gpstudio.engine.arrays import Vector
from gpstudio.engine.pairs import Term
from gpstudio.engine.parameters import Parameter
from gpstudio.engine.ranks import Ranked, Ranks
from gpstudio.engine.transforms import BoxCox, Circular, InputTransform, Projected, Scaled, Warped
from gpstudio.errors import GPStudioError
from gpstudio.gp.kernel import Kernel, KernelBuilder
from gpstudio.persistence.envelope import Stored

_CLASSES = {name: getattr(kernels, name) for name in kernels.__all__}
_CLASSES["sklearn.RationalQuadratic"] = sk.RationalQuadratic
_CLASS_NAMES = {kind: name for name, kind in _CLASSES.items()}


def write_tree(kernel: Kernel) -> Stored:
    return _write_term(kernel.term, kernel.theta)


def _write_term(term: Term, theta: Vector) -> Stored:
    match term:
        case terms.Sum(first, second) | terms.Product(first, second):
            parts = [_write_term(first, theta), _write_term(second, theta)]
            return {"type": "sum" if isinstance(term, terms.Sum) else "product", "terms": parts}
        case terms.Power(base, exponent):
            return {"type": "power", "base": _write_term(base, theta), "exponent": exponent}
        case terms.Constant(variance):
            return {"type": "constant", "variance": _write_parameter(variance, theta)}
        case terms.White(variance):
            return {"type": "white", "variance": _write_parameter(variance, theta)}
        case terms.Linear(columns):
            return {"type": "linear", "columns": columns}
        case terms.Nugget(transform):
            return {"type": "nugget", "inputs": _write_transform(transform, theta)}
        case terms.Coregion(column, outputs, parameter):
            matrix = parameter and _write_parameter(parameter, theta)
            return {"type": "coregion", "column": column, "outputs": outputs, "matrix": matrix}
        case terms.Stationary(family, transform, shape):
            return {
                "type": "stationary",
                "family": registry.name_of(family),
                "nu": family.nu,
                "shape": [_write_parameter(each, theta) for each in shape],
                "inputs": _write_transform(transform, theta),
            }
    assert isinstance(term, terms.Opaque)
    raise GPStudioError("model_file.custom", name=type(term.kernel).__name__)


def _write_transform(transform: InputTransform, theta: Vector) -> Stored:
    match transform:
        case Warped(scaled, warp, power):
            return {
                "type": "warped",
                "scaled": _write_transform(scaled, theta),
                "power": _write_parameter(power, theta),
                "columns": warp.columns,
                "low": warp.low,
                "width": warp.width,
                "offset": warp.offset,
            }
        case Ranked(ranks, scaled):
            return {
                "type": "ranked",
                "scaled": _write_transform(scaled, theta),
                "columns": ranks.columns,
                "quantiles": ranks.quantiles,
                "spread": ranks.spread,
                "apart": ranks.apart,
                "steepness": ranks.steepness,
            }
        case Projected(scaled, loadings, units):
            return {
                "type": "projected",
                "scaled": _write_transform(scaled, theta),
                "loadings": _write_parameter(loadings, theta),
                "units": units,
            }
        case Circular(columns, scale, period):
            return {
                "type": "circular",
                "columns": columns,
                "length_scale": _write_parameter(scale, theta),
                "period": _write_parameter(period, theta),
            }
    assert isinstance(transform, Scaled)
    return {
        "type": "scaled",
        "columns": transform.columns,
        "length_scale": _write_parameter(transform.length_scale, theta),
        "groups": transform.groups,
    }


def _write_parameter(parameter: Parameter, theta: Vector) -> Stored:
    return {"name": parameter.name, "value" if parameter.signed else "log": theta[parameter.places]}


def read_tree(stored: Stored) -> Kernel:
    reader = _Reader()
    return reader.finish(reader.term(stored))


class _Reader(KernelBuilder):
    def term(self, node: Stored) -> Term:
        match node["type"]:
            case "sum":
                return terms.Sum(*map(self.term, node["terms"]))
            case "product":
                return terms.Product(*map(self.term, node["terms"]))
            case "power":
                return terms.Power(self.term(node["base"]), node["exponent"])
            case "constant":
                return terms.Constant(self.parameter(node["variance"]))
            case "white":
                return terms.White(self.parameter(node["variance"]))
            case "linear":
                return terms.Linear(node["columns"])
            case "nugget":
                return terms.Nugget(self.transform(node["inputs"]))
            case "coregion":
                matrix = node["matrix"] and self.parameter(node["matrix"])
                return terms.Coregion(node["column"], node["outputs"], matrix)
        family = registry.lookup(node["family"])(node["nu"])
        shape = tuple(map(self.parameter, node["shape"]))
        return terms.Stationary(family, self.transform(node["inputs"]), shape)

    def transform(self, node: Stored) -> InputTransform:
        match node["type"]:
            case "warped":
                warp = BoxCox(node["columns"], node["low"], node["width"], node["offset"])
                return Warped(self.scaled(node["scaled"]), warp, self.parameter(node["power"]))
            case "ranked":
                steps = node["spread"], node["apart"], node["steepness"]
                ranks = Ranks(node["columns"], node["quantiles"], *steps)
                return Ranked(ranks, self.scaled(node["scaled"]))
            case "projected":
                scaled = self.scaled(node["scaled"])
                return Projected(scaled, self.parameter(node["loadings"]), node["units"])
            case "circular":
                scale = self.parameter(node["length_scale"])
                return Circular(node["columns"], scale, self.parameter(node["period"]))
        return self.scaled(node)

    def scaled(self, node: Stored) -> Scaled:
        return Scaled(node["columns"], self.parameter(node["length_scale"]), node["groups"])

    def parameter(self, node: Stored) -> Parameter:
        signed = "value" in node
        return self.add(node["name"], node["value" if signed else "log"], signed=signed)


def write_object(value: Any) -> Any:
    """Anything but a kernel object stays as it is."""
    if not isinstance(value, sk.Kernel):
        return value
    if type(value) not in _CLASS_NAMES:
        raise GPStudioError("model_file.custom", name=type(value).__name__)
    arguments = {name: write_object(each) for name, each in value.get_params(deep=False).items()}
    return {"kernel_class": _CLASS_NAMES[type(value)], "arguments": arguments}


def read_object(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    arguments = {name: read_object(each) for name, each in value["arguments"].items()}
    return _CLASSES[value["kernel_class"]](**arguments)
