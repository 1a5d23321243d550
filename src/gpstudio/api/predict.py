"""Predicting the rows of a file with a saved model."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.api.files import Data, check_destination, read_data, unused_path
from gpstudio.api.measured import measured_schema, measured_values, quantities
from gpstudio.atomic_write import atomic_file
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, Message, message, text
from gpstudio.model_file import load_model
from gpstudio.options import PredictOptions, ReadOptions
from gpstudio.preprocessing import Column
from gpstudio.progress import Progress, Reporter
from gpstudio.report.records import MODEL_FILE
from gpstudio.report.workbook import write_frames
from gpstudio.tables import ColumnType, Schema, Table, write_csv
from gpstudio.tables.verbatim import with_numbers

BLOCK_ROWS = 10_000
MOST_WORKBOOK_ROWS = 100_000  # above this, predictions go to CSV unless --out says otherwise
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


@dataclass(frozen=True)
class AddedColumn:
    title: Message
    values: NDArray[Any]  # indices into `words`, if there are any
    words: tuple[Message | None, ...] = ()
    percent: bool = False  # fractions of 1, to be shown as percentages

    def cells(self, language: Language) -> NDArray[Any]:
        words = np.array([word and word.render(language) for word in self.words], dtype=object)
        return words[self.values] if self.words else self.values


@dataclass(frozen=True)
class Predicted:
    """A file's rows and what the model says of them, in no language yet."""

    table: Table
    amounts: tuple[str, ...]  # the inputs that are numbers
    columns: tuple[AddedColumn, ...]

    def added(self, language: Language) -> pd.DataFrame:
        """The new columns. None takes a name in use, as the file may hold earlier predictions."""
        added = {}
        for column in self.columns:
            wanted = column.title.render(language)
            names = (wanted if n == 1 else f"{wanted} ({n})" for n in count(1))
            added[next(n for n in names if n not in self.table.frame)] = column.cells(language)
        return pd.DataFrame(added, copy=False)

    def save(self, out: Path, language: Language) -> None:
        """Write the file's own cells as they were, and the new columns after them."""
        written, added = self.table.written, self.added(language)
        assert written is not None
        with atomic_file(out) as draft:
            if out.suffix.lower() == ".csv":
                write_csv(pd.concat([written, added], axis=1), draft)
                return
            frame = pd.concat([with_numbers(written, self.amounts), added], axis=1)
            shares = (name for name, c in zip(added, self.columns, strict=True) if c.percent)
            sheets = {text(language, "study.predict.sheet"): frame}
            write_frames(draft, sheets, percent=(*self.table.written_percent, *shares))


