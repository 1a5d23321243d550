"""results.json and model_metadata.json: the same keys in any language."""

import hashlib
import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from gpstudio import __version__
from gpstudio.gp.summary import ModelSummary, Relevance
from gpstudio.report.tables.related import modelled
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator
from gpstudio.study.result import (
    Baseline,
    Clinical,
    DetailedExplanations,
    Explanations,
    StudyResult,
    Tested,
)

MODEL_FILE = "gaussian_process_model.pkl"
FINAL_MODEL_FILE = "gaussian_process_model_all_rows.pkl"

Record = dict[str, Any]


def write_json(path: Path, record: Record) -> None:
    text = json.dumps(_plain(record), ensure_ascii=False, indent=2, allow_nan=False, default=str)
    path.write_text(f"{text}\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    """Python's own types, with null where JSON has no such number."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def results(result: StudyResult, say: Translator) -> Record:
    data, split, cv = result.data, result.split, result.cv
    comparison, found = result.comparison, result.explanations
    return {
        **subject(result),
        "rows": {
            "used": len(data.frame),
            "train": len(split.train),
            "test": len(split.test),
            "without_target": data.rows_without_target,
        },
        "metrics": result.metrics,
        "test_intervals": {key: [at.low, at.high] for key, at in result.test.intervals.items()},
        "split": {"scheme": split.scheme, "stratified": split.stratified},
        "cross_validation": {
            "scheme": cv.scheme,
            "repeats": cv.repeats,
            "rows": asdict(cv.sampling),
            "std": cv.std,
            "folds": [fold.evaluation.metrics for fold in cv.folds],
        },
        "learning_curve": {
            key: value
            for key, value in asdict(result.learning_curve).items()
            if key != "description"
        },
        "uncertainty": task_report(result).uncertainty_record(result.diagnostics),
        "model": _model(result.summary),
        "fidelity": _fidelity(result),
        "related": _related(result),
        "baselines": None if comparison is None else [*map(_baseline, comparison.baselines)],
        "repeats": None if result.repeats is None else asdict(result.repeats),
        "clinical": clinical(result.clinical),
        "importance": None if found is None else _importance(found),
        "interactions": _interactions(result.details),
        "findings": [
            {
                "code": finding.code,
                "severity": finding.severity,
                "message": say.sentences(finding.message),
                "remedy": say.sentences(finding.remedy),
                "evidence": finding.evidence,
            }
            for finding in result.findings
        ],
        "options": result.options.as_arguments(),
    }


def model_metadata(result: StudyResult, inputs: list[Path], say: Translator) -> Record:
    """`inputs` are the copies of the input and, if there is one, of the test file."""
    files = {MODEL_FILE: {"rows": len(result.split.train), "note": say("report.model.tested")}}
    if result.final_model is not None:
        files[FINAL_MODEL_FILE] = {"rows": len(result.data.frame), "note": say("report.model.all")}
    packages = ("numpy", "scipy", "scikit-learn", "pandas")
    return {
        **subject(result),
        "columns": [_column(column) for column in result.model.preprocessor_.columns],
        "fidelity": _fidelity(result),
        "related": _related(result),
        **_model(result.summary),
        "files": files,
        "contains_training_rows": True,
        "privacy": say("report.model.privacy"),
        "versions": {
            "gpstudio": __version__,
            "python": platform.python_version(),
            **{package: version(package) for package in packages},
        },
        "input": fingerprint(inputs[0]),
        "test_input": fingerprint(inputs[1]) if inputs[1:] else None,
    }


def subject(result: Tested) -> Record:
    data = result.data
    return {
        "task": data.task,
        "target": data.target,
        "features": data.features,
        "classes": data.classes or None,
        "positive_class": None if data.positive is None else data.classes[data.positive],
    }


def _model(summary: ModelSummary) -> Record:
    relevance = summary.relevance
    return {
        "kernel": summary.kernel,
        "method": summary.method,
        "inference": summary.inference,
        "structure": asdict(summary.structure),
        "members": [
            {"weight": each.weight, "kernel": each.kernel, "structure": asdict(each.structure)}
            for each in summary.members
        ],
        "priors": summary.priors,
        "calibrated": summary.calibrated,
        "log_marginal_likelihood": summary.log_marginal_likelihood,
        "jitter": summary.jitter,
        "hyperparameters": [asdict(each) for each in summary.hyperparameters],
        "relevance": asdict(relevance) if isinstance(relevance, Relevance) else None,
    }


def _fidelity(result: StudyResult) -> Record | None:
    options = result.options
    if options.fidelity is None:
        return None
    return {"column": options.fidelity, "level": options.fidelity_level}


def _related(result: StudyResult) -> Record | None:
    if (joint := result.summary.joint) is None or result.borrowing is None:
        return None
    quantities = [
        {
            **asdict(overlap.quantity),
            **asdict(fitted),
            "shared_rows": overlap.rows,
            "observed_correlation": overlap.correlation,
        }
        for overlap, fitted in modelled(result)
    ]
    found = asdict(joint) | asdict(result.borrowing)
    del found["related"], found["overlaps"]
    return found | {"quantities": quantities}


def _baseline(baseline: Baseline) -> Record:
    return {key: value for key, value in asdict(baseline).items() if key != "points"}


def clinical(found: Clinical | None) -> Record | None:
    if found is None:
        return None
    tests = {each.column: {"test": each.test, "p_value": each.p_value} for each in found.inputs}
    return {"inputs": tests, **(asdict(found.decisions) if found.decisions else {})}


def _interactions(details: DetailedExplanations | None) -> list[Record] | None:
    if details is None or (found := details.interactions) is None:
        return None
    lines = zip(found.pairs, found.strength, found.share, strict=True)
    return [dict(zip(("inputs", "strength", "h_squared"), line, strict=True)) for line in lines]


def _importance(found: Explanations) -> Record:
    measures = {
        "permutation": (found.permutation.columns, found.permutation.mean),
        "mean_absolute_shap": (found.shap.columns, found.shap.importance),
    }
    if found.sobol is not None:
        measures["sobol_first"] = (found.sobol.columns, found.sobol.first)
        measures["sobol_total"] = (found.sobol.columns, found.sobol.total)
    return {key: dict(zip(*measure, strict=True)) for key, measure in measures.items()}


def _column(column: Any) -> Record:
    record: Record = {"name": column.name, "type": column.kind}
    if column.kind == "category":
        return {**record, "categories": column.categories}
    ends = [column.low, column.high]
    if column.kind == "date" and np.isfinite(ends).all():
        ends = [str(np.datetime64(round(days * 86_400), "s")) for days in ends]
    return {**record, "range": ends}


def fingerprint(path: Path) -> Record:
    return {"name": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
