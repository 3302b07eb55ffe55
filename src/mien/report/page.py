"""`report.html`: one recording's findings as a page."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mien.analysis.findings import BOX, Findings
from mien.analysis.presence import seconds_within
from mien.report.document import render
from mien.report.legend import legends
from mien.report.links import link
from mien.report.stretches import presence_of, stretches
from mien.storage import replacing
from mien.tracks import Array

FILE = "report.html"
ASSETS = ("report.css", "player.js", "lanes.js", "timeline.js", "people.js", "report.js")
NO_ROWS: dict[str, list[str]] = {"columns": [], "data": []}
DAMAGED = "The recording is damaged, so a part of it may be missing."


def write_report(findings: Findings, folder: Path, shareable: bool = False) -> Path:
    """Write the report. A shareable one holds no face, no words and no path or link to the recording."""
    findings = anonymised(findings) if shareable else findings
    with replacing(folder / FILE) as draft:
        draft.write_bytes(report_html(findings, link(findings.source, folder) if findings.source else None))
    return folder / FILE


def report_html(findings: Findings, address: str | None = None) -> bytes:
    title = Path(findings.recording).name or "Recording"
    notes = [note for note in (findings.damage, *findings.notes) if note]
    if not findings.duration:
        notes += findings.gaps["reason"].tolist()
    data: dict[str, Any] = {
        "title": title,
        "link": address,
        "duration": findings.duration,
        "size": findings.size,
        "model": {"name": findings.model.name, "licence": findings.model.licence},
        "notes": [note.replace(findings.recording or title, title) for note in notes],
        "tasks": legends(findings.model.tasks),
        "summary": findings.summary,
        "timeline": findings.timeline,
        "stretches": _stretches(findings).round(3).tolist(),
        "frames": findings.frames[["time", "person", *BOX]] if address and findings.size else NO_ROWS,
        "turns": findings.turns,
        "gaps": findings.gaps,
        "thumbnails": [
            (person, base64.b64encode(jpeg).decode()) for person, jpeg in findings.thumbnails.items()
        ],
    }
    return render(title, ASSETS, data)


def anonymised(findings: Findings) -> Findings:
    """Leave out faces, words and paths. The notes go too, since they name files."""
    tables = {
        name: getattr(findings, name).drop(columns=["recording", "text"], errors="ignore")
        for name in ("summary", "timeline", "turns")
    }
    return replace(
        findings, source=None, thumbnails={}, notes=(), damage=findings.damage and DAMAGED, **tables
    )


def _stretches(findings: Findings) -> Array:
    """Give each window's stretch, and the seconds of it in which its person was there."""
    spans, people = stretches(findings.timeline), findings.timeline["person"].to_numpy()
    present = np.zeros(len(spans))
    for person in set(people):
        present[people == person] = seconds_within(presence_of(findings, person), spans[people == person])
    return np.column_stack([spans, present])
