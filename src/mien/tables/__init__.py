"""The one reader and writer of tables, and parsers for their cells."""

from mien.tables.cells import (
    choices,
    flags,
    identifiers,
    matrix,
    numbers,
    ratings,
    refuse,
    seconds,
    whole_numbers,
)
from mien.tables.reading import read_table, read_text
from mien.tables.writing import write_table

__all__ = [
    "choices",
    "flags",
    "identifiers",
    "matrix",
    "numbers",
    "ratings",
    "read_table",
    "read_text",
    "refuse",
    "seconds",
    "whole_numbers",
    "write_table",
]
