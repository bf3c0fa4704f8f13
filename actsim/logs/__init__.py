"""Logs and tables of cases, read as people save them."""

from actsim.logs.cases import Cases, read_cases
from actsim.logs.log import Log, read_log
from actsim.logs.reading import read_table
from actsim.logs.table import Column, Table

__all__ = ["Cases", "Column", "Log", "Table", "read_cases", "read_log", "read_table"]
