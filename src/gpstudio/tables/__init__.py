"""A file as people save it -> a typed table, plus notes on every change made."""

from gpstudio.tables.inputs import Inputs, LeftOut, choose_inputs
from gpstudio.tables.names import find_column
from gpstudio.tables.reader import read_table, table_from_frame
from gpstudio.tables.table import Column, DateOrder, DecimalMark, Kind, Table
from gpstudio.tables.writing import write_csv

__all__ = [
    "Column",
    "DateOrder",
    "DecimalMark",
    "Inputs",
    "Kind",
    "LeftOut",
    "Table",
    "choose_inputs",
    "find_column",
    "read_table",
    "table_from_frame",
    "write_csv",
]
