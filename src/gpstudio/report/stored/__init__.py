"""A finished study as plain data, from which any later release can draw its report again.

The file is a zip of `study.json` and `arrays.bin`. `schema` lists the records and their keys,
and `values` says how each kind of value is written. Reading runs nothing that the file holds.
The models and the input are not in it: they lie beside it, in files of their own.
"""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

from gpstudio.errors import GPStudioError
from gpstudio.model_file import load_model
from gpstudio.report.records import FINAL_MODEL_FILE, MODEL_FILE
from gpstudio.report.scripts import INPUTS
from gpstudio.report.stored.schema import VERSION
from gpstudio.report.stored.values import Reader, Writer
from gpstudio.study.result import Source, StudyResult

STUDY_FILE = "study_data.zip"


def write_study(result: StudyResult, path: Path) -> None:
    writer = Writer()
    content = {"version": VERSION, "study": writer.write(result)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("study.json", json.dumps(content, allow_nan=False))
        archive.writestr("arrays.bin", writer.arrays, zipfile.ZIP_STORED)


def read_study(folder: Path) -> StudyResult:
    path, model = folder / STUDY_FILE, load_model(folder / MODEL_FILE)
    final = folder / FINAL_MODEL_FILE
    beside = {"model": model, "summary": model.summary_}
    beside["final_model"] = load_model(final) if final.is_file() else None
    try:
        with zipfile.ZipFile(path) as archive:
            content, arrays = json.loads(archive.read("study.json")), archive.read("arrays.bin")
        if content["version"] > VERSION:
            raise GPStudioError("render.newer", path=str(path))
        result: StudyResult = Reader(arrays).record(content["study"], **beside)
        test = result.test_source and _with_content(result.test_source, folder / INPUTS / "test")
        return replace(
            result, source=_with_content(result.source, folder / INPUTS), test_source=test
        )
    except GPStudioError:
        raise
    except Exception as error:  # damaged bytes can make zipfile or NumPy raise nearly anything
        raise GPStudioError("render.damaged", path=str(path)) from error


def _with_content(source: Source, folder: Path) -> Source:
    """With the bytes of its file. If that is gone, the table is treated as a DataFrame was."""
    path = folder / Path(source.name or "").name
    found = source.name and path.is_file()
    return (
        replace(source, name=path.name, content=path.read_bytes())
        if found
        else replace(source, name=None)
    )
