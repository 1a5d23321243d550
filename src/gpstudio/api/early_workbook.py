"""The workbook of a result folder of version 0.1.0. Its layout and budgets are those of then."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from gpstudio.locales import Language
from gpstudio.study.diagnostics import COVERAGE_LEVELS
from gpstudio.study.explanations import method_notes
from gpstudio.study.grids import as_array, grid_of
from gpstudio.study.result import (
    ClassPredictions,
    Dataset,
    Effect,
    Explanations,
    Integers,
    Permutation,
    Predictions,
    RegressionPredictions,
    Sampling,
    Shap,
    Sobol,
    Split,
    Surface,
)
from gpstudio.study.task import Task
from gpstudio.study.validation import FoldFit
from gpstudio.tables.table import kind_of

_SHEETS = {
    "predictions": ("预测", "Predictions"),
    "validation": ("验证集", "Validation set"),
    "folds": ("CV汇总", "CV summary"),
    "coverage": ("区间覆盖率", "Interval coverage"),
    "importance": ("变量贡献", "Importance"),
    "effects": ("效应曲线", "Effect curves"),
    "shap": ("SHAP值", "SHAP values"),
}
_YES = ("是", "yes")


@dataclass(frozen=True)
class EarlyWorkbook:
    folder: Path
    language: Language
    data: Dataset
    from_test_file: int  # that many rows at the end of `data` are numbered within their own file

    @cached_property
    def _book(self) -> CalamineWorkbook:
        """The folder may have been renamed, and may hold other workbooks by now."""
        path = sorted(self.folder.glob("[!~]*GaussianProcess*.xlsx")) or sorted(
            self.folder.glob("[!~]*.xlsx")
        )
        with path[0].open("rb") as file:
            return CalamineWorkbook.from_filelike(file)

    def sheet(self, key: str) -> pd.DataFrame:
        """The rows below the caption and the header, down to the blank row above the notes."""
        name = _SHEETS[key][self.language == "en"]
        if (whole := self.folder / f"{name}.csv").is_file():  # too long for its sheet
            return pd.read_csv(whole, header=None, skiprows=1)
        rows = self._book.get_sheet_by_name(name, load_merged_cells=False).to_python()[2:]
        frame = pd.DataFrame(takewhile(lambda row: any(cell != "" for cell in row), rows))
        return frame.loc[:, (frame != "").any()].T.reset_index(drop=True).T

    def places(self, source_rows: pd.Series, tested: bool) -> Integers:
        """The positions in `data` of these rows of the file."""
        own = len(self.data.frame) - self.from_test_file
        among = (
            np.arange(own, len(self.data.frame))
            if tested and self.from_test_file
            else np.arange(own)
        )
        position = dict(zip(self.data.source_rows[among].tolist(), among, strict=True))
        return np.array([position[int(row)] for row in source_rows], dtype=np.intp)

    def test_and_training(self, tested: int) -> tuple[Predictions, Predictions]:
        lines = self.sheet("predictions")
        return self._predictions(lines[:tested], True), self._predictions(lines[tested:], False)

    def folds(self) -> list[FoldFit]:
        held_out = [
            self._predictions(lines, False) for _, lines in self.sheet("validation").groupby(1)
        ]
        summary = self.sheet("folds")
        if len(summary) == 1:  # leave-one-out, whose folds are not listed
            return [FoldFit((), each, 0) for each in held_out]
        # After the fold's number, and that of its repeat if any, come its two counts of rows.
        counts = summary.loc[:, summary.iloc[-1] == ""].iloc[:-2, -2]
        return [FoldFit((), each, int(count)) for each, count in zip(held_out, counts, strict=True)]

    def _predictions(self, lines: pd.DataFrame, tested: bool) -> Predictions:
        rows, outside = self.places(lines[0], tested), lines.iloc[:, -1].isin(_YES).to_numpy()
        y = self.data.y[rows]
        if self.data.classes:
            probabilities = lines.iloc[:, 5:-1].to_numpy(float)
            return ClassPredictions(rows, y, probabilities.argmax(axis=1), probabilities, outside)
        truth, mean, residual, std, lower, upper = lines.iloc[:, 2:8].to_numpy(float).T
        if not np.allclose(truth, y, rtol=1e-12, atol=0):
            raise ValueError("the target no longer reads as it did")
        standardised = np.divide(residual, std, out=np.zeros(len(y)), where=std > 0)
        unknown = np.full(len(y), np.nan)  # the scores of single rows were not kept
        covered = np.tile(((lower <= y) & (y <= upper))[:, None], len(COVERAGE_LEVELS)).astype(
            float
        )
        return RegressionPredictions(
            rows,
            y,
            mean,
            residual,
            std,
            lower,
            upper,
            unknown,
            unknown,
            covered,
            outside,
            None,
            standardised,
        )


def early_explanations(
    book: EarlyWorkbook, record: dict[str, Any], split: Split, task: Task
) -> Explanations:
    measures, classes, width = record["importance"], book.data.classes, len(book.data.features)
    functions = len(classes) if len(classes) > 2 else 1
    budget = min(max(25_000_000 // (len(split.train) * functions), 5000), 50_000)

    def afforded(cost: int, fewest: int, most: int) -> int:
        return int(min(max(budget // cost, fewest), most))

    used = min(afforded(3 * width, 100, 2000), len(split.test))
    permutation = Permutation(
        task.loss_metric,
        tuple(measures["permutation"]),
        np.array([*measures["permutation"].values()]),
        book.sheet("importance")[2].to_numpy(float),
        afforded(used * width, 3, 10),
        Sampling(used, len(split.test)),
    )
    explained, lines = task.explained_class(split.train), book.sheet("shap")
    label = None if explained is None else classes[explained]
    shap = Shap(
        tuple(measures["mean_absolute_shap"]),
        book.places(lines[0], tested=True),
        (book.data.target if label is None else label,),
        lines.iloc[:, 3:].to_numpy(float)[..., None],
        lines[2].to_numpy(float)[:1],
        min(afforded(100 * width, 8, 32), len(split.train)),
        width <= 5,
    )
    sobol = None
    if "sobol_total" in measures:
        first, total = (np.array([*measures[f"sobol_{k}"].values()]) for k in ("first", "total"))
        samples = 1 << (afforded(len(total) + 3, 256, 4096).bit_length() - 1)
        sobol = Sobol(tuple(measures["sobol_total"]), first, total, samples)
    train = task.X.take(split.train)
    ranked = [name for name in permutation.columns if train[name].nunique() > 1][:12]
    averaged = min(afforded(100 * max(len(ranked), 1) + 400, 10, 30), len(train))
    return Explanations(
        permutation,
        _effects(book, train[ranked]) if ranked else (),
        _surface(book.folder / "figure_data" / "effect_surface.csv", train[ranked[:2]], label),
        shap,
        sobol,
        method_notes(permutation, averaged, shap, sobol),
    )


def _effects(book: EarlyWorkbook, train: pd.DataFrame) -> tuple[Effect, ...]:
    data, effects = book.data, []
    labels = data.classes if data.positive is None else (data.classes[data.positive],)
    labels = labels or (data.target,)
    for (name, values), (_, lines) in zip(
        train.items(), book.sheet("effects").groupby(0, sort=False), strict=True
    ):
        grid = grid_of(values, 25)
        mean, lower, upper = lines.iloc[:, -3:].to_numpy(float).reshape(len(labels), len(grid), 3).T
        effects.append(Effect(name, kind_of(grid), as_array(grid), labels, mean, lower, upper))
    return tuple(effects)


def _surface(path: Path, train: pd.DataFrame, label: str | None) -> Surface | None:
    if not path.is_file():
        return None
    (first, x), (second, y) = ((name, grid_of(values, 20)) for name, values in train.items())
    mean = pd.read_csv(path).iloc[:, -1].to_numpy().reshape(len(y), len(x))
    return Surface((first, second), (kind_of(x), kind_of(y)), as_array(x), as_array(y), mean, label)
