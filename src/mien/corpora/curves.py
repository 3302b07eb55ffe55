"""Continuous targets: tables of time and value."""

from pathlib import Path

import numpy as np

from mien.errors import MienError
from mien.tables import numbers, read_table, refuse, seconds
from mien.tracks import Track

CLOCKS = ("time", "timestamp")


def read_curve(path: Path | str, task: str = "value") -> Track:
    """Read the column named for the task, or else `value`, as (step, 1). An empty value is masked.

    `time` is in seconds, and `timestamp` in milliseconds, as MuSe has it. A step lasts until the next.
    """
    table = read_table(path, CLOCKS)
    clock = next(name for name in CLOCKS if name in table)
    times = seconds(table, clock) if clock == "time" else numbers(table, clock) / 1000
    refuse(table, clock, ~np.isfinite(times), "is not a time")
    refuse(table, clock, times.duplicated(), "stands twice. Give one value for each time")
    if len(table) < 2:
        raise MienError(f"{path} has fewer than two rows, so it is no curve. Give a row for each step.")
    order = times.to_numpy().argsort()
    starts = times.to_numpy()[order]
    values = numbers(table, task if task in table else "value").to_numpy(np.float32)[order]
    # A gap in the ratings is not one long step.
    ends = np.minimum(starts + np.median(np.diff(starts)), np.r_[starts[1:], np.inf])
    return Track(starts, ends, values[:, None], np.isfinite(values))
