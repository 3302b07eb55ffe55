"""`report.html`: one recording's result as a page."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mien.analysis.measures import TOTALS
from mien.analysis.people import presence_of
from mien.analysis.result import Result
from mien.analysis.summary import stretches
from mien.intervals import seconds_within
from mien.labels import BOX
from mien.report.document import link, render
from mien.report.legend import legends
from mien.report.sharing import anonymised
from mien.storage import write_whole
from mien.windows import FPS

FILE = "report.html"
PARTS = ("measures", "readings", "player", "lanes", "timeline", "people", "overview", "transcript", "layout")
ASSETS = ("report.css", *(f"{part}.js" for part in PARTS), "report.js")
# A smile is a run of frames in which `smile` is at least this, and that lasts at least so many seconds.
SMILE, SHORTEST_SMILE = 0.5, 0.5
# The timeline's columns that the page does not draw.
UNDRAWN = ["recording", "start", "end", "seconds", "signals", "text", *TOTALS]


def write_report(
    result: Result, folder: Path, alias: str = "", index: str | None = None, home: Path | None = None
) -> Path:
    """Write the report. With an `alias` for the recording it is shareable: no face, no words and no path.

    `index` is the address of the page that lists it, and `home` the folder that it will be moved to.
    """
    result, index = (anonymised(result, alias), None) if alias else (result, index)
    address = link(result.source, home or folder) if result.source else None
    write_whole(folder / FILE, report_html(result, address, index))
    return folder / FILE


def report_html(result: Result, address: str | None = None, index: str | None = None) -> bytes:
    data = report_data(result, address)
    return render(
        data["title"], ASSETS, data | {"index": index, "faces": face_boxes(result) if address else {}}
    )


def report_data(result: Result, address: str | None) -> dict[str, Any]:
    """Give what the report's scripts draw. `address` is where a browser finds the recording."""
    title = Path(result.recording).name or "Recording"
    notes = [note for note in (result.damage, *result.notes) if note]
    if not result.duration:
        notes += result.gaps["reason"].tolist()
    return {
        "title": title,
        "link": address,
        "duration": result.duration,
        "size": result.size,
        "model": {"name": result.model.name, "licence": result.model.licence},
        "notes": [note.replace(result.recording or title, title) for note in notes],
        "tasks": legends(result.model.tasks),
        "summary": result.summary,
        "timeline": _windows(result),
        "turns": result.turns,
        "laughter": result.activity[result.activity["kind"] == "laughter"],
        "smiles": _smiles(result),
        "labels": result.labels,
        "gaps": result.gaps,
        "thumbnails": [
            (person, base64.b64encode(jpeg).decode()) for person, jpeg in result.thumbnails.items()
        ],
    }


def face_boxes(result: Result) -> dict[str, pd.DataFrame]:
    """Give each person's boxes in time order, which are most of a long video's report."""
    return {
        str(person): boxes for person, boxes in result.frames[["time", *BOX]].groupby(result.frames["person"])
    }


def _smiles(result: Result) -> list[dict[str, Any]] | None:
    """Give each smile's broadest frame, since a window's mean would hide a short one. None if unmeasured."""
    frames = result.frames
    if "smile" not in frames:
        return None
    people, times, widths = (frames[name].to_numpy() for name in ("person", "time", "smile"))
    if np.isnan(widths).all():
        return None
    smiles, is_smile = [], widths >= SMILE
    for person in sorted(set(people[is_smile])):
        points = np.c_[times, widths][is_smile & (people == person)]
        for run in np.split(points, np.flatnonzero(np.diff(points[:, 0]) > SHORTEST_SMILE) + 1):
            if np.ptp(run[:, 0]) + 1 / FPS >= SHORTEST_SMILE:
                time, smile = run[run[:, 1].argmax()].round(3).tolist()
                smiles.append({"person": person, "time": time, "smile": smile})
    return smiles


def _windows(result: Result) -> pd.DataFrame:
    """Give the timeline with each window's stretch, and the seconds of it in which its person was there."""
    spans, people = stretches(result.timeline), result.timeline["person"].to_numpy()
    present = np.zeros(len(spans))
    for person in set(people):
        present[people == person] = seconds_within(presence_of(result, person), spans[people == person])
    drawn = result.timeline.drop(
        columns=[name for name in UNDRAWN if name not in result.model.tasks], errors="ignore"
    )
    return drawn.assign(**{"from": spans[:, 0], "to": spans[:, 1], "present": present})
