"""`evaluate_model`, and the result that it returns."""

import json
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gpstudio.api.files import Data
from gpstudio.api.measured import level_schema
from gpstudio.api.predict import read_for
from gpstudio.api.study import source_of
from gpstudio.api.styling import resolve, style_of, take_names
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language
from gpstudio.model_file import load_model
from gpstudio.options import EvaluateOptions, StudyOptions
from gpstudio.progress import Progress, Reporter
from gpstudio.report.evaluation import write_evaluation_folder
from gpstudio.report.records import MODEL_FILE
from gpstudio.report.style import Style
from gpstudio.study.external import validate_externally
from gpstudio.study.result import ExternalValidation, Model
from gpstudio.tables import Table, find_column


@dataclass(frozen=True, repr=False)
class Validation(ExternalValidation):
    """How a model did on outside data: `.metrics`, and the rest of `ExternalValidation`."""

    out: Path
    language: Language
    style: Style

    def save(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        lang: Language | None = None,
        progress: Progress | None = None,
    ) -> Path:
        """Write a new folder inside `folder`, or the `out` option, and return its path."""
        out, count = Path(folder or self.out), partial(Reporter(progress).count, "write")
        return write_evaluation_folder(self, out, lang or self.language, self.style, count)


def evaluate_model(
    model: str | os.PathLike[str] | Model,
    data: Data,
    *,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Validation:
    """Score a fitted model on labelled rows that it has not seen. Nothing is fitted or written.

    Parameters
    ----------
    model
        A result folder, a saved model, or an estimator that was fitted on a DataFrame.
    data
        A spreadsheet or text file, or a DataFrame, with the model's inputs and its target.
    config
        A TOML file of options, which keywords override.
    progress
        Called with (message, done, total), as by `run_study`.
    **options
        The flags of `gpstudio evaluate`, with underscores: `target="y"`, `clinical=True`.

    Returns
    -------
    Validation
        Its `.save()` writes the figures, the workbook and the reports.
    """
    names, report = take_names(options), Reporter(progress)
    asked = EvaluateOptions.parse(options, config)
    look, study = resolve(asked), dict[str, Any]()
    with report.step("read"):
        if isinstance(model, str | os.PathLike):
            path = Path(model) / MODEL_FILE if Path(model).is_dir() else Path(model)
            model = load_model(path)
            study = _results_beside(path, model)
        noted = getattr(model, "annotations_", {})
        table, target = _table_and_target(model, data, asked, asked.target or noted.get("target"))
    report.remark(*table.notes)
    positive = asked.positive_class or noted.get("positive_class") or study.get("positive_class")
    shared = {name: getattr(asked, name) for name in ("group", "clinical", "threshold")}
    settings = StudyOptions.parse({"target": target, "positive_class": positive, **shared})
    # The study's scores and threshold are those of its own positive class.
    comparable = study if positive == study.get("positive_class") else {}
    with report.step("assess"):
        found = validate_externally(
            model,
            table,
            source_of(data, table),
            settings,
            comparable.get("metrics", {}).get("test", {}),
            (comparable.get("clinical") or {}).get("threshold"),
        )
    language = look.lang or study.get("options", noted).get("lang", "zh")
    style = style_of(look, names, [found])
    return Validation(
        **vars(found), out=look.out or Path("results"), language=language, style=style
    )


def read_labelled(
    model: Model, data: Data, options: EvaluateOptions, target: str, strict: bool = True
) -> Table:
    optional = level_schema(model)
    return read_for(model, data, options, strict=strict, labelled=target, optional=optional)


def _table_and_target(
    model: Model, data: Data, options: EvaluateOptions, target: str | None
) -> tuple[Table, str]:
    if target is None:
        raise GPStudioError("evaluate.which-target")
    table = read_labelled(model, data, options, target)
    return table, find_column(table.frame.columns, target)


def _results_beside(path: Path, model: Model) -> dict[str, Any]:
    """The results of the study that tested this model, if the model still lies in its folder."""
    try:
        study: dict[str, Any] = json.loads(path.with_name("results.json").read_bytes())
        tested = study["model"]["kernel"] == model.summary_.kernel and path.name == MODEL_FILE
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return study if tested else {}
