"""A study's files for programs: its models, records, scripts and stored data."""

import json
import shutil
from pathlib import Path
from typing import get_args

import pandas as pd

from gpstudio.locales import Language
from gpstudio.model_file import save_model
from gpstudio.report import records, scripts
from gpstudio.report.stored import STUDY_FILE, write_study
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult
from gpstudio.tables import write_csv
from gpstudio.tables.table import kind_of

NAMES_FILE = "names_template.csv"
_METADATA_FILE = "model_metadata.json"
_LISTED_CATEGORIES = 20  # of one column, in the table of names


def write_study_files(
    result: StudyResult, origin: Path | None, folder: Path, stamp: str, say: Translator
) -> None:
    """A restyled folder keeps the models of its `origin`, byte for byte, and their versions."""
    models = {records.MODEL_FILE: result.model, records.FINAL_MODEL_FILE: result.final_model}
    for name, model in models.items():
        if model is not None and origin is None:
            save_model(model, folder / name)
        elif model is not None and origin is not None:
            shutil.copyfile(origin / name, folder / name)
    inputs, as_read = scripts.copy_inputs(folder, result), Translator(say.language)
    metadata = records.model_metadata(result, inputs, as_read)
    if origin is not None and (origin / _METADATA_FILE).is_file():
        metadata["versions"] = json.loads((origin / _METADATA_FILE).read_bytes())["versions"]
    records.write_json(folder / _METADATA_FILE, metadata)
    records.write_json(folder / "results.json", records.results(result, as_read))
    scripts.write_predict_script(folder, result, as_read)
    scripts.write_repro_script(folder, stamp, result, inputs, as_read)
    write_study(result, folder / STUDY_FILE)
    write_csv(_names(result, say), folder / NAMES_FILE)


def _names(result: StudyResult, say: Translator) -> pd.DataFrame:
    """Every name that the report shows, as a table to fill in and pass to `render`."""
    data, known = result.data, say.names
    related = result.borrowing.quantities if result.borrowing else ()
    columns = [*data.features, data.target, *(each.column for each in related)]
    labels = [*data.classes, *(each.level for each in related if each.level is not None)]
    for _, values in data.frame[list(data.features)].items():
        if kind_of(values) == "category" and values.nunique() <= _LISTED_CATEGORIES:
            labels += sorted(map(str, values.dropna().unique()))
    originals = list(dict.fromkeys([*columns, *labels]))
    return pd.DataFrame(
        {
            "column": originals,
            **{
                f"name_{k}": [known.names.get(k, {}).get(o, "") for o in originals]
                for k in get_args(Language)
            },
            "unit": [known.unit(o, say.language) if o in columns else "" for o in originals],
        }
    )
