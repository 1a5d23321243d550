"""The jobs. Each writes its folders inside `scratch`, with page data in both languages."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Final, cast, get_args

import pandas as pd

from gpstudio.atomic_write import atomic_folder
from gpstudio.locales import Language, Message, message, text
from gpstudio.model_file import load_model
from gpstudio.options import PredictOptions, StudyOptions
from gpstudio.progress import Progress, Reporter
from gpstudio.report import formatting
from gpstudio.report.blocks import Table
from gpstudio.report.build_page_data import SHOWN_ROWS, first_rows
from gpstudio.report.page_data import PageData, Picture, TextTable, Verdict
from gpstudio.report.records import MODEL_FILE, write_json
from gpstudio.report.translation import Translator
from gpstudio.web.job_messages import JobRequest
from gpstudio.web.numbers import resolution, rounded
from gpstudio.web.store import INPUTS, REQUEST

_TRANSLATORS = [Translator(language) for language in get_args(Language)]
_ALL_DIGITS = 15
_RIGHT: Final = "right"

# The page data in a language, and facts for the folder's record.
Written = tuple[Callable[[Translator], PageData], dict[str, object]]


def run_job(request: JobRequest, scratch: Path, progress: Progress) -> list[Path]:
    match request.kind:
        case "study":
            return _study(request, scratch, progress)
        case "render":
            return [_render(request, scratch, progress)]
        case "evaluation":
            return [_evaluate(request, scratch, progress)]
    say = Translator(dict(request.options)["lang"])

    def name(stamp: str) -> str:
        return say(f"web.folder.{request.kind}", stamp=stamp)

    with atomic_folder(scratch, name) as (folder, stamp):
        work = _predict if request.kind == "predictions" else _suggest
        page_data, facts = work(request, folder, progress)
        for each in _TRANSLATORS:
            replace(page_data(each), written_in=say.language).write(folder, each.language)
        _record(request, folder, facts)
    return [scratch / name(stamp)]


def _record(request: JobRequest, folder: Path, facts: dict[str, object]) -> None:
    """Keep the table and the options, so that the page can reopen them."""
    if request.file is not None and not (folder / INPUTS).exists():
        (folder / INPUTS).mkdir()
        shutil.copy(request.file, folder / INPUTS)
    options = request.options.model_dump(mode="json", exclude_none=True)
    model = {"model": request.model.key} if request.model else {}
    write_json(folder / REQUEST, {"options": options | model, **facts})


def _study(request: JobRequest, scratch: Path, progress: Progress) -> list[Path]:
    from gpstudio.api.study import studies
    from gpstudio.report.folder import write_folder
    from gpstudio.report.joint import write_joint_folder

    assert request.file is not None
    options, count = cast(StudyOptions, request.options), partial(Reporter(progress).count, "write")
    # The settings sheet names the folder that the result is about to be moved to.
    done = [
        replace(study, options=study.options.changed(out=scratch.parent))
        for study in studies(request.file, options, progress)
    ]
    folders = [write_folder(study, scratch, options.lang, count) for study in done]
    if len(done) > 1:
        folders.append(write_joint_folder(done, scratch, options.lang, count))
    return folders


def _render(request: JobRequest, scratch: Path, progress: Progress) -> Path:
    from gpstudio.api.render import render_study

    assert request.model is not None
    given = request.options.model_dump(exclude_unset=True)
    return render_study(request.model.folder, progress=progress, out=scratch, **given)


def _evaluate(request: JobRequest, scratch: Path, progress: Progress) -> Path:
    from gpstudio.api.evaluate import evaluate_model

    assert request.file is not None
    assert request.model is not None
    given = request.options.model_dump(exclude_unset=True)
    found = evaluate_model(request.model.folder, request.file, progress=progress, **given)
    folder = found.save(scratch, progress=progress)
    _record(request, folder, {})
    return folder


def _suggest(request: JobRequest, folder: Path, progress: Progress) -> Written:
    from gpstudio.api.suggest import destination, plan_design, plan_experiments
    from gpstudio.report.charts.experiments import charts
    from gpstudio.report.experiments import as_text, tables

    given, source = request.options.model_dump(exclude_unset=True), request.file
    if source is None:
        plan = plan_design(progress=progress, **given)
        name = text(plan.options.lang, "experiments.file.name") + ".xlsx"
    else:
        plan = plan_experiments(source, progress=progress, **given)
        name = destination(source, plan.options).name
    with Reporter(progress).step("write"):
        workbook, figure = plan.save(folder / name)
    record, targets = plan.record, [*map(formatting.printable, plan.problem.targets)]

    def text_table(table: Table, say: Translator) -> TextTable:
        headers, *rows = map(tuple, as_text(table))
        note = say.sentences(*table.notes)
        return TextTable(table.title, headers, tuple(_RIGHT for _ in headers), (*rows,), note)

    def page_data(say: Translator) -> PageData:
        following = message("web.result.next-round", columns=plan.problem.results)
        topics = {
            "web.result.attention": plan.warnings,
            "experiments.about.goal": [goal.description for goal in plan.problem.goals],
            "experiments.about.answer": plan.advice,
            "experiments.about.next": [following],
            "experiments.about.space": [message("report.value", value=plan.space.rules)],
            "experiments.about.notes": [note for note in plan.notes if note not in plan.warnings],
        }
        drawn = zip(plan.figures(figure), charts(plan, say), strict=True)
        return PageData(
            "suggestions",
            say("web.title.suggestions", round=record.round, targets=targets),
            source.name if source else say("web.job.design"),
            workbook.name,
            verdicts=tuple(
                _remarks(say, topic, *lines) for topic, lines in topics.items() if lines
            ),
            pictures=tuple(Picture(path.name, c.title, c.note, c.size[0]) for path, c in drawn),
            tables=tuple(text_table(table, say) for table in tables(plan, say.language)),
        )

    return page_data, {"campaign": record.name, "round": record.round}


def _predict(request: JobRequest, folder: Path, progress: Progress) -> Written:
    from gpstudio.api.predict import new_name, predict_rows

    assert request.file is not None
    assert request.model is not None
    study, source, options = request.model, request.file.name, cast(PredictOptions, request.options)
    remarks: list[Message] = []

    def noting(step: Message, done: int, total: int) -> None:
        progress(step, done, total)
        if not total:
            remarks.append(step)

    model, language = load_model(study.folder / MODEL_FILE), options.lang or "zh"
    predicted = predict_rows(model, request.file, options, Reporter(noting))
    rows, target = len(predicted.table.frame), formatting.printable(model.annotations_["target"])
    predicted.save(out := new_name(folder / source, rows, language), language)

    def page_data(say: Translator) -> PageData:
        added = _as_text(predicted.added(say.language), predicted.columns[0].percent)
        # The file has the predictions last, where a wide table would hide them.
        shown = first_rows(added.join(predicted.table.written), _ALL_DIGITS)
        aligns = ("right",) * added.shape[1] + shown.aligns[added.shape[1] :]
        caption = say(
            f"web.result.{'first' if rows > SHOWN_ROWS else 'all'}", shown=SHOWN_ROWS, rows=rows
        )
        about = study.page_data(say.language)
        facts = {"title": about and about.title, "source": about and about.source}
        named = message("web.result.model-detail", folder=study.folder.name, **facts)
        notes = [_remarks(say, "experiments.about.notes", *remarks)] if remarks else []
        return PageData(
            "predictions",
            say("web.title.predictions", target=target),
            source,
            out.name,
            verdicts=(_remarks(say, "web.result.model-topic", named), *notes),
            tables=(replace(shown, caption=caption, aligns=aligns[: len(shown.aligns)]),),
        )

    return page_data, {}


def _as_text(added: pd.DataFrame, percent: bool) -> pd.DataFrame:
    """The first rows of predictions, rounded alike. Column 1 is a regression's deviation."""
    added = added.head(SHOWN_ROWS)
    numbers = added.select_dtypes("float")
    least = 0.1  # for probabilities
    if added.columns[0] in numbers:
        least = resolution(added.iloc[:, 0], added.iloc[:, 1])
    return added.assign(**numbers.map(partial(rounded, resolution=least, percent=percent)))


def _remarks(say: Translator, topic: str, *sentences: Message) -> Verdict:
    return Verdict(say(topic), tuple(formatting.printable(say.sentences(s)) for s in sentences))
