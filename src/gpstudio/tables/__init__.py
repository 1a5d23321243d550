"""A file as people save it -> a typed table, plus notes on every change made."""

from gpstudio.tables.inputs import Inputs, LeftOut, choose_inputs
from gpstudio.tables.names import find_column
from gpstudio.tables.questions import Answer, answers
from gpstudio.tables.reader import read_table, sheet_names, table_from_frame
from gpstudio.tables.table import Column, ColumnType, DateOrder, DecimalMark, Kind, Schema, Table
from gpstudio.tables.writing import write_csv

__all__ = [
    "Answer",
    "Column",
    "ColumnType",
    "DateOrder",
    "DecimalMark",
    "Inputs",
    "Kind",
    "LeftOut",
    "Schema",
    "Table",
    "answers",
    "choose_inputs",
    "find_column",
    "read_table",
    "sheet_names",
    "table_from_frame",
    "write_csv",
]
