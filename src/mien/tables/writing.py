"""Writing CSV that is whole or absent, and that a spreadsheet never runs."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd

from mien.storage import replacing

# What a spreadsheet would run. Leading apostrophes count, so that the guard can always be undone.
FORMULA = r"'*(?:[=@\t\r]|[+-](?!\d+\.?\d*(?:[eE][+-]?\d+)?$))"
_FORMULA = re.compile(FORMULA)
# Cells held as Python objects at a time.
CELLS = 200_000


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV. Text that looks like a formula gets an apostrophe, which `read_table` takes off."""
    # pandas' own writer works column by column, which costs more than analysing a short clip.
    types = table.dtypes.tolist()
    worded = [at for at, dtype in enumerate(types) if dtype.kind not in "fiub"]
    narrow = [at for at, dtype in enumerate(types) if dtype in (np.float32, np.float16)]
    step = max(1, CELLS // max(1, len(types)))
    with (
        replacing(Path(path)) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_guard, table.columns))
        for first in range(0, len(table), step):
            cells = table.iloc[first : first + step].to_numpy(object, copy=True)
            missing = pd.isna(cells)
            # As 64-bit floats these would show digits that they never had.
            cells[:, narrow] = cells[:, narrow].astype(np.float32).astype(str)
            cells[:, worded] = np.frompyfunc(_guard, 1, 1)(cells[:, worded])
            cells[missing] = ""
            writer.writerows(cells.tolist())


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
