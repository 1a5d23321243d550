"""Raw input, and its cells read as numbers, dates or labels."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype
from sklearn.utils import check_array

from gpstudio.errors import GPStudioError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Cells = Any  # one column: a pandas Series or a 1-D array
Content = Literal["number", "date", "duration", "text", "mixed"]

_HOUR = np.timedelta64(1, "h")
_PLAIN_NUMBERS = ("floating", "integer", "mixed-integer-float")  # as infer_dtype names them
_CONTENT_OF_DTYPE: dict[str, Content] = {
    **dict.fromkeys("fiu", "number"),
    "b": "text",
    "M": "date",
    "m": "duration",
}
_CONTENT_OF_TYPE: tuple[tuple[Any, Content], ...] = (
    (str | bool | np.bool_, "text"),
    (dt.date | np.datetime64 | pd.Period, "date"),
    (dt.timedelta | np.timedelta64 | dt.time, "duration"),
    (Real | Decimal, "number"),
)


class CellTypeError(GPStudioError, TypeError):
    """A cell that no table can hold. scikit-learn's contract asks for a TypeError."""


@dataclass(frozen=True, eq=False)
class RawTable:
    """A DataFrame or a 2-D array, behind one interface."""

    source: Any
    names: tuple[str, ...] | None  # None for an array
    matrix: Floats | None  # the whole table, where it holds nothing but plain numbers

    @classmethod
    def of(cls, X: Any) -> "RawTable":
        if isinstance(X := as_pandas(X), pd.DataFrame):
            plain = all(isinstance(t, np.dtype) and t.kind in "fiu" for t in X.dtypes.tolist())
            names = tuple(map(str, X.columns.tolist()))
            return cls(X, names, X.to_numpy(np.float64) if plain else None)
        if not (type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size):
            X = _checked_array(X)
        return cls(X, None, X.astype(np.float64, copy=False) if X.dtype.kind in "fiu" else None)

    def take(self, rows: Ints) -> "RawTable":
        return self if len(rows) == len(self.source) else RawTable.of(self.source.take(rows, 0))

    def cells(self, position: int) -> Cells:
        if self.names is None:
            return self.source[:, position]
        return self.source[self.source.columns[position]]

    def find(self, wanted: Sequence[str]) -> list[int]:
        """The position of each named column, which must occur exactly once."""
        names = self.names or ()
        position = {name: index for index, name in enumerate(names)}
        if missing := [name for name in wanted if name not in position]:
            raise GPStudioError("preprocessing.missing_columns", columns=missing)
        if len(position) < len(names):
            counts = Counter(names)
            if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
                raise GPStudioError("preprocessing.repeated_names", columns=repeated)
        return [position[name] for name in wanted]


def as_pandas(X: Any) -> Any:
    """Any data frame, such as polars's or pyarrow's, as one of pandas. Anything else unchanged."""
    if isinstance(X, np.ndarray | pd.DataFrame):
        return X
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        repeated = [name for name, count in Counter(X.column_names).items() if count > 1]
        raise GPStudioError("preprocessing.repeated_names", columns=repeated) from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return X
    # Column by column, since polars needs pyarrow for `to_pandas`.
    return pd.DataFrame({column.name: _cells_of(column) for column in frame.iter_columns()})


def _cells_of(column: Any) -> Cells:
    if column.dtype.is_numeric() or column.dtype in (nw.Date, nw.Datetime, nw.Duration):
        return column.to_numpy()
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(column.to_list())
    return pd.Series(column.to_list(), dtype=object)


def _checked_array(X: Any) -> NDArray[Any]:
    array: NDArray[Any] = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if np.ma.is_masked(X):
        return np.where(X.mask, np.array(None), array)
    if array.dtype.kind not in "US":
        return array
    # NumPy turns every number into text once a row holds any text.
    objects = array.astype(str).astype(object)
    for cells in objects.T:
        numbers = pd.to_numeric(np.where(cells == "nan", "", cells), errors="coerce")
        if np.array_equal(pd.isna(numbers), (cells == "") | (cells == "nan")):
            cells[:] = numbers
    return objects


