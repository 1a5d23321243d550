"""Tables that come with their columns named: DataFrames and parquet files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.tables.cells import Cells
from gpstudio.tables.grid import RawColumn
from gpstudio.tables.layout import Region
from gpstudio.tables.names import (
    tidy_name,
    unique_names,
)
from gpstudio.tables.options import ParseOptions
from gpstudio.tables.parsing import parse_columns
from gpstudio.tables.size_limits import FILE_CELLS, check_shape
from gpstudio.tables.table import Table


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise GPStudioError("tables.file.needs-pyarrow", file=path.name) from error
    try:
        layout = parquet.read_metadata(path)
        check_shape(layout.num_rows, layout.num_columns, FILE_CELLS)
        return pd.read_parquet(path)
    except ArrowException as error:
        raise GPStudioError("tables.file.damaged", file=path.name, detail=str(error)) from error


def parse_frame(frame: pd.DataFrame, options: ParseOptions, verbatim: bool) -> Table:
    if frame.empty:
        raise GPStudioError("tables.file.no-rows")
    check_shape(len(frame), len(frame.columns), FILE_CELLS)
    given = [" ".join(map(tidy_name, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    names, notes = unique_names([name or f"column_{p + 1}" for p, name in enumerate(given)])
    series = dict(zip(names, (values for _, values in frame.items()), strict=True))
    declared = [name for name in names if isinstance(series[name].dtype, pd.CategoricalDtype)]
    columns = [RawColumn(name, _cells(values)) for name, values in series.items()]
    region = Region(columns, np.arange(1, len(frame) + 1), tuple(notes))
    table = parse_columns(region, replace(options, categorical=(*options.categorical, *declared)))
    if not verbatim:
        return table
    written = frame.reset_index(drop=True).set_axis(table.frame.columns[: len(names)], axis=1)
    return replace(table, written=written)


def _cells(values: pd.Series) -> Cells:
    if values.dtype.kind in "iuf":
        return np.asarray(values.to_numpy(float, na_value=np.nan, copy=True))
    cells = np.array(values.astype(object), dtype=object)
    cells[np.asarray(values.isna())] = None
    if values.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        # Lists and the like cannot be told apart by hashing, but their text can.
        cells[:] = [cell if pd.api.types.is_scalar(cell) else str(cell) for cell in cells]
    return cells