def predict_file(
    model: str | os.PathLike[str],
    file: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Path:
    """Write the rows of a file with their predictions beside them.

    Parameters
    ----------
    model : str or path-like
        A saved model, or the result folder that holds one.
    file : str or path-like
        The new rows. Columns are matched by name, and all are carried along as written.
        Related values that a row already has are used, if they help this model.
    progress : callable, optional
        Called with (message, done, total) as the work goes on.
    **options
        The flags of ``gpstudio predict``: `out`, `level`, `lang` and those of `read_table`.

    Returns
    -------
    Path
        The new file.
    """
    settings, report = PredictOptions.parse(options), Reporter(progress)
    model_path = Path(model) / MODEL_FILE if Path(model).is_dir() else Path(model)
    if settings.out is not None:
        _check_destination(settings.out, inputs=(model_path, Path(file)))
    estimator = load_model(model_path)
    predicted = predict_rows(estimator, file, settings, report)
    language = settings.lang or _annotations(estimator).get("lang", "zh")
    out = settings.out or new_name(Path(file), len(predicted.table.frame), language)
    predicted.save(out, language)
    return out


def predict_rows(model: Any, data: Data, options: PredictOptions, report: Reporter) -> Predicted:
    """`predict_file` for a loaded model, with nothing written."""
    with report.step("read"):
        table = read_new_rows(model, data, options, verbatim=True)
    report.remark(*table.notes)
    frame, blocks = table.frame, []
    measured = measured_values(model, table, report)
    for start in range(0, len(frame), BLOCK_ROWS):
        report.count("predict", start, len(frame))
        block = slice(start, start + BLOCK_ROWS)
        given = None if measured.empty else measured.iloc[block]
        blocks.append(_predictions(model, frame.iloc[block], given, options.level))
    report.count("predict", len(frame), len(frame))
    annotations = _annotations(model)
    percent = annotations.get("units", {}).get(annotations.get("target")) == "%"
    columns = [
        AddedColumn(each[0][0], np.concatenate([values for _, values in each]), percent=percent)
        for each in zip(*blocks, strict=True)
    ]
    amounts = tuple(column.name for column in _inputs(model) if column.kind == "number")
    columns += _about_related(model, measured, report)
    return Predicted(table, amounts, (*columns, *_cautions(model, frame, report)))


def read_new_rows(model: Any, data: Data, options: ReadOptions, **hints: Any) -> Table:
    """The model's inputs, and those of its related columns that the file has."""
    return read_for(model, data, options, optional=measured_schema(model), **hints)


def read_for(
    model: Any,
    data: Data,
    options: ReadOptions,
    *,
    strict: bool = True,
    labelled: str = "",
    optional: Schema | None = None,
    **hints: Any,
) -> Table:
    """Read the model's inputs with the types, labels, units and codes that it was trained on.

    `labelled` names a column of true values, which is then read as the target was. The
    `optional` columns are read too, where the file has them.
    """
    if not hasattr(model, "feature_names_in_") or not hasattr(model, "preprocessor_"):
        raise GPStudioError("study.predict.no-names")
    annotations = _annotations(model)
    codes = dict.fromkeys([*annotations.get("missing", ()), *options.missing])
    if len(codes) > 1:
        codes.pop("none", None)
    like = {
        column.name: ColumnType(
            column.kind,
            labels=column.categories,
            unit=annotations["units"].get(column.name, "") if "units" in annotations else None,
            largest=max(abs(column.low), abs(column.high)),
            fill_down=annotations.get("fill_down", {}).get(column.name),
        )
        for column in _inputs(model)
    }
    if labelled:
        classes = getattr(model, "classes_", np.zeros(0))
        kind: Any = "number" if classes.dtype.kind in "iuf" else "category"
        unit = annotations.get("units", {}).get(annotations.get("target"), "")
        labels = tuple(classes.tolist()) if kind == "category" else ()
        like[labelled] = ColumnType(
            kind, labels=labels, unit=unit if "units" in annotations else None
        )
    else:
        hints |= {"unmeasured": annotations.get("target")}
    like = {**(optional or {}), **like}
    hints |= {"missing": list(codes), "like": like}
    table = read_data(data, options, **hints)
    table.require(like if strict else ())
    return table


def new_name(file: Path, rows: int, language: Language) -> Path:
    """Beside the input, under a name that no file has."""
    suffix = ".xlsx" if file.suffix.lower() in _WORKBOOKS and rows <= MOST_WORKBOOK_ROWS else ".csv"
    return unused_path(file.parent, text(language, "study.predict.file", stem=file.stem), [suffix])


def _annotations(model: Any) -> dict[str, Any]:
    """What a study noted on its model. One fitted in Python has no notes."""
    return getattr(model, "annotations_", {})


def _inputs(model: Any) -> list[Column]:
    return [model.preprocessor_.columns[position] for position in model.preprocessor_.used]


def _check_destination(out: Path, inputs: tuple[Path, ...]) -> None:
    if out.suffix.lower() not in (".xlsx", ".csv") or out.is_dir():
        raise GPStudioError("study.predict.suffix", path=out)
    check_destination(out, inputs)


def _predictions(
    model: Any, X: pd.DataFrame, measured: pd.DataFrame | None, level: float
) -> list[tuple[Message, Any]]:
    target = _annotations(model).get("target")
    name = message("study.predict.of" if target else "study.predict.value", target=target)
    if hasattr(model, "classes_"):
        probabilities = model.predict_proba(X)
        each = zip(model.classes_, probabilities.T, strict=True)
        return [
            (name, model.classes_[probabilities.argmax(axis=1)]),
            *((message("study.predict.probability", label=label), p) for label, p in each),
        ]
    distribution = model.predict_distribution(X, measured=measured)
    if isinstance(distribution, list):
        raise GPStudioError("study.predict.several-targets")
    percent = f"{100 * level:g}"
    return [
        (name, distribution.mean),
        (message("study.predict.std"), distribution.std),
        (message("study.predict.lower", percent=percent), distribution.quantile((1 - level) / 2)),
        (message("study.predict.upper", percent=percent), distribution.quantile((1 + level) / 2)),
    ]


def _about_related(model: Any, measured: pd.DataFrame, report: Reporter) -> list[AddedColumn]:
    """Say which level is predicted, and for each row which measured values were used."""
    if fidelity := _annotations(model).get("fidelity"):
        report.remark(message("related.predict.level", **fidelity))
    titles = {each.name: each.title for each in quantities(model)}
    if measured.empty:
        if titles:  # nothing is said of a model that has no use for them
            report.remark(message("related.predict.none", names=[*titles.values()]))
        return []
    patterns, codes = np.unique(measured.notna().to_numpy(), axis=0, return_inverse=True)
    used = [[titles[name] for name in measured.columns[pattern]] for pattern in patterns]
    counts = {"count": int(measured.notna().any(axis=1).sum()), "rows": len(measured)}
    report.remark(message("related.predict.used", names=[*map(titles.get, measured)], **counts))
    words = tuple(message("study.predict.names", names=names) if names else None for names in used)
    return [AddedColumn(message("related.predict.column"), codes.ravel(), words)]


def _cautions(model: Any, frame: pd.DataFrame, report: Reporter) -> list[AddedColumn]:
    """The columns, and the remarks, on rows that extrapolate or have blank inputs."""
    found = model.preprocessor_.extrapolation(frame)
    answers = (message("study.predict.no"), message("study.predict.yes"))
    columns = [AddedColumn(message("study.predict.extrapolated"), found.flags.astype(int), answers)]
    if found.flags.any():
        codes, distinct = pd.factorize(pd.Series(found.inputs))
        words = tuple(message("study.predict.names", names=n) if n else None for n in distinct)
        columns.append(AddedColumn(message("study.predict.at-fault"), codes, words))
    blanks = frame[[column.name for column in _inputs(model)]].isna().sum(axis=1).to_numpy()
    if blanks.any():
        columns.append(AddedColumn(message("study.predict.blanks"), blanks))
    marks = {"beyond": found.out_of_range, "combination": found.new_combination, "gaps": blanks}
    for key, marked in marks.items():
        if number := np.count_nonzero(marked):
            report.remark(message(f"study.predict.{key}", count=number, rows=len(frame)))
    return columns
