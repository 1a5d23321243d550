"""Tables in words: the summary, the findings and the index of figures."""

from collections.abc import Mapping, Sequence

from gpstudio.locales import Message
from gpstudio.report.blocks import Chart, Table
from gpstudio.report.headline import summarise
from gpstudio.report.tables.settings import describe_whole
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult

DATA_FOLDER = "figure_data"


def summary(result: StudyResult, say: Translator) -> Table:
    topics = {verdict.topic: verdict.lines for verdict in summarise(result, say)}
    background: dict[str, Sequence[str | Message]] = {
        "study": [subject(result, say)],
        "model": [_model(result, say), *result.summary.notes],
        "validation": [
            result.split.description,
            result.cv.description,
            result.learning_curve.description,
        ],
        "handling": handling(result),
    }
    for key, lines in background.items():
        worded = (say.sentences(line) for line in lines if line)
        topics[say(f"headline.topic.{key}")] = tuple(dict.fromkeys(worded))
    frame = say.frame(
        topic=[None if place else t for t, lines in topics.items() for place in range(len(lines))],
        conclusion=[line for lines in topics.values() for line in lines],
    )
    return say.table("summary", frame, grouped=True)


def subject(result: StudyResult, say: Translator) -> str:
    data = result.data
    several = len(data.features) > 1
    inputs = say(
        f"headline.subject.{'inputs' if several else 'one-input'}", count=len(data.features)
    )
    counts = {"rows": len(data.frame), "inputs": inputs, "classes": len(data.classes)}
    return say(f"headline.subject.{data.task}", target=say.name(data.target), **counts)


def handling(result: StudyResult) -> list[Message]:
    """Every change made to the data and every decision taken about it, each once."""
    tested = () if result.test_source is None else result.test_source.notes
    left_out = (reason for _, reason in result.data.left_out)
    notes = (*result.source.notes, *tested, *left_out, *result.notes)
    return [note for place, note in enumerate(notes) if note not in notes[:place]]


def _model(result: StudyResult, say: Translator) -> str:
    fitted = result.summary
    return say(
        "headline.model",
        structure=describe_whole(fitted, say),
        inference=say.lower(say(f"report.inference.{fitted.inference}")),
        method=say.lower(say(f"report.method.{fitted.method}")),
    )


def findings(result: StudyResult, say: Translator) -> Table:
    found = result.findings
    frame = say.frame(
        severity=[say(f"report.severity.{each.severity}") for each in found],
        finding=[say(f"findings.{each.code}.title") for each in found],
        evidence=[say.sentences(each.message) for each in found],
        remedy=[say.sentences(each.remedy) for each in found],
        code=[each.code for each in found],
    )
    return say.table("findings", frame, "" if found else say("headline.no-findings"))


def figures(
    charts: Sequence[Chart], captions: Mapping[str, str], with_data: bool, say: Translator
) -> Table:
    files = [f"{chart.name}.png" for chart in charts]
    data = {"figure_data": [f"{DATA_FOLDER}/{chart.name}.csv" for chart in charts]}
    frame = say.frame(
        file=files,
        caption=[captions[chart.name] for chart in charts],
        reading=[chart.note for chart in charts],
        **(data if with_data else {}),
    )
    return say.table("figures", frame, links=(say.header("file"), say.header("figure_data")))
