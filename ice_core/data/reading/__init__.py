"""From a file to a table, with every assumption stated and every ambiguity asked.

Text and workbooks become a grid of cells (`delimited`, `formats`), in which `layout` finds the table and `columns`
gives each column a type. Formats with types of their own go through `typed`.
"""

from ice_core.data.reading.files import EXTENSIONS, read_file, read_table
from ice_core.data.reading.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, MAX_UNPACKED_BYTES
from ice_core.data.reading.records import Assumption, Reading

__all__ = [
    "EXTENSIONS",
    "MAX_BYTES",
    "MAX_CELLS",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "MAX_UNPACKED_BYTES",
    "Assumption",
    "Reading",
    "read_file",
    "read_table",
]
