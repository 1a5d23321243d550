"""The verdict of a study in a few parts, for the summary sheet, the reports and the terminal."""

from gpstudio.locales import Language
from gpstudio.report.formatting import printable
from gpstudio.report.names import DisplayNames
from gpstudio.report.page_data import Verdict
from gpstudio.report.prose import related
from gpstudio.report.prose.statements import accuracy, against_baselines, main_inputs
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult, Tested


def headline(result: StudyResult, language: Language) -> list[Verdict]:
    return summarise(result, translator(result, language))


def translator(result: Tested, language: Language, names: DisplayNames | None = None) -> Translator:
    """A translator that knows this result's target and units."""
    known = (names or DisplayNames()).with_units(result.source.units)
    # A probability has no unit, whatever the header of the classes says.
    return Translator(language, known, result.data.target, unitless=bool(result.data.classes))


def summarise(result: StudyResult, say: Translator, notes: bool = True) -> list[Verdict]:
    """Without `notes`, only the graver findings are listed."""
    task = task_report(result)
    parts = {
        "accuracy": [accuracy(result, say)],
        task.uncertainty_topic: [task.uncertainty(result, say)],
        "baselines": [against_baselines(result, say)],
        "related": related.verdict(result, say),
        "inputs": [main_inputs(result, say)],
        "findings": _findings(result, say, notes),
    }
    return [
        Verdict(say(f"headline.topic.{key}"), tuple(map(printable, lines)))
        for key, lines in parts.items()
        if lines
    ]


def _findings(result: StudyResult, say: Translator, notes: bool) -> list[str]:
    return [
        say("headline.finding", severity=say(f"report.severity.{each.severity}"), text=each.message)
        for each in result.findings
        if notes or each.severity != "note"
    ] or [say("headline.only-notes" if result.findings else "headline.no-findings")]
