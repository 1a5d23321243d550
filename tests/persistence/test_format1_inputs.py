"""The inputs of the format-1 samples, against arithmetic on the numbers in their files."""

import io
import json
import pickletools
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpstudio.locales import Message
from gpstudio.persistence import format1_inputs
from gpstudio.preprocessing import schema

SAMPLES = {path.stem: path for path in Path(__file__).parents[1].glob("*/formats/v1/*.pkl")}


def stored_objects(name):
    parts = [part for _, part, _ in pickletools.genops(SAMPLES[name].read_bytes())]
    description, arrays = (part for part in parts if isinstance(part, bytes))
    archive, found = dict(np.load(io.BytesIO(arrays))), {}

    def revive(node):
        match node:
            case {"$array": number}:
                return archive[f"arr_{number}"]
            case {"$tuple": items}:
                return items
            case {"$dict": pairs}:
                return dict(pairs)
            case {"$class": "text.Message", "fields": fields}:
                return Message(**fields)
            case {"$class": kind, "fields": fields}:
                found[kind] = {"class": kind, **fields}
                return found[kind]
        return node

    json.loads(zlib.decompress(description), object_hook=revive)
    return found


def rows_of(name):
    said = json.loads(SAMPLES[name].with_suffix(".json").read_text(encoding="utf-8"))
    return pd.DataFrame(said["rows"])


def test_numbers_are_scaled_as_the_file_says():
    old, rows = stored_objects("automatic")["inputs.Preprocessor"], rows_of("automatic")
    opened = schema.read(format1_inputs.convert(old))
    outputs = pd.DataFrame(opened.transform(rows), columns=opened.output_names)
    numbers = [column for column in old["encoder"]["columns"] if column["kind"] == "number"]
    assert numbers
    for column in numbers:
        above = (rows[column["name"]] - column["low"]).fillna(column["fill_above_low"])
        expected = (above - column["mean_above_low"]) / column["scale"]
        np.testing.assert_allclose(outputs[column["name"]], expected, atol=1e-12)


@pytest.mark.parametrize(("name", "kind"), [("components", "pca"), ("kernel-components", "kpca")])
def test_projections_and_settings_are_kept(name, kind):
    found = stored_objects(name)
    old = found["inputs.Preprocessor"]
    opened = schema.read(format1_inputs.convert(old))
    assert opened.transform(rows_of(name)).shape[1] == old["projection"]["weights"].shape[1]
    assert schema.write(opened)["projection"]["kind"] == kind
    settings = format1_inputs.convert_settings(found["inputs.Preprocessing"])
    assert schema.read_settings(settings).reduction == kind
