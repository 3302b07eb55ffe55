"""A table of events or conditions, and which recordings its rows speak of."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import pandas as pd

from mien.errors import MienError
from mien.tables import read_table, refuse, seconds

# The baseline that is each person's whole recording, and the event of a table that names only groups.
WHOLE = "all"
# Each column and its other names, among them those of a BIDS events file.
NAMES = {
    "recording": ("recording", "path", "file", "filename", "file_name", "video", "audio", "clip"),
    "person": ("person",),
    "participant": ("participant", "subject", "participant_id"),
    "event": ("event", "condition", "trial_type", "label"),
    "group": ("group",),
    "start": ("start", "onset", "start_time", "begin"),
    "end": ("end", "offset", "end_time", "stop"),
    "duration": ("duration",),
}


def read_events(path: str | Path) -> pd.DataFrame:
    """Give the columns of NAMES but duration. An empty recording or person means all."""
    table = read_table(path, expect=(*NAMES["event"], "group"))
    given = {column: next((name for name in names if name in table), "") for column, names in NAMES.items()}
    if table.empty:
        raise MienError(f"{path} lists no events. Add a row for each.")
    texts = ("recording", "person", "participant", "event", "group")
    events = pd.DataFrame({column: table.get(given[column], "") for column in texts}, table.index)
    if given["event"]:
        refuse(table, given["event"], events["event"] == "", "is empty. Name the event")
    for column in ("group", "participant"):
        if events[column].nunique() > 1 and not (given["recording"] or given["person"]):
            raise MienError(f"{path} does not say which recording each {column} has. Add a column recording.")
    unread = [name for name in table if name.startswith(("start", "end", "time", "from"))]
    if unread and not given["start"]:
        raise MienError(
            f"{path} has a column '{unread[0]}' but none named start. Give start and end in seconds."
        )
    if given["start"] and not (given["end"] or given["duration"]):
        raise MienError(f"{path} says when events start but not when they end. Add a column end or duration.")
    start, end, duration = (
        seconds(table, given[column]) if given[column] else pd.Series(math.nan, table.index)
        for column in ("start", "end", "duration")
    )
    events["event"] = events["event"].replace("", WHOLE)
    events["start"] = start.fillna(0)
    events["end"] = end.fillna(events["start"] + duration).fillna(math.inf)
    refuse(
        table, given["end"] or given["duration"], events["end"] <= events["start"], "leaves the event no time"
    )
    for column in (
        "participant",
        "event",
        "group",
    ):  # "Rest" and "rest" are one condition, spelt as it first was.
        events[column] = events.groupby(events[column].str.casefold())[column].transform("first")
    events.attrs["path"] = str(path)
    return events


def find_baseline(events: pd.DataFrame | None, baseline: str | None) -> str | None:
    """Give the baseline's name as the events spell it, or refuse one that is not among them."""
    if baseline is None:
        return None
    if events is None:
        raise MienError("A baseline needs events to compare with it. Add --events FILE.")
    names = {WHOLE: WHOLE} | {name.casefold(): name for name in events["event"]}
    if baseline.strip().casefold() not in names:
        choices = ", ".join(names.values())
        raise MienError(
            f"{events.attrs['path']} has no event {baseline!r}. Choose a baseline from {choices}."
        )
    return names[baseline.strip().casefold()]


def assign_events(events: pd.DataFrame, recordings: Iterable[str]) -> tuple[pd.DataFrame, list[str]]:
    """Give a row per event and recording, and the names in the table that fit no recording.

    A name is the end of a recording's path, or the other way about, with or without the extension.
    """
    recordings = list(recordings)
    by_ending, by_path = defaultdict(list), defaultdict(list)
    for recording in recordings:
        parts = _parts(recording)
        by_path[parts].append(recording)
        for ending in {parts, (*parts[:-1], PurePosixPath(parts[-1]).stem)}:
            for cut in range(len(ending)):
                by_ending[ending[cut:]].append(recording)
    fitting = {"": recordings}
    for name in set(events["recording"]) - {""}:
        parts = _parts(name)
        longer = (by_path.get(parts[cut:]) for cut in range(len(parts)))
        found = by_path.get(parts) or by_ending.get(parts) or next(filter(None, longer), [])
        fitting[name] = [name] if name in found else found
        if len(fitting[name]) > 1:
            cause = f"fits both {found[0]} and {found[1]}. Give more of its path"
            refuse(events, "recording", events["recording"] == name, cause)
    assigned = events.assign(recording=events["recording"].map(fitting)).explode("recording")
    return assigned.dropna(subset="recording"), sorted(
        name for name, found in fitting.items() if name and not found
    )


def _parts(path: str) -> tuple[str, ...]:
    # macOS stores accents apart from their letters, and people type them joined.
    folded = unicodedata.normalize("NFC", path).replace("\\", "/").casefold()
    return PurePosixPath(folded).parts or ("",)
