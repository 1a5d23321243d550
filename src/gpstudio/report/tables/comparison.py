"""Tables of the GP beside the models that it was compared with."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpstudio.report import formatting
from gpstudio.report.blocks import Table
from gpstudio.report.tables.scores import averaging, metric_keys, score_columns
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import GP, Comparison, RepeatedSplits, StudyResult

_SCORE_BESIDE = {"rmse": "r2", "log_loss": "accuracy"}  # each loss, in the table of baselines
_SUMMARISED = ("r2", "rmse", "mae", "accuracy", "f1", "auc", "log_loss")  # over repeated splits


def comparison_tables(result: StudyResult, say: Translator) -> Iterator[Table]:
    if (comparison := result.comparison) is not None:
        yield _baselines(result, comparison, say)
        if comparison.detailed:
            yield _every_metric(result, comparison, say)
    if result.repeats is not None:
        yield _repeats(result.repeats, say)
        yield _each_split(result.repeats, say)


def _baselines(result: StudyResult, comparison: Comparison, say: Translator) -> Table:
    others = comparison.baselines
    names = [say.model(GP), *(say.model(each.name) for each in others)]
    loss, gain = comparison.metric, _SCORE_BESIDE[comparison.metric]
    held_out = [result.cv.mean, *(each.cv for each in others)]
    tested = [result.test.metrics, *(each.test for each in others)]
    scores = {
        say.of_metric(f"report.header.{part}_metric", key): [s.get(key, np.nan) for s in lines]
        for part, lines, key in (
            ("cv", held_out, loss),
            ("test", tested, loss),
            ("test", tested, gain),
        )
    }
    gaps = say.frame(
        difference=[np.nan, *(each.difference.value for each in others)],
        lower=[np.nan, *(each.difference.low for each in others)],
        upper=[np.nan, *(each.difference.high for each in others)],
        verdict=[None, *(say(f"report.verdict.{each.verdict}") for each in others)],
    )
    frame = beside(say.frame(model=names), pd.DataFrame(scores), gaps)
    note = say("report.note.baselines", metric=say.within(say.metric(comparison.metric)))
    return say.table("baselines", frame, note, say("report.note.paired-rows", rows=comparison.rows))


def _every_metric(result: StudyResult, comparison: Comparison, say: Translator) -> Table:
    models = {GP: (result.train.metrics, result.test.metrics)}
    models |= {each.name: (each.train, each.test) for each in comparison.baselines}
    keys = metric_keys(each.test for each in comparison.baselines)  # those that every model has
    lines = [scores for both in models.values() for scores in both]
    front = say.frame(
        model=[name for model in models for name in (say.model(model), "")],
        split=[say.header("train"), say.header("test")] * len(models),
    )
    scores = score_columns([{key: line.get(key, np.nan) for key in keys} for line in lines], say)
    notes = averaging(result, say), say("report.note.in-sample")
    return say.table("models", beside(front, scores), *notes)


def _repeats(repeats: RepeatedSplits, say: Translator) -> Table:
    splits = {name: pd.DataFrame(list(each)) for name, each in repeats.metrics.items()}
    columns = {}
    for key in (key for key in _SUMMARISED if key in splits[GP]):
        values = [frame.get(key, pd.Series([np.nan])) for frame in splits.values()]
        size = formatting.typical_size([each.mean() for each in values])
        columns[say.metric_label(key)] = [
            " ± ".join(formatting.number(part, size) for part in (each.mean(), each.std()))
            for each in values
        ]
    frame = beside(say.frame(model=[*map(say.model, splits)]), pd.DataFrame(columns))
    return say.table("repeats", frame, say("report.note.repeats", count=len(repeats.seeds)))


def _each_split(repeats: RepeatedSplits, say: Translator) -> Table:
    names = [say.model(name) for name in repeats.metrics for _ in repeats.seeds]
    front = say.frame(model=names, seed=repeats.seeds * len(repeats.metrics))
    lines = [line for each in repeats.metrics.values() for line in each]
    return say.table("splits", beside(front, score_columns(lines, say)))
