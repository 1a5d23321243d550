"""Format 1's kernels, as format 2's. Its terms held places in theta, and no names."""

from typing import Any

import numpy as np

from gpstudio.engine.arrays import Indices, Vector
from gpstudio.persistence.envelope import Stored

_WARP_OFFSET = 0.02


def convert_object(old: Any) -> Any:
    if not isinstance(old, dict):
        return old
    name = (
        old["class"] if old["class"] == "sklearn.RationalQuadratic" else old["class"].split(".")[1]
    )
    arguments = {key: convert_object(value) for key, value in old.items() if key != "class"}
    return {"kernel_class": name, "arguments": arguments}


def convert_tree(term: Stored, theta: Vector, learned: Stored) -> Stored:
    """`learned` has the parts of theta in order and by name, unless it is a kernel object's."""
    names = [name for name, values in learned.items() for _ in values]

    def parameter(places: Indices | int) -> Stored:
        own = np.unique(places)
        return {"name": names[own[0]] if names else f"theta_{own[0]}", "log": theta[own]}

    def node(old: Stored) -> Stored:
        match kind := old["class"].removeprefix("engine.").lower():
            case "sum" | "product":
                return {"type": kind, "terms": [node(old["first"]), node(old["second"])]}
            case "power":
                return {"type": kind, "base": node(old["base"]), "exponent": old["exponent"]}
            case "constant" | "white":
                return {"type": kind, "variance": parameter(old["at"])}
            case "linear":
                return {"type": kind, "columns": old["columns"]}
        return {"type": "stationary", **family(old["family"]), "inputs": inputs(old["coordinates"])}

    def family(old: Stored) -> Stored:
        if "alpha" in old:
            return {"family": "rq", "nu": None, "shape": [parameter(old["alpha"])]}
        if "scale" in old:
            return {"family": "sine-squared", "nu": None, "shape": [parameter(old["scale"])]}
        rbf = old["nu"] == np.inf
        return {"family": "rbf" if rbf else "matern", "nu": None if rbf else old["nu"], "shape": []}

    def inputs(old: Stored) -> Stored:
        if "powers" in old:
            return {
                "type": "warped",
                "scaled": inputs(old["scaled"]),
                "power": {"name": "power", "value": 1 + theta[old["powers"]]},
                "columns": old["bent"],
                "low": old["low"],
                "width": old["width"],
                "offset": _WARP_OFFSET,
            }
        shared = {"columns": old["columns"], "length_scale": parameter(old["scales"])}
        if "periods" in old:
            return {"type": "circular", **shared, "period": parameter(old["periods"])}
        return {"type": "scaled", **shared, "groups": old["scales"] - old["scales"].min()}

    return node(term)
