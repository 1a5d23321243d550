"""Drawing a finished study again, in another language or style."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gpstudio.api.styling import resolve, style_of, take_names
from gpstudio.atomic_write import check_writable
from gpstudio.errors import GPStudioError
from gpstudio.options import RenderOptions, StudyOptions, StyleOptions
from gpstudio.progress import Progress, Reporter
from gpstudio.report.folder import write_folder
from gpstudio.report.joint import STUDIES_FOLDER, write_joint_folder
from gpstudio.report.stored import STUDY_FILE, read_study
from gpstudio.study.extras import (
    CLINICAL_OPTIONS,
    EXPLAINING_OPTIONS,
    check_extras,
    task_of,
    with_extras,
)
from gpstudio.study.result import StudyResult


def render_study(
    folder: str | os.PathLike[str],
    *,
    config: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Path:
    """Write a study's figures, workbook and reports again, into a new folder, without refitting.

    Parameters
    ----------
    folder
        A result folder, of one target or of several. It is left as it is.
    config
        A TOML file of options, which keywords override.
    progress
        Called with (message, done, total), as by `run_study`.
    **options
        The flags of `gpstudio render`, with underscores: `preset="zh-core"`, `greyscale=True`.
        `names` may be a DataFrame.

    Returns
    -------
    Path
        The new folder: inside `out`, or else beside `folder`.
    """
    names, source, report = take_names(options), Path(folder), Reporter(progress)
    asked = RenderOptions.parse(options, config)
    look = resolve(asked)
    members = _members(source)
    out = look.out or source.resolve().parent
    if out.resolve().is_relative_to(source.resolve()):
        raise GPStudioError("render.out-inside", path=str(out))
    check_writable(out)
    with report.step("read"):
        opened = [_read(member, report) for member in members]
    style = style_of(look, names, (study for study, _ in opened))
    studies = [_extended(_restyled(study, look), asked) for study, _ in opened]
    first, count = studies[0].options, partial(report.count, "write")
    style = replace(style, formats=first.figure_format, dpi=first.dpi)
    if members == [source]:
        return write_folder(studies[0], out, first.lang, count, style, opened[0][1])
    return write_joint_folder(studies, out, first.lang, count, style, members)


def check_render(folder: Path, options: RenderOptions) -> None:
    """Raise for a bad style, font or table of names, without drawing or fitting anything."""
    look, members = resolve(options), _members(folder)
    if look.names is not None and (members[0] / STUDY_FILE).is_file():
        style_of(look, None, map(read_study, members))


def _members(folder: Path) -> list[Path]:
    """The folder itself; or for a joint report, that of each target's study within it."""
    if not folder.is_dir():
        raise GPStudioError("render.no-folder", path=str(folder))
    inner = [path.parent for path in folder.glob(f"{STUDIES_FOLDER}/*/{STUDY_FILE}")]
    if inner:
        return sorted(inner, key=lambda path: (len(path.name), path.name))
    if not any((folder / name).is_file() for name in (STUDY_FILE, "model_metadata.json")):
        raise GPStudioError("render.not-a-study", path=str(folder))
    return [folder]


def _read(folder: Path, report: Reporter) -> tuple[StudyResult, Path | None]:
    """The study, and the folder that holds its models; None if they had to be fitted again."""
    if (folder / STUDY_FILE).is_file():
        return read_study(folder), folder
    from gpstudio.api.early_folder import read_early_folder

    return read_early_folder(folder, report)


def _restyled(study: StudyResult, look: StyleOptions) -> StudyResult:
    wanted = {name: getattr(look, name) for name in ("lang", "figure_format", "dpi")}
    given = {name: value for name, value in wanted.items() if value}
    return replace(study, options=study.options.changed(**given))


def _extended(study: StudyResult, asked: RenderOptions) -> StudyResult:
    """With the analyses that are asked for now, each in place of the study's own of that kind."""
    defaults, changes = StudyOptions.model_fields, dict[str, Any]()
    for field, names in (("clinical", CLINICAL_OPTIONS), ("details", EXPLAINING_OPTIONS)):
        given = {name: getattr(asked, name) for name in names}
        if any(value != defaults[name].default for name, value in given.items()):
            changes |= {
                field: None,
                "options": changes.get("options", study.options).changed(**given),
            }
    if not changes:
        return study
    study = replace(study, **changes)
    task = task_of(study.data, study.model, study.options, study.groups)
    check_extras(task, study.data, study.split)
    return with_extras(task, study)
