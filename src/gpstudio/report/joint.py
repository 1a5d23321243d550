"""One report of several targets: a joint table, the methods once, and each target's results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from gpstudio.locales import Language
from gpstudio.report import formatting, records
from gpstudio.report.blocks import Block, Chart, Equation, Heading, Paragraph, Pointer, Table
from gpstudio.report.charts.related import target_correlations
from gpstudio.report.contents import Contents, SheetPlan, one_table_each
from gpstudio.report.folder import Count, write_report
from gpstudio.report.headline import summarise, translator
from gpstudio.report.names import DisplayNames
from gpstudio.report.page_data import PageData, Verdict
from gpstudio.report.prose import data, explanations, method, outline, related, results
from gpstudio.report.prose.draft import BlockWriter, Draft, Sentence
from gpstudio.report.prose.statements import accuracy, leading_scores
from gpstudio.report.study_contents import exhibits
from gpstudio.report.study_files import write_study_files
from gpstudio.report.style import Style
from gpstudio.report.tables.explanations import described
from gpstudio.report.tables.related import correlations, modelled, title
from gpstudio.report.tables.scores import metric_keys
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import StudyResult

STUDIES_FOLDER = "studies"  # holds 1, 2, ...: each study's models and stored data
_IN_THE_JOINT_TABLE = ("r2", "rmse", "mae", "coverage", "accuracy", "f1", "auc", "log_loss")


def write_joint_folder(
    studies: Sequence[StudyResult],
    out: Path,
    language: Language,
    progress: Count | None = None,
    style: Style | None = None,
    origins: Sequence[Path] = (),
) -> Path:
    """As `write_folder`, for the studies of one table's targets."""
    style = style or Style(studies[0].options.figure_format, studies[0].options.dpi)
    names = style.names

    def write_files(folder: Path, stamp: str, say: Translator) -> None:
        for place, study in enumerate(studies):
            inner = folder / STUDIES_FOLDER / str(place + 1)
            inner.mkdir(parents=True)
            origin = origins[place] if origins else None
            write_study_files(study, origin, inner, stamp, translator(study, language, names))
        each = {s.data.target: records.results(s, Translator(language)) for s in studies}
        records.write_json(folder / "results.json", {"targets": each})

    return write_report(
        partial(contents, studies, names), write_files, out, language, style, progress
    )


def contents(studies: Sequence[StudyResult], names: DisplayNames, language: Language) -> Contents:
    drafts = []
    for study in studies:
        say = translator(study, language, names)
        own = {name: each for name, each in exhibits(study, say).items() if name != "related"}
        drafts.append(Draft(own, say, result=study))
    first, say = studies[0], drafts[0].say
    tables = {table.name: table for table in (_joint_table(drafts), *_described(drafts))}
    charts = {}
    if borrowers := [study for study in studies if any(modelled(study))]:
        tables["related"] = correlations(borrowers, say)
        charts["target_correlations"] = target_correlations(borrowers, say)
    whole, words = BlockWriter({**tables, **charts}, say), "/related." if borrowers else ""
    targets = whole.names(study.data.target for study in studies)
    verdicts = tuple(
        Verdict(
            d.say.name(d.result.data.target),
            (accuracy(d.result, d.say), *related.verdict(d.result, d.say)[:1]),
        )
        for d in drafts
    )

    whole.heading("summary", 1, numbered=False)
    whole.present([whole(f"{words}joint.summary", targets=targets)], "targets")
    whole.heading("data", 1)
    opening = whole(f"{words}joint.data", inputs=whole.names(first.data.features), targets=targets)
    whole.present([opening], "numbers", "categories")
    with method.section(whole, first):
        _methods(whole, drafts)
    if borrowers:
        whole.heading("correlations", 1)
        whole.present([_closest_pair(whole, borrowers)], "related", "target_correlations")
    for place, draft in enumerate(drafts, 1):
        whole.blocks += _set_apart(_written(draft, _chapter), place, draft)
    whole.heading("findings", 1)
    for draft in drafts:
        whole.blocks.append(Heading(draft.say.name(draft.result.data.target), 2))
        whole.blocks += _written(draft, outline.findings)
    outline.changes_to_the_file(whole, first.source, first.test_source)

    def workbook() -> tuple[dict[str, Table], SheetPlan]:
        description = (say("report.sheet.description"), ["numbers", "categories"])
        return tables, [*one_table_each("targets related figures", say), description]

    document = outline.finished(whole, say("paper.title.joint", targets=targets), first.source.name)
    scores = [(d, *next(iter(leading_scores(d.result).items()))) for d in drafts]
    leading = tuple(
        (say.qualified(d.say.stem(d.result.data.target), say.metric(k)), v) for d, k, v in scores
    )
    page = PageData("targets", "", first.source.name or "", "", leading, verdicts)
    return Contents(document, workbook, page)


