"""The report from front to back: verdict, data, method, results, explanations, findings."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from gpstudio import __version__
from gpstudio.report.assets import read_asset
from gpstudio.report.blocks import Chart, Citation, Paragraph, Table
from gpstudio.report.document import Document
from gpstudio.report.headline import summarise
from gpstudio.report.page_data import Verdict
from gpstudio.report.prose import data, explanations, method, results
from gpstudio.report.prose.draft import BlockWriter, Draft
from gpstudio.report.translation import Translator
from gpstudio.study.result import Source, StudyResult


def compose(
    result: StudyResult, exhibits: Mapping[str, Table | Chart], say: Translator
) -> Document:
    draft = Draft(exhibits, say, result=result)
    draft.heading("summary", 1, numbered=False)
    verdicts(draft, summarise(result, say, notes=False))
    data.write(draft)
    with method.section(draft, result):
        method.write(draft)
    draft.heading("results", 1)
    results.write(draft)
    draft.heading("explanations", 1)
    explanations.report(draft)
    draft.heading("findings", 1)
    findings(draft)
    changes_to_the_file(draft, result.source, result.test_source)
    title = say(f"paper.title.{result.data.task}", target=say.name(result.data.target))
    return finished(draft, title, result.source.name)


def finished(draft: BlockWriter, title: str, source: str | None) -> Document:
    """The document of these blocks, with its list of references."""
    cited = _references(draft)
    origin = draft.say("paper.origin", version=__version__, date=date.today().isoformat())
    subtitle = " · ".join(filter(None, [source, origin]))
    return Document(draft.say, title, subtitle, tuple(draft.blocks), cited)


def verdicts(draft: BlockWriter, parts: Iterable[Verdict]) -> None:
    for verdict in parts:
        for place, line in enumerate(verdict.lines):
            draft.blocks.append(Paragraph((line,), "" if place else verdict.topic, "verdict"))


def changes_to_the_file(draft: BlockWriter, *sources: Source | None) -> None:
    """What the reader did. It is for the author, who knows which of it the paper should tell."""
    notes = [draft.say.sentences(note) for each in filter(None, sources) for note in each.notes]
    if notes:
        text = draft.say.sentences(*dict.fromkeys(notes))
        draft.blocks.append(Paragraph((text,), draft.say("paper.findings.reading"), "item"))


def findings(draft: Draft) -> None:
    say, found = draft.say, draft.result.findings
    draft.write(draft("findings.some" if found else "findings.none"))
    for finding in found:
        title, severity = f"findings.{finding.code}.title", f"report.severity.{finding.severity}"
        lead = say.qualified(say(title), say.lower(say(severity)))
        text = say.sentences(finding.message, finding.remedy)
        draft.blocks.append(Paragraph((text,), lead, "item"))


def _references(draft: BlockWriter) -> tuple[str, ...]:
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
