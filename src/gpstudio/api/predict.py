"""Predicting the rows of a file with a saved model."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.api.files import check_destination, unused_path
from gpstudio.atomic_write import atomic_file
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, Message, message, text
from gpstudio.model_file import load_model
from gpstudio.options import PredictOptions
from gpstudio.preprocessing import Column
from gpstudio.progress import Progress, Reporter
from gpstudio.report.records import MODEL_FILE
from gpstudio.report.workbook import write_frames
from gpstudio.tables import Table, read_table, write_csv

BLOCK_ROWS = 10_000
MOST_WORKBOOK_ROWS = 100_000  # above this, predictions go to CSV unless --out says otherwise
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def predict_file(
    model: str | os.PathLike[str],
    file: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Path:
    """Write the rows of `file` with their predictions beside them, and return the new file's path.

    `model` is a saved model, or the result folder that holds one. The options are the flags of
    `gpstudio predict`: `out`, `level`, `lang` and the reader's overrides.
    """
    settings, report = PredictOptions.parse(options), Reporter(progress)
    model_path = Path(model) / MODEL_FILE if Path(model).is_dir() else Path(model)
    if settings.out is not None:
        _check_destination(settings.out, inputs=(model_path, Path(file)))
    with report.step("read"):
        estimator = load_model(model_path)
        table = _read_for(estimator, Path(file), settings)
    report.remark(*table.notes)
    language = settings.lang or _remembered(estimator).get("lang", "zh")
    out = settings.out or _new_name(Path(file), len(table.frame), language)
    _write(out, _blocks(estimator, table.frame, settings.level, language, report), language)
    return out


def _remembered(model: Any) -> dict[str, Any]:
    """What a study noted on its model. One fitted in Python has no notes."""
    return getattr(model, "annotations_", {})


def _inputs(model: Any) -> list[Column]:
    return [model.preprocessor_.columns[position] for position in model.preprocessor_.used]


def _check_destination(out: Path, inputs: tuple[Path, ...]) -> None:
    if out.suffix.lower() not in (".xlsx", ".csv") or out.is_dir():
        raise GPStudioError("study.predict.suffix", path=out)
    check_destination(out, inputs)


def _new_name(file: Path, rows: int, language: Language) -> Path:
    """Beside the input, under a name that no file has."""
    suffix = ".xlsx" if file.suffix.lower() in _WORKBOOKS and rows <= MOST_WORKBOOK_ROWS else ".csv"
    return unused_path(file.parent, text(language, "study.predict.file", stem=file.stem), [suffix])


def _read_for(model: Any, file: Path, options: PredictOptions) -> Table:
    """Read the columns that the model needs with the types and codes that it was trained on."""
    if not hasattr(model, "feature_names_in_") or not hasattr(model, "preprocessor_"):
        raise GPStudioError("study.predict.no-names")
    codes = dict.fromkeys([*_remembered(model).get("missing", ()), *options.missing])
    if len(codes) > 1:
        codes.pop("none", None)
    columns = _inputs(model)
    return read_table(
        file,
        **options.changed(missing=list(codes)).for_reader(),
        kinds={column.name: column.kind for column in columns},
        labels={column.name: column.categories for column in columns if column.kind == "category"},
    )


def _blocks(
    model: Any, frame: pd.DataFrame, level: float, language: Language, report: Reporter
) -> Iterator[pd.DataFrame]:
    found = model.preprocessor_.extrapolation(frame)
    outside = found.flags
    at_fault = [text(language, "study.predict.names", names=n) if n else None for n in found.inputs]
    blanks = frame[[column.name for column in _inputs(model)]].isna().sum(axis=1).to_numpy()
    answers = np.array([text(language, f"study.predict.{word}") for word in ("no", "yes")])
    for start in range(0, len(frame), BLOCK_ROWS):
        report.count("predict", start, len(frame))
        rows = slice(start, start + BLOCK_ROWS)
        columns = _predicted(model, frame.iloc[rows], level)
        columns.append((message("study.predict.extrapolated"), answers.take(outside[rows])))
        if outside.any():
            columns.append((message("study.predict.at-fault"), at_fault[rows]))
        if blanks.any():
            columns.append((message("study.predict.blanks"), blanks[rows]))
        yield _beside(frame.iloc[rows], columns, language)
    report.count("predict", len(frame), len(frame))
    marks = {"beyond": found.out_of_range, "combination": found.new_combination, "gaps": blanks}
    for key, marked in marks.items():
        if number := np.count_nonzero(marked):
            report.remark(message(f"study.predict.{key}", count=number, rows=len(frame)))


def _predicted(model: Any, X: pd.DataFrame, level: float) -> list[tuple[Message, Any]]:
    target = _remembered(model).get("target")
    name = message("study.predict.of" if target else "study.predict.value", target=target)
    if hasattr(model, "classes_"):
        probabilities = model.predict_proba(X)
        each = zip(model.classes_, probabilities.T, strict=True)
        return [
            (name, model.classes_[probabilities.argmax(axis=1)]),
            *((message("study.predict.probability", label=label), p) for label, p in each),
        ]
    distribution = model.predict_distribution(X)
    if isinstance(distribution, list):
        raise GPStudioError("study.predict.several-targets")
    percent = f"{100 * level:g}"
    return [
        (name, distribution.mean),
        (message("study.predict.std"), distribution.std),
        (message("study.predict.lower", percent=percent), distribution.quantile((1 - level) / 2)),
        (message("study.predict.upper", percent=percent), distribution.quantile((1 + level) / 2)),
    ]


def _beside(
    block: pd.DataFrame, columns: list[tuple[Message, Any]], language: Language
) -> pd.DataFrame:
    """Add columns without replacing any, as the file may already hold earlier predictions."""
    added: dict[str, Any] = {}
    for title, values in columns:
        wanted = title.render(language)
        names = (wanted if n == 1 else f"{wanted} ({n})" for n in count(1))
        added[next(name for name in names if name not in block.columns)] = values
    return pd.concat([block, pd.DataFrame(added, index=block.index)], axis=1)


def _write(out: Path, blocks: Iterator[pd.DataFrame], language: Language) -> None:
    with atomic_file(out) as draft:
        if out.suffix.lower() == ".csv":
            write_csv(blocks, draft)
        else:
            write_frames(draft, {text(language, "study.predict.sheet"): pd.concat(blocks)})
