"""Tables of what was asked for and what was learned."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpstudio.gp.summary import Hyperparameter, ModelSummary, Structure
from gpstudio.locales import catalogue
from gpstudio.options import StudyOptions, choices, flag
from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import StudyResult


class _Line(NamedTuple):
    stage: str
    name: str
    value: object
    flag: str | None = None
    meaning: str | None = None


def describe(structure: Structure, say: Translator) -> str:
    """A model's form in a few words."""
    return say("report.value", value=[structure.title, *structure.traits])


def describe_whole(summary: ModelSummary, say: Translator) -> str:
    form = describe(summary.structure, say)
    if not summary.members:
        return form
    return say("report.word.average", count=len(summary.members), structure=say.lower(form))


def flat(result: StudyResult, say: Translator) -> Table:
    frame = pd.DataFrame([line[1:4] for line in _lines(result, say)], dtype=object)
    frame.columns = [say.header(key) for key in ("setting", "value", "flag")]
    return say.table("settings", frame, rounding="none")


def grouped(result: StudyResult, say: Translator) -> Table:
    frame = pd.DataFrame(list(_lines(result, say)), dtype=object)
    frame.columns = [say.header(key) for key in ("stage", "setting", "value", "flag", "meaning")]
    return say.table("stages", frame, rounding="none")


def hyperparameters(summary: ModelSummary, say: Translator) -> Iterator[Table]:
    """Those of the model as a whole, then a table with one row per input."""
    whole = [each for each in summary.hyperparameters if each.column is None]
    if whole:
        frame = say.frame(
            label=[each.label and say.name(each.label) for each in whole],
            hyperparameter=[say(f"model.hyperparameter.{each.name}") for each in whole],
            scaled_value=[each.value for each in whole],
            user_value=[each.in_user_units for each in whole],
        ).dropna(axis="columns", how="all")
        yield say.table(
            "hyperparameters", frame, say("report.note.hyperparameters"), rounding="cell"
        )
    inputs: dict[tuple[str | None, str], dict[str, object]] = {}
    for each in summary.hyperparameters:
        if each.column is not None:
            front = {
                say.header("label"): each.label and say.name(each.label),
                say.header("input"): say.label(each.column),
            }
            inputs.setdefault((each.label, each.column), dict(front)).update(_both_units(each, say))
    if inputs:
        frame = pd.DataFrame(inputs.values()).dropna(axis="columns", how="all")
        yield say.table("scales", frame, say("report.note.scales"), rounding="cell")


def _both_units(each: Hyperparameter, say: Translator) -> dict[str, float | None]:
    name = say(f"model.hyperparameter.{each.name}")
    if each.name == "power":  # a pure number
        return {name: each.value}
    return {
        say.qualified(name, say("report.word.scaled")): each.value,
        say.qualified(name, say("report.word.user-units")): each.in_user_units,
    }


def candidates(summary: ModelSummary, say: Translator) -> Table:
    tried = summary.candidates
    keys = dict.fromkeys(key for candidate in tried for key in candidate.scores)
    scores = {
        say(f"model.score.{key}"): [candidate.scores.get(key, np.nan) for candidate in tried]
        for key in keys
    }
    frame = beside(
        say.frame(
            candidate=[describe(candidate.structure, say) for candidate in tried],
            rows=[candidate.rows for candidate in tried],
        ),
        pd.DataFrame(scores),
        say.frame(chosen=say.yes_or_no(candidate.chosen for candidate in tried)),
    )
    unequal = len({candidate.rows for candidate in tried}) > 1
    notes = (say("report.note.candidates"), say("report.note.candidate-rows") if unequal else "")
    return say.table("candidates", frame, *notes)


def members(summary: ModelSummary, say: Translator) -> Table:
    frame = say.frame(
        member=[str(number) for number, _ in enumerate(summary.members, 1)],
        form=[describe(each.structure, say) for each in summary.members],
        weight=[each.weight for each in summary.members],
    )
    return say.table("members", frame, percent=(say.header("weight"),))


def _lines(result: StudyResult, say: Translator) -> Iterator[_Line]:
    values = result.options.model_dump(mode="json")
    for stage, names in result.options.stages().items():
        for name in names:
            label, meaning = say(f"options.label.{name}"), say(f"options.help.{name}")
            shown = _shown(values[name], say)
            if shown in choices(StudyOptions.model_fields[name].annotation):
                shown = catalogue(say.language, "options").get(f"choice.{shown}", shown)
            yield _Line(say(f"options.stage.{stage}"), label, shown, flag(name), meaning)
    for stage, facts in (("data", _data(result, say)), ("fitted", _fitted(result.summary, say))):
        for key, value in facts.items():
            yield _Line(say(f"report.stage.{stage}"), say(f"report.fact.{key}"), _shown(value, say))
    for number, member in enumerate(result.summary.members[1:], 2):
        name = say("report.fact.member-kernel", number=number)
        yield _Line(say("report.stage.fitted"), name, member.kernel)
    for each in result.summary.hyperparameters:
        yield from _learned(each, say)
    yield from _preprocessing(result, say)


def _data(result: StudyResult, say: Translator) -> dict[str, object]:
    data = result.data
    facts: dict[str, object] = {
        "version": result.version,
        "file": result.source.name,
        "task": say(f"study.task.{data.task}"),
        "inputs": data.features,
        "rows-read": len(result.source.frame),
        "rows-without-target": data.rows_without_target,
        "train-rows": len(result.split.train),
        "test-rows": len(result.split.test),
        "cv-rows": result.cv.sampling.used,
        "curve-rows": result.learning_curve.sampling.used,
    }
    if data.classes:
        facts["classes"] = data.classes
    if data.positive is not None:
        facts["positive"] = data.classes[data.positive]
    return facts


def _fitted(summary: ModelSummary, say: Translator) -> dict[str, object]:
    return {
        "structure": describe_whole(summary, say),
        "kernel": summary.kernel,
        "inference": say(f"report.inference.{summary.inference}"),
        "method": say(f"report.method.{summary.method}"),
        "calibrated": summary.calibrated,
        "likelihood": summary.log_marginal_likelihood,
        "jitter": summary.jitter,
    }


def _learned(each: Hyperparameter, say: Translator) -> Iterator[_Line]:
    stage, name = say("report.stage.hyperparameters"), say(f"model.hyperparameter.{each.name}")
    details = [detail for detail in (each.label, each.column) if detail is not None]
    yield _Line(stage, say.qualified(name, details) if details else name, each.value)
    if each.in_user_units is not None:
        in_units = say.qualified(name, [*details, say("report.word.user-units")])
        yield _Line(stage, in_units, each.in_user_units)


def _preprocessing(result: StudyResult, say: Translator) -> Iterator[_Line]:
    for column in result.model.preprocessor_.columns:
        if column.kind == "number" and column.varies:
            facts = {
                "low": column.low,
                "high": column.high,
                "mean": column.low + column.mean_above_low,
                "sd": column.scale,
                "fill": column.low + column.fill_above_low,
            }
        else:
            facts = {"categories": column.categories} if column.categories else {}
        for key, value in facts.items():
            name = say.qualified(say(f"report.fact.{key}"), column.name)
            yield _Line(say("report.stage.preprocessing"), name, _shown(value, say))


def _shown(value: object, say: Translator) -> object:
    if isinstance(value, bool):
        return say.yes_or_no([value])[0]
    if isinstance(value, list | tuple):
        value = say("report.value", value=value) or None
    return say("report.word.unset") if value is None else value
