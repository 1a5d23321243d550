"""Format 2 of a saved estimator.

task          "regression" or "classification"
arguments     the estimator's public arguments
columns       the `count` of input columns, and their `names` if they had any
classes       a classifier's `labels`, which were `seen`, and whether models are `pairwise`
outputs       the names of several targets, and then of other related outputs
annotations   whatever a study noted of its file
models        one, or one per target or per class:
    inputs        the preprocessing (see `preprocessing.schema`), or null with a kernel object
    members       Gaussian processes (see `process`), each with a `weight` and a `structure`
    reach         beyond the training rows, at which the first member takes all the weight
    calibration   null; a `residual` at each `normal` score; or a `sharpness` and `offsets`
    rows          the measurement that stands for each training row, or -1
    blank_draws   how many training rows a blank input is averaged over; with 0 it is filled
    grid_error    null, or a least standard deviation `midway` between `levels` of some `columns`
    related       a joint model's other outputs, each a `name` and a `target` transform
    companion     null, or a joint model like this one, for rows with related values
    provenance    how it was chosen; no prediction needs this
"""

from typing import Any

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.estimators.classifier import GaussianProcessClassifier
from gpstudio.estimators.labels import Classes
from gpstudio.estimators.regressor import GaussianProcessRegressor
from gpstudio.gp.average import Average, Member
from gpstudio.gp.grid import GridError
from gpstudio.gp.model import Model, Provenance
from gpstudio.gp.predictive import ResidualShape
from gpstudio.gp.probabilities import Softmax
from gpstudio.gp.related import RelatedOutput
from gpstudio.gp.summary import Candidate, JointSummary, RelatedSummary, Structure
from gpstudio.persistence.envelope import Stored
from gpstudio.persistence.kernels import read_object, write_object
from gpstudio.persistence.process import read_process, read_target, write_process, write_target
from gpstudio.preprocessing import schema as inputs

_ESTIMATORS = {"regression": GaussianProcessRegressor, "classification": GaussianProcessClassifier}


def write(estimator: Any) -> Stored:
    task = next((name for name, kind in _ESTIMATORS.items() if type(estimator) is kind), None)
    if task is None:
        raise GPStudioError("model_file.not-ours", name=type(estimator).__name__)
    if not estimator.__sklearn_is_fitted__():
        raise GPStudioError("model_file.not-fitted")
    arguments = estimator.get_params(deep=False)
    arguments["kernel"] = write_object(arguments["kernel"])
    arguments["preprocessing"] = estimator.preprocessing and inputs.write_settings(
        estimator.preprocessing
    )
    # These steer only a later `fit`, and are code or a generator's state rather than data.
    if callable(arguments["optimizer"]):
        del arguments["optimizer"]
    if isinstance(arguments["random_state"], np.random.RandomState):
        del arguments["random_state"]
    classes = None
    if task == "classification":
        labels, seen = estimator._classes.labels, estimator._classes.seen
        classes = {"labels": labels, "seen": seen, "pairwise": estimator._pairwise}
    return {
        "task": task,
        "arguments": arguments,
        "columns": {
            "count": getattr(estimator, "n_features_in_", None),
            "names": getattr(estimator, "feature_names_in_", None),
        },
        "classes": classes,
        "outputs": list(getattr(estimator, "_related_names", ())),
        "annotations": getattr(estimator, "annotations_", None),
        "models": [_write_model(model) for model in estimator._unedited],
    }


def read(stored: Stored) -> Any:
    arguments = stored["arguments"] | {"kernel": read_object(stored["arguments"]["kernel"])}
    if arguments["preprocessing"] is not None:
        arguments["preprocessing"] = inputs.read_settings(arguments["preprocessing"])
    estimator: Any = _ESTIMATORS[stored["task"]](**arguments)
    estimator._models = tuple(map(_read_model, stored["models"]))
    if classes := stored["classes"]:
        estimator._classes = Classes(classes["labels"], classes["seen"])
        estimator._pairwise = classes["pairwise"]
    public = {
        "n_features_in_": stored["columns"]["count"],
        "feature_names_in_": stored["columns"]["names"],
        "annotations_": stored["annotations"],
        "_related_names": stored["outputs"] or None,
    }
    vars(estimator).update({name: value for name, value in public.items() if value is not None})
    return estimator