def content_of(cells: Cells, name: str) -> Content:
    """What a column holds, blanks aside. Booleans count as text: they have no in-between."""
    if cells.dtype.kind in _CONTENT_OF_DTYPE:
        return _CONTENT_OF_DTYPE[cells.dtype.kind]
    if isinstance(cells.dtype, pd.CategoricalDtype | pd.StringDtype):
        return "text"
    if infer_dtype(cells) in _PLAIN_NUMBERS:
        return "number"
    found = {_content_of_cell(cell, name) for cell in _distinct(cells, name)[1] if label_of(cell)}
    return "mixed" if len(found) > 1 else next(iter(found), "number")


def _content_of_cell(cell: object, name: str) -> Content:
    if isinstance(cell, complex | np.complexfloating):
        raise GPStudioError("preprocessing.complex", column=name)
    return next((content for kind, content in _CONTENT_OF_TYPE if isinstance(cell, kind)), "text")


def _distinct(cells: Cells, name: str) -> tuple[Ints, list[Any]]:
    """Each row's index into the distinct cells, or -1 where it is missing."""
    try:
        codes, distinct = (
            cells.array.factorize() if isinstance(cells, pd.Series) else pd.factorize(cells)
        )
    except TypeError as error:
        raise CellTypeError("preprocessing.odd_cell", column=name) from error
    return codes, list(distinct)


def label_of(cell: object) -> str:
    """A cell as a category's name. 1, 1.0 and "1" read alike; a blank reads as ""."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).strip()


def read_labels(cells: Cells, name: str) -> tuple[Ints, list[str]]:
    """Row i holds `labels[codes[i]]`. Labels come in order of appearance and may repeat."""
    codes, distinct = _distinct(cells, name)
    return codes, [*map(label_of, distinct), ""]


def read_numbers(cells: Cells, name: str) -> Floats:
    """Numbers, with NaN for blanks. Durations and times of day are hours, as in `read_table`."""
    if cells.dtype.kind in "fiub":
        return np.asarray(cells, dtype=np.float64)
    if cells.dtype.kind == "m":
        return np.asarray(np.asarray(cells) / _HOUR)
    if infer_dtype(cells) in _PLAIN_NUMBERS:
        return np.where(pd.isna(cells), np.nan, cells).astype(np.float64)
    codes, distinct = _distinct(cells, name)
    return np.array([*(_number(cell, name) for cell in distinct), np.nan])[codes]


def _number(cell: Any, name: str) -> float:
    content = _content_of_cell(cell, name)
    if content == "duration":
        duration = pd.Timedelta(f"{cell:%H:%M:%S.%f}" if isinstance(cell, dt.time) else cell)
        return float(duration.to_timedelta64() / _HOUR)
    if content != "date":
        with suppress(TypeError, ValueError):
            return float(cell) if label_of(cell) else np.nan
    raise GPStudioError("preprocessing.not_a_number", column=name, cell=str(cell))


def read_dates(cells: Cells, name: str) -> Floats:
    """Days since 1970 in UTC, with NaN for blanks. A date without a time zone is taken as UTC."""
    if cells.dtype.kind != "M":
        codes, distinct = _distinct(cells, name)
        return _days(_parsed_dates(distinct, name))[codes]
    return _days(cells)


def _parsed_dates(distinct: list[Any], name: str) -> Cells:
    cells = [cell.start_time if isinstance(cell, pd.Period) else cell for cell in distinct]
    # Only year-first text is unambiguous, and a bare number could count from any epoch.
    dates = pd.to_datetime([*map(label_of, cells), ""], format="ISO8601", utc=True, errors="coerce")
    for cell, unread in zip(cells, dates.isna(), strict=False):
        if isinstance(cell, Real) or (unread and label_of(cell)):
            raise GPStudioError("preprocessing.not_a_date", column=name, cell=str(cell))
    return dates


def _days(dates: Cells) -> Floats:
    # One resolution for all, so that a date gives the same number however it was stored.
    moments = np.asarray(dates, dtype="datetime64[us]")
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
