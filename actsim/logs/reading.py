"""Picks the reader by a file's content."""

from actsim.logs.delimited import delimited_table
from actsim.logs.nested import is_json, is_mat, json_table, mat_table
from actsim.logs.source import Source, read_source, text_of
from actsim.logs.table import Table


def read_table(source: Source) -> Table:
    """The columns of a delimited, JSON or MAT file. `-` is standard input."""
    file, data = read_source(source)
    if is_mat(file, data):
        return mat_table(file, data)
    text = text_of(file, data)
    del data
    return json_table(file, text) if is_json(text) else delimited_table(file, text)
