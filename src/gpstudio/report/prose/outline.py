"""The report from front to back: verdict, data, method, results, explanations, findings."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from gpstudio import __version__
from gpstudio.report.assets import read_asset
from gpstudio.report.blocks import Chart, Citation, Paragraph, Table
from gpstudio.report.document import Document
from gpstudio.report.headline import headline
from gpstudio.report.prose import method, results
from gpstudio.report.prose.draft import Draft
from gpstudio.report.tables.verdicts import handling, subject
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult

# Notes that the data section's first sentence, or the methods section, makes needless.
_TOLD_ELSEWHERE = tuple(f"study.note.{start}" for start in ("task-", "role", "positive", "macro"))


def compose(
    result: StudyResult, exhibits: Mapping[str, Table | Chart], say: Translator
) -> Document:
    draft = Draft(result, exhibits, say)
    for section in (_verdict, _data, method.write, results.write, results.explain, _findings):
        section(draft)
    cited = _references(draft)
    title = say(f"paper.title.{result.data.task}", target=result.data.target)
    origin = say("paper.origin", version=__version__, date=date.today().isoformat())
    subtitle = " · ".join(filter(None, [result.source.name, origin]))
    return Document(say, title, subtitle, tuple(draft.blocks), cited)


def _verdict(draft: Draft) -> None:
    draft.heading("summary", 1, numbered=False)
    for verdict in headline(draft.result, draft.say.language):
        for place, line in enumerate(verdict.lines):
            draft.blocks.append(Paragraph((line,), "" if place else verdict.topic, "verdict"))


def _data(draft: Draft) -> None:
    result, say = draft.result, draft.say
    draft.heading("data", 1)
    exhibits = ("numbers", "categories", "class_distribution", "correlation_matrix")
    draft.write(subject(result, say), *map(draft.pointing, exhibits))
    draft.write(*(note for note in handling(result) if not note.key.startswith(_TOLD_ELSEWHERE)))
    draft.show(*exhibits)


def _findings(draft: Draft) -> None:
    say, findings = draft.say, draft.result.findings
    draft.heading("findings", 1)
    draft.write(draft("findings.some" if findings else "findings.none"))
    for finding in findings:
        title, severity = f"findings.{finding.code}.title", f"report.severity.{finding.severity}"
        lead = say.qualified(say(title), say.lower(say(severity)))
        text = say.sentences(finding.message, finding.remedy)
        draft.blocks.append(Paragraph((text,), lead, "item"))


def _references(draft: Draft) -> tuple[str, ...]:
    """List the works that the text cites, and no others."""
    spans = (span for block in draft.blocks if isinstance(block, Paragraph) for span in block.spans)
    cited = tuple(dict.fromkeys(span.key for span in spans if isinstance(span, Citation)))
    works = read_asset("references")
    draft.heading("references", 1, numbered=False)
    for number, key in enumerate(cited, 1):
        draft.blocks.append(Paragraph((_entry(works[key], draft.say),), f"[{number}]", "reference"))
    return cited


def _entry(work: dict[str, Any], say: Translator) -> str:
    authors = ", ".join(work["authors"][:3])
    if work["authors"][3:]:
        authors = say("paper.reference.and-others", authors=authors)
    return say(f"paper.reference.{work['kind']}", **{**work, "authors": authors})