def _write_model(model: Model) -> Stored:
    grid = model.grid_error
    average = model.average or Average(())
    members = [Member(model.gp, model.structure, average.leading_weight), *average.others]
    return {
        "inputs": model.preprocessor and inputs.write(model.preprocessor),
        "members": [
            {"weight": each.weight, "structure": _write_structure(each.structure)}
            | write_process(each.gp)
            for each in members
        ],
        "reach": average.reach,
        "calibration": model.calibration and _write_calibration(model.calibration),
        "rows": model.rows,
        "grid_error": grid
        and {"columns": grid.columns, "levels": list(grid.levels), "midway": grid.midway},
        "blank_draws": model.blank_draws,
        "related": [{"name": o.name, "target": write_target(o.target)} for o in model.related],
        "companion": model.companion and _write_model(model.companion),
        "provenance": _write_provenance(model.provenance),
    }


def _read_model(stored: Stored) -> Model:
    lead, *others = (
        Member(read_process(each), _read_structure(each["structure"]), each["weight"])
        for each in stored["members"]
    )
    grid = stored["grid_error"]
    return Model(
        lead.gp,
        lead.structure,
        stored["inputs"] and inputs.read(stored["inputs"]),
        stored["calibration"] and _read_calibration(stored["calibration"]),
        stored["rows"],
        _read_provenance(stored["provenance"]),
        stored["blank_draws"],
        grid and GridError(grid["columns"], tuple(grid["levels"]), grid["midway"]),
        Average(tuple(others), stored["reach"]) if others else None,
        tuple(RelatedOutput(o["name"], read_target(o["target"])) for o in stored["related"]),
        stored["companion"] and _read_model(stored["companion"]),
    )


def _write_calibration(calibration: ResidualShape | Softmax) -> Stored:
    if isinstance(calibration, Softmax):
        return {"sharpness": calibration.sharpness, "offsets": calibration.offsets}
    normal, residual = calibration.normal, calibration.residual
    return {"normal": normal, "residual": residual, "nodes": calibration.node_count}


def _read_calibration(stored: Stored) -> ResidualShape | Softmax:
    if "sharpness" in stored:
        return Softmax(stored["sharpness"], stored["offsets"])
    return ResidualShape(stored["normal"], stored["residual"], stored["nodes"])


def _write_provenance(provenance: Provenance) -> Stored:
    return {
        "priors": provenance.priors,
        "log_likelihood": provenance.log_likelihood,
        "stretch": provenance.stretch,
        "candidates": [
            {
                "structure": _write_structure(each.structure),
                "rows": each.rows,
                "scores": each.scores,
                "chosen": each.chosen,
            }
            for each in provenance.candidates
        ],
        "notes": list(provenance.notes),
        "kernel_object": write_object(provenance.kernel_object),
        "joint": provenance.joint and _write_joint(provenance.joint),
    }


def _read_provenance(stored: Stored) -> Provenance:
    return Provenance(
        priors=stored["priors"],
        log_likelihood=stored["log_likelihood"],
        stretch=stored["stretch"],
        candidates=tuple(
            Candidate(
                _read_structure(each["structure"]), each["rows"], each["scores"], each["chosen"]
            )
            for each in stored["candidates"]
        ),
        notes=tuple(stored["notes"]),
        kernel_object=read_object(stored["kernel_object"]),
        joint=stored["joint"] and _read_joint(stored["joint"]),
    )


def _write_joint(joint: JointSummary) -> Stored:
    return {
        "used": joint.used,
        "uses_measured": joint.uses_measured,
        "related": [[r.name, r.rows, r.correlation, r.residual_correlation] for r in joint.related],
        "rmse": [joint.rmse_alone, joint.rmse_joint, joint.rmse_measured],
    }


def _read_joint(stored: Stored) -> JointSummary:
    related = tuple(RelatedSummary(*each) for each in stored["related"])
    return JointSummary(stored["used"], stored["uses_measured"], related, *stored["rmse"])


def _write_structure(structure: Structure) -> Stored:
    return {
        "family": structure.family,
        "nu": structure.nu,
        "ard": structure.ard,
        "trend": structure.trend,
        "detail": structure.detail,
        "periodic": structure.periodic,
        "warped": structure.warped,
        "transform": structure.transform,
        "noise": structure.noise,
        "robust": structure.robust,
        "likelihood": structure.likelihood,
        "view": structure.view,
        "additive": structure.additive,
        "nugget": structure.nugget,
        "screened": list(structure.screened),
        "related": structure.related,
    }


def _read_structure(stored: Stored) -> Structure:
    return Structure(
        family=stored["family"],
        nu=stored["nu"],
        ard=stored["ard"],
        trend=stored["trend"],
        detail=stored["detail"],
        periodic=stored["periodic"],
        warped=stored["warped"],
        transform=stored["transform"],
        noise=stored["noise"],
        robust=stored["robust"],
        likelihood=stored["likelihood"],
        view=stored["view"],
        additive=stored["additive"],
        nugget=stored["nugget"],
        screened=tuple(stored["screened"]),
        related=stored["related"],
    )
