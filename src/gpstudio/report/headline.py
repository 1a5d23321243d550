"""The verdict of a study in five parts, for the summary sheet, the reports and the terminal."""

from gpstudio.locales import Language
from gpstudio.report.formatting import printable
from gpstudio.report.page_data import Verdict
from gpstudio.report.prose.statements import accuracy, against_baselines, main_inputs
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult


def headline(result: StudyResult, language: Language) -> list[Verdict]:
    say = Translator(language)
    task = task_report(result)
    parts = {
        "accuracy": [accuracy(result, say)],
        task.uncertainty_topic: [task.uncertainty(result, say)],
        "baselines": [against_baselines(result, say)],
        "inputs": [main_inputs(result, say)],
        "findings": _findings(result, say),
    }
    return [
        Verdict(say(f"headline.topic.{key}"), tuple(map(printable, lines)))
        for key, lines in parts.items()
    ]


def _findings(result: StudyResult, say: Translator) -> list[str]:
    return [
        say("headline.finding", severity=say(f"report.severity.{each.severity}"), text=each.message)
        for each in result.findings
    ] or [say("headline.no-findings")]
