"""The three jobs. Each writes one folder inside `scratch`, with a digest in both languages."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from gpstudio.atomic_write import atomic_folder
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.locales import Language, Message, message
from gpstudio.model_file import load_model
from gpstudio.options import StudyOptions
from gpstudio.progress import Progress, Reporter
from gpstudio.report import formatting
from gpstudio.report.build_page_data import first_rows, study_page_data
from gpstudio.report.page_data import PageData, Picture, TextTable, Verdict
from gpstudio.report.records import MODEL_FILE, write_json
from gpstudio.report.translation import Translator
from gpstudio.web.job_messages import JobRequest
from gpstudio.web.store import INPUTS, RECORD

_TRANSLATORS = [Translator(language) for language in get_args(Language)]
_PREDICTED_DIGITS = 6


def run_job(request: JobRequest, scratch: Path, progress: Progress) -> Path:
    if request.kind == "study":
        return _study(request, scratch, progress)
    say = Translator(dict(request.options)["lang"])

    def name(stamp: str) -> str:
        return say(f"web.folder.{request.kind}", stamp=stamp)

    with atomic_folder(scratch, name) as (folder, stamp):
        work = _suggest if request.kind == "suggestions" else _predict
        digest = work(request, folder, progress)
        for translator in _TRANSLATORS:
            replace(digest(translator), written_in=say.language).write(folder, translator.language)
    return scratch / name(stamp)


def _study(request: JobRequest, scratch: Path, progress: Progress) -> Path:
    from gpstudio.api.study import studies
    from gpstudio.report.contents import contents

    [study] = studies(request.file, cast(StudyOptions, request.options), progress)
    folder = study.save(scratch, progress=progress)
    for language in {translator.language for translator in _TRANSLATORS} - {study.options.lang}:
        document = contents(study, language).document
        study_page_data(study, document, folder / f"{folder.name}.xlsx").write(folder, language)
    return folder


def _suggest(
    request: JobRequest, folder: Path, progress: Progress
) -> Callable[[Translator], PageData]:
    from gpstudio.api.suggest import destination, plan_experiments
    from gpstudio.report.charts.experiments import batch_chart
    from gpstudio.report.experiments import as_text, predictions

    options = cast(SuggestOptions, request.options)
    plan = plan_experiments(request.file, progress=progress, **dict(options))
    with Reporter(progress).step("write"):
        workbook, figure = plan.save(folder / destination(request.file, options).name)
    (folder / INPUTS).mkdir()
    shutil.copy(request.file, folder / INPUTS)
    write_json(folder / RECORD, {"options": options.model_dump(mode="json", exclude_none=True)})

    def digest(say: Translator) -> PageData:
        table, chart = predictions(plan, say.language), batch_chart(plan, say)
        headers, *rows = map(tuple, as_text(plan, say.language))
        notes = say.sentences(*table.notes)
        target = formatting.printable(plan.problem.target)
        following = message("web.result.next-round", column=target)
        return PageData(
            request.kind,
            say("web.title.suggestions", target=target),
            request.file.name,
            workbook.name,
            verdicts=(
                _remarks(say, "experiments.about.space", *plan.space.rules),
                _remarks(say, "experiments.about.notes", *plan.notes),
                _remarks(say, "experiments.about.next", following),
            ),
            pictures=(Picture(figure.name, chart.title, chart.note, chart.size[0]),),
            tables=(
                TextTable(table.title, headers, tuple("right" for _ in headers), (*rows,), notes),
            ),
        )

    return digest


def _predict(
    request: JobRequest, folder: Path, progress: Progress
) -> Callable[[Translator], PageData]:
    from gpstudio.api.predict import predict_file
    from gpstudio.tables import read_table

    remarks: list[Message] = []

    def noting(step: Message, done: int, total: int) -> None:
        progress(step, done, total)
        if not total:
            remarks.append(step)

    # Predictions are written beside their input, in the format that suits it.
    copy = Path(shutil.copy(request.file, folder))
    model = cast(Path, request.model)
    out = predict_file(model, copy, progress=noting, **dict(request.options))
    copy.unlink()
    frame = read_table(out, header_row=1, missing="none", strict=False).frame
    target = formatting.printable(load_model(model / MODEL_FILE).annotations_["target"])
    # The file has the predictions last, where a wide table would hide them.
    title = Translator(dict(request.options)["lang"])("study.predict.of", target=target)
    names = list(frame.columns)
    first = max((place for place, name in enumerate(names) if name.startswith(title)), default=0)
    shown = first_rows(frame[names[first:] + names[:first]], _PREDICTED_DIGITS)

    def digest(say: Translator) -> PageData:
        counts = {"shown": len(shown.rows), "rows": len(frame)}
        caption = say(f"web.result.{'all' if len(shown.rows) == len(frame) else 'first'}", **counts)
        return PageData(
            request.kind,
            say("web.title.predictions", target=target),
            request.file.name,
            out.name,
            verdicts=(_remarks(say, "experiments.about.notes", *remarks),) if remarks else (),
            tables=(replace(shown, caption=caption),),
        )

    return digest


def _remarks(say: Translator, topic: str, *sentences: Message) -> Verdict:
    return Verdict(say(topic), tuple(formatting.printable(say.sentences(s)) for s in sentences))
