"""The files that sum a batch up: summary.csv, failures.csv and the index page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mien.batch.folders import OVERVIEW_FILES
from mien.batch.settings import Entry, Settings
from mien.report import page
from mien.report.events import find_baseline, read_events
from mien.report.index import write_index
from mien.tables import write_table


def events_of(settings: Settings) -> tuple[pd.DataFrame | None, str | None]:
    events = read_events(settings.events) if settings.events else None
    return events, find_baseline(events, settings.baseline)


def write_overview(entries: Sequence[Entry], out: Path, settings: Settings) -> Path | None:
    """Give the page to open first, if there is one."""
    columns = dict.fromkeys(column for entry in entries for column in entry.columns) or ["recording"]
    rows = [dict(zip(entry.columns, row, strict=True)) for entry in entries for row in entry.rows]
    summary = pd.DataFrame(rows, columns=list(columns))
    folders = {str(entry.recording): entry.folder for entry in entries if entry.folder}
    failures = {str(entry.recording): entry.failure for entry in entries if entry.failure}
    write_table(summary, out / "summary.csv")
    if failures:
        write_table(pd.DataFrame(failures.items(), columns=["recording", "cause"]), out / "failures.csv")
    else:
        (out / "failures.csv").unlink(missing_ok=True)
    if len(entries) > 1 or settings.events:
        return write_index(out, folders, summary, failures, *events_of(settings), settings.shareable)
    return next((folder / page.FILE for folder in folders.values()), None)
