"""All that differs between the report of a regression and that of a classification."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pandas as pd

from gpstudio.report.blocks import Table
from gpstudio.report.prose import classification as classification_prose
from gpstudio.report.prose import regression as regression_prose
from gpstudio.report.prose import statements
from gpstudio.report.prose.draft import BlockWriter, Draft
from gpstudio.report.tables import classification, regression
from gpstudio.report.translation import Translator
from gpstudio.study.result import Dataset, Tested


@dataclass(frozen=True)
class TaskReport:
    name: str
    uncertainty_topic: str  # worded by "headline.topic.<topic>"
    uncertainty: Callable[[Tested, Translator], str]
    uncertainty_record: Callable[[Any], dict[str, Any]]  # of the diagnostics, for results.json
    tables: Callable[[Tested, Translator], list[Table]]
    prediction_columns: Callable[[Any, Dataset, Translator], pd.DataFrame]
    describe_model: Callable[[Draft], None]
    describe_metrics: Callable[[BlockWriter, Tested], None]
    report_performance: Callable[[BlockWriter, Tested, str], None]  # after an opening sentence

    @property
    def charts(self) -> Any:
        """The module of this task's charts. Only those who draw wait for matplotlib to load."""
        return import_module(f"gpstudio.report.charts.{self.name}")


_TASKS = {
    "regression": TaskReport(
        "regression",
        "intervals",
        statements.intervals,
        regression.uncertainty_record,
        regression.regression_tables,
        regression.prediction_columns,
        regression_prose.describe_model,
        regression_prose.describe_metrics,
        regression_prose.report_performance,
    ),
    "classification": TaskReport(
        "classification",
        "probabilities",
        statements.probabilities,
        classification.uncertainty_record,
        classification.classification_tables,
        classification.prediction_columns,
        classification_prose.describe_model,
        classification_prose.describe_metrics,
        classification_prose.report_performance,
    ),
}


def task_report(result: Tested) -> TaskReport:
    return _TASKS[result.data.task]
