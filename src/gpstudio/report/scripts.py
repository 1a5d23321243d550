"""The scripts in a result folder, and the copies of the input that they need.

Users' text enters a script only through `repr`, so it is always a literal and never code.
"""

from collections.abc import Iterable
from pathlib import Path
from string import Template

from gpstudio.report.assets import ASSETS
from gpstudio.report.records import MODEL_FILE
from gpstudio.report.tables.related import modelled
from gpstudio.report.translation import Translator
from gpstudio.study.result import Source, StudyResult
from gpstudio.tables import write_csv

INPUTS = "repro_inputs"
FRAME_NAME = "data.csv"


def copy_inputs(folder: Path, result: StudyResult) -> list[Path]:
    """Copy the input, then the test file if there is one, and return where they are."""
    copies = [copy_source(result.source, folder / INPUTS)]
    if result.test_source is not None:  # apart, as the two may have one name
        copies.append(copy_source(result.test_source, folder / INPUTS / "test"))
    return copies


def copy_source(source: Source, folder: Path) -> Path:
    folder.mkdir()
    path = folder / (source.name or FRAME_NAME)
    if source.content is None:
        write_csv(source.frame, path)
    else:
        path.write_bytes(source.content)
    return path


def write_predict_script(folder: Path, result: StudyResult, say: Translator) -> None:
    columns = _commented(result.data.features)
    if optional := _optional_columns(result):
        columns += f"\n# {say('related.predict.script')}" + _commented(optional)
    values = {"model": repr(MODEL_FILE), "columns": columns, "language": repr(say.language)}
    _write(folder / "predict_template.py", "predict", values, say)


def _commented(names: Iterable[str]) -> str:
    return "".join(f"\n#   {name!r}" for name in names)


def _optional_columns(result: StudyResult) -> list[str]:
    if result.summary.joint is None or not result.summary.joint.uses_measured:
        return []
    return [each.quantity.column for each, _ in modelled(result) if each.quantity.level is None]


def write_repro_script(
    folder: Path, stamp: str, result: StudyResult, inputs: list[Path], say: Translator
) -> None:
    source, *test = (path.relative_to(folder).as_posix() for path in inputs)
    options = result.options.as_arguments()
    options.pop("test_file", None)
    if result.source.content is None:
        options |= _own_csv(result)
    values = {
        "source": repr(source),
        "test": repr(test[0] if test else None),
        "options": "".join(f"\n    {name!r}: {value!r}," for name, value in options.items()),
    }
    _write(folder / f"repro_template_{stamp}.py", "repro", values, say)


def _own_csv(result: StudyResult) -> dict[str, object]:
    """Settings under which the CSV of a DataFrame reads back as that DataFrame."""
    frame = result.source.frame
    text = [name for name in result.data.features if frame[name].dtype.kind == "O"]
    categorical = list(dict.fromkeys([*result.options.categorical, *text]))
    layout = {"header_row": 1, "encoding": "utf-8", "sep": ",", "decimal": "."}
    rows = {"fill_down": "none", "summary_rows": "keep"}
    return {**layout, **rows, "categorical": categorical, "task": result.data.task}


def _write(path: Path, name: str, values: dict[str, str], say: Translator) -> None:
    template = Template((ASSETS / f"{name}.py.txt").read_text(encoding="utf-8"))
    sentences = set(template.get_identifiers()) - set(values)
    worded = {key: say(f"report.{name}.{key}") for key in sentences}
    path.write_text(template.substitute(worded, **values), encoding="utf-8")
