"""Writing CSV that is whole or absent, and that a spreadsheet never runs."""

import re
from pathlib import Path

import pandas as pd

from mien.storage import replacing

# What a spreadsheet would run. Leading apostrophes count, so that the guard can always be undone.
FORMULA = r"'*(?:[=@\t\r]|[+-](?!\d+\.?\d*(?:[eE][+-]?\d+)?$))"
_FORMULA = re.compile(FORMULA)


def write_table(table: pd.DataFrame, path: Path, float_format: str | None = None) -> None:
    """Write a CSV. Text that looks like a formula gets an apostrophe, which `read_table` takes off."""
    guarded = table.rename(columns=_guard)
    for name in guarded.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = guarded[name].map(_guard)
    with replacing(Path(path)) as draft:
        guarded.to_csv(
            draft,
            index=False,
            float_format=float_format,
            # With this ending a cell that holds either of its characters is quoted.
            lineterminator="\r\n",
            compression=None,
            errors="backslashreplace",
        )


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