def _closest_pair(whole: BlockWriter, studies: Sequence[StudyResult]) -> Sentence:
    pairs = ((study, *each) for study in studies for each in modelled(study))
    study, overlap, fitted = max(pairs, key=lambda pair: abs(pair[2].correlation))
    return whole(
        "/related.joint.strongest",
        first=whole.say.stem(study.data.target),
        second=title(overlap.quantity, whole.say),
        value=formatting.number(fitted.correlation),
    )


def _written(draft: Draft, section: Callable[[Draft], None]) -> list[Block]:
    fresh = replace(draft, blocks=[])
    section(fresh)
    return fresh.blocks


def _chapter(draft: Draft) -> None:
    result, say = draft.result, draft.say
    draft.blocks.append(Heading(say("paper.joint.chapter", target=say.name(result.data.target))))
    outline.verdicts(draft, summarise(result, say, notes=False))
    draft.write(data.about_target(draft, result.data), *data.study_notes(result))
    data.by_outcome(draft, result.clinical)
    results.write(draft)
    explanations.report(draft)


def _methods(whole: BlockWriter, drafts: Sequence[Draft]) -> None:
    """Each subsection once. Where the targets differ in it, each version follows their names."""
    versions: dict[str, dict[tuple[Block, ...], list[str]]] = {}
    for draft in drafts:
        blocks = _written(draft, method.write)
        starts = [(k, block.text) for k, block in enumerate(blocks) if isinstance(block, Heading)]
        for (start, heading), (end, _) in zip(
            starts, [*starts[1:], (len(blocks), "")], strict=True
        ):
            alike = versions.setdefault(heading, {}).setdefault(tuple(blocks[start + 1 : end]), [])
            alike.append(draft.result.data.target)
    for heading, distinct in versions.items():
        whole.blocks.append(Heading(heading, 2))
        for body, targets in distinct.items():
            lead = whole.names(targets) if len(targets) < len(drafts) else ""
            for block in body:
                if isinstance(block, Equation):
                    block = replace(block, name=f"{block.name}_{len(whole.blocks)}")
                elif isinstance(block, Paragraph) and lead:
                    block, lead = replace(block, lead=lead, role="item"), ""
                whole.blocks.append(block)


def _set_apart(blocks: Sequence[Block], place: int, draft: Draft) -> Iterator[Block]:
    """Give one target's tables and figures names and titles that no other target's have."""
    prefix, target = f"y{place}_", draft.say.stem(draft.result.data.target)
    for block in blocks:
        if isinstance(block, Table | Chart):
            yield replace(
                block, name=prefix + block.name, title=draft.say.qualified(block.title, target)
            )
        elif isinstance(block, Paragraph):
            spans = (Pointer(prefix + s.name) if isinstance(s, Pointer) else s for s in block.spans)
            yield replace(block, spans=tuple(spans))
        else:
            yield block


def _joint_table(drafts: Sequence[Draft]) -> Table:
    say, front, lines = drafts[0].say, [], []
    for draft in drafts:
        result = draft.result
        counts = len(result.split.train), result.cv.sampling.used, len(result.split.test)
        for (part, metrics), rows in zip(result.metrics.items(), counts, strict=True):
            name = draft.say.label(result.data.target) if part == "train" else ""
            front.append((formatting.printable(name), say.header(part), rows))
            lines.append(metrics)
    keys = [key for key in _IN_THE_JOINT_TABLE if key in metric_keys(lines)]
    frame = beside(
        pd.DataFrame(front, columns=[say.header(key) for key in ("target", "split", "rows")]),
        pd.DataFrame(lines, columns=keys).rename(columns=say.metric),
    )
    return say.table("targets", frame, say("report.note.targets"), rounding="cell")


def _described(drafts: Sequence[Draft]) -> tuple[Table, ...]:
    """The inputs, as the first study had them, and then every target."""
    descriptions = [d.result.description for d in drafts if d.result.description is not None]
    if not descriptions:
        return ()
    columns = (*descriptions[0].columns[:-1], *(each.columns[-1] for each in descriptions))
    return described(replace(descriptions[0], columns=columns), replace(drafts[0].say, target=""))
