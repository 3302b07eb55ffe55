"""The one reader and writer of tables, and parsers for their cells."""

from mien.tables.cells import choices, flags, matrix, numbers, refuse, seconds
from mien.tables.reading import read_table, read_text
from mien.tables.writing import write_table

__all__ = [
    "choices",
    "flags",
    "matrix",
    "numbers",
    "read_table",
    "read_text",
    "refuse",
    "seconds",
    "write_table",
]
