"""Format 1, converted to format 2 as plain data. The constants here are those that it assumed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Indices, Vector
from gpstudio.locales import Message
from gpstudio.persistence import format1_inputs
from gpstudio.persistence.envelope import Stored
from gpstudio.persistence.format1_kernels import convert_object, convert_tree

_LABEL_LIKELIHOODS = {
    "ep": ("probit", {"gain": 1.8, "tempering": 1.0}),
    "laplace": ("logistic", {"gain": 1.0, "tempering": np.pi / 8}),
    "label-regression": ("class-codes", {"share_sds": 0.7, "least_share": 0.01}),
}
_UNBOUNDED = {"low": -np.inf, "high": np.inf, "margin": 0.0}
_CUSTOM = {
    **dict.fromkeys(("ard", "trend", "detail", "warped", "robust"), False),
    "family": "custom",
    "nu": None,
    "periodic": None,
    "transform": "identity",
}


def convert(document: Stored) -> Stored:
    document = _flattened(document)
    arguments, fitted = dict(document["estimator"]), document["fitted"]
    task, old = arguments.pop("class").split(".")[0], fitted["_models"]
    arguments["kernel"] = convert_object(arguments["kernel"])
    if arguments["preprocessing"] is not None:
        arguments["preprocessing"] = format1_inputs.convert_settings(arguments["preprocessing"])
    classes = None
    if task == "regression":
        models = list(map(_regression, old["each"])) if "each" in old else [_object_regression(old)]
    else:
        steps = arguments["max_iter_predict"]
        models = list((_object_classifiers if "contests" in old else _classifiers)(old, steps))
        classes = old["classes"] | {
            "pairwise": "contests" in old and old["contests"][0][1] is not None
        }
    return {
        "task": task,
        "arguments": arguments,
        "columns": {
            "count": fitted.get("n_features_in_"),
            "names": fitted.get("feature_names_in_"),
        },
        "classes": classes,
        "outputs": [],
        "annotations": fitted.get("annotations_"),
        "models": models,
    }


def _flattened(value: Any) -> Any:
    """Each instance becomes its fields, and "class"."""
    match value:
        case {"$class": "text.Message", "fields": fields}:
            return Message(fields["key"], _flattened(fields["values"]))
        case {"$class": name, "fields": fields}:
            return {"class": name, **_flattened(fields)}
        case dict():
            return {key: _flattened(item) for key, item in value.items()}
        case list() | tuple():
            return type(value)(map(_flattened, value))
    return value


def _regression(old: Stored) -> Stored:
    rows, target = (
        old["rows"],
        old["target"] | _UNBOUNDED | {"function": old["target"]["transform"]},
    )
    data = _data(rows["Z"], rows["setting"], rows["y"], 1 / rows["noise_scale"])
    member = _member(
        old,
        [old["posterior"]],
        old["learned"],
        {"name": "gaussian", "constants": {}, "noise": old["noise"], "target": target},
        data | {"outlier_factor": old["outlier_factor"]},
    )
    calibration = old["shape"] | {"nodes": 64}
    return _model(old, member, calibration, _row_map(old["used"], rows["of_row"]), old["priors"])


def _object_regression(old: Stored) -> Stored:
    rows, used = old["training"], old["training"]["weights"] > 0
    each, weights = np.arange(used.sum()), rows["weights"][used]
    data = _data(old["posterior"]["data"]["X"], each, rows["y"][used], weights)
    data |= {"alpha": rows["alpha"][used], "noise_std": rows["known"][used] ** 0.5}
    target: Stored = {
        "centre": np.asarray(old["centre"])[()],
        "spread": np.asarray(old["spread"])[()],
    }
    target |= _UNBOUNDED | {"function": "identity", "least_root": 0.0, "knee": np.inf}
    noise = _noise(float(np.median(1 / weights)))
    likelihood = {"name": "gaussian", "constants": {}, "noise": noise, "target": target}
    member = _member(old, [old["posterior"]], {}, likelihood, data)
    return _model(old, member, None, _row_map(used, each), False, old["kernel"])


def _classifiers(old: Stored, steps: int) -> Iterator[Stored]:
    """They kept their sites, and not their labels."""
    shared, nothing = len(old["learned"]) == 1, np.zeros(0, dtype=int)
    calibration = None if old["calibration"]["offsets"] is None else old["calibration"]
    for k, learned in enumerate(old["learned"]):
        posteriors = old["posteriors"] if shared else [old["posteriors"][k]]
        data = _data(posteriors[0]["data"]["X"], nothing, nothing, nothing)
        member = _member(old, posteriors, learned, _labels(old["inference"]), data, steps)
        yield _model(old, member, calibration, np.zeros(old["rows"], int), calibration is not None)


def _object_classifiers(old: Stored, steps: int) -> Iterator[Stored]:
    codes, weights = old["training"]["codes"], old["training"]["weights"]
    for classes, kernel, posterior in zip(
        old["contests"], old["kernels"], old["posteriors"], strict=True
    ):
        used = (classes[1] is None) | (codes == classes[0]) | (codes == classes[1])
        each, y = np.arange(used.sum()), (codes[used] == classes[0]).astype(int)
        data = _data(posterior["data"]["X"], each, y, weights[used])
        member = _member(old, [posterior], {}, _labels(old["inference"]), data, steps)
        yield _model(old, member, None, _row_map(used, each), False, kernel)


def _labels(inference: str) -> Stored:
    name, constants = _LABEL_LIKELIHOODS[inference]
    noise = _noise(0.0 if name == "class-codes" else 1.0)
    constants = constants | {"opposition": 0.0}
    return {"name": name, "constants": constants, "noise": noise, "target": None}


def _noise(typical_scale: float) -> Stored:
    return {"typical_scale": typical_scale, "weight_unit": 1.0, "curve": None}


def _data(X: Any, at: Indices, y: Any, weight: Vector) -> Stored:
    unchanged = {"noise_factor": 1.0, "outlier_factor": 1.0, "alpha": 0.0, "noise_std": 0.0}
    plain: Stored = {
        "censored": 0,
        "blanks": None,
        "input_noise": 0.0,
        "groups": [],
        "related": None,
    }
    return {"X": X, "at": at, "y": y, "weight": weight, **unchanged, **plain}


def _row_map(used: Vector, measurements: Indices) -> Indices:
    return np.where(used, measurements[np.cumsum(used) - 1], -1)


def _structure(old: Stored) -> Stored:
    return old | {
        "likelihood": "gaussian",
        "nugget": False,
        "screened": [],
        "view": "columns",
        "additive": False,
        "related": 0,
    }


def _member(
    old: Stored,
    posteriors: list[Stored],
    learned: Stored,
    likelihood: Stored,
    data: Stored,
    steps: int = 100,
) -> Stored:
    tree = posteriors[0].get("features", posteriors[0])
    custom = _CUSTOM | {"noise": "constant" if likelihood["target"] else "none"}
    return {
        "weight": 1.0,
        "structure": _structure(old.get("structure", custom)),
        "kernel": convert_tree(tree["term"], tree["theta"], learned),
        "likelihood": likelihood,
        "inference": {
            "method": old["method"],
            "approximation": "laplace" if old.get("inference") == "laplace" else "ep",
            "max_steps": steps,
            "tolerance": 0.0,
        },
        "data": data,
        "posteriors": list(map(_posterior, posteriors)),
        "theta_root": None,
    }


def _posterior(old: Stored) -> Stored:
    new = old | {"form": "exact", "observations": old["data"]}
    if "neighbours" in old:
        new |= {"form": "neighbours", "typical_r2": 0.04, "joint_rows": 3000}
    if "features" in old:
        new |= {"form": "inducing", "inducing": old["features"]["inducing"], "nugget": 1e-9}
    return new


def _model(
    old: Stored,
    member: Stored,
    calibration: Stored | None,
    rows: Indices,
    priors: bool,
    kernel: Stored | None = None,
) -> Stored:
    candidates = old.get("candidates", ())
    return {
        "inputs": None if kernel else format1_inputs.convert(old["preprocessor"]),
        "members": [member],
        "calibration": calibration,
        "rows": rows,
        "related": [],
        "companion": None,
        "blank_draws": 0,
        "grid_error": None,
        "reach": np.inf,
        "provenance": {
            "priors": priors,
            "log_likelihood": old["log_likelihood"],
            "stretch": old.get("stretch"),
            "candidates": [
                each | {"structure": _structure(each["structure"])} for each in candidates
            ],
            "notes": old.get("notes", ()),
            "kernel_object": convert_object(kernel),
            "joint": None,
        },
    }
