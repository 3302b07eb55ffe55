"""Readings as annotations: ELAN and Praat tiers, subtitles, and speaker turns as RTTM."""

import html
import json
import math
import mimetypes
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mien.analysis.columns import spans_of
from mien.analysis.footprints import footprint
from mien.analysis.measures import TOTALS
from mien.analysis.people import people_of, presence_of
from mien.analysis.result import CORRECTED, Result
from mien.analysis.revision import columns_of, taken
from mien.analysis.summary import stretches
from mien.corpora.elan import ORIGINS
from mien.intervals import seconds_within
from mien.labels import MEASURES
from mien.report.document import link
from mien.report.legend import legends
from mien.report.stretches import Run, corrected_runs, runs

WORDS, MEASURE, ACTIVITY = "text", "measure", "activity"
# Tier -> the kinds of activity that it holds.
ACTIVITIES = {
    "turns": ("turn", "backchannel"),
    "interruptions": ("interruption",),
    "overlap": ("overlap",),
    "laughter": ("laughter",),
}
# XML cannot hold most of these at all, and a line break would end a subtitle.
CONTROLS = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]+")


class Tier(NamedTuple):
    name: str
    person: str
    kind: str  # a task, WORDS, CORRECTED, MEASURE or ACTIVITY
    runs: list[Run]


def tiers(result: Result) -> list[Tier]:
    """Give each person a tier of the first task's readings, and any of their words and corrections."""
    main = legends(result.model.tasks)[0]
    readings, turns = runs(result.timeline, main), result.turns
    found, marks = [], corrected_runs(result.timeline, main)
    for person in people_of(result):
        name, own = CONTROLS.sub(" ", person), turns[turns["person"] == person]
        found.append(Tier(name, name, main.name, _apart(readings.get(person, []))))
        if words := _apart(list(map(Run, own["start"], own["end"], own["text"]))):
            found.append(Tier(f"{name} words", name, WORDS, words))
        if corrected := _apart(marks.get(person, [])):
            found.append(Tier(f"{name} {CORRECTED}", name, CORRECTED, corrected))
    return found


def measure_tiers(result: Result) -> list[Tier]:
    """Give each person a tier for each measure that they have, and for each kind of activity."""
    timeline, activity, found = columns_of(result.timeline), columns_of(result.activity), []
    spans, main = stretches(timeline), next(iter(result.model.tasks))
    measures = [name for name in timeline if name in MEASURES and name not in (*TOTALS, main)]
    for person in people_of(result):
        name, rows = CONTROLS.sub(" ", person), np.flatnonzero(timeline["person"] == person)
        for measure in measures:
            values = zip(spans[rows].tolist(), timeline[measure][rows].astype(float).tolist(), strict=True)
            own = [Run(start, end, f"{value:.2f}") for (start, end), value in values if not math.isnan(value)]
            found.append(Tier(f"{name} {measure}", name, MEASURE, _apart(own)))
        for tier, kinds in ACTIVITIES.items():
            events = taken(activity, (activity["person"] == person) & np.isin(activity["kind"], kinds))
            own = list(map(Run, events["start"].tolist(), events["end"].tolist(), events["kind"]))
            found.append(Tier(f"{name} {tier}", name, ACTIVITY, _apart(own)))
    laughs = [
        Run(start, end, "laughter") for start, end in spans_of(activity)[activity["person"] == ""].tolist()
    ]
    return [tier for tier in (*found, Tier("someone's laughter", "", ACTIVITY, _apart(laughs))) if tier.runs]


def tier_origins(result: Result) -> dict[str, Any]:
    """Give what is written on each tier of readings, and whose it is, to tell later what a person changed."""
    people = {CONTROLS.sub(" ", person): person for person in people_of(result)}
    return {
        tier.name: {
            "person": tier.person,
            "annotations": [(round(start * 1000), round(end * 1000), text) for start, end, text in tier.runs],
            "footprint": vars(footprint(result, [people[tier.person]])),
        }
        for tier in tiers(result)
        if tier.kind not in (WORDS, CORRECTED)
    }


def write_elan(result: Result, path: Path, home: Path | None = None) -> None:
    from pympi import Eaf

    main = legends(result.model.tasks)[0]
    document = Eaf(author="mien")
    document.remove_tier("default")
    document.add_property(ORIGINS, json.dumps(tier_origins(result)))
    document.add_linguistic_type(WORDS)
    document.add_linguistic_type(main.name)
    if main.labelled:
        # With a vocabulary, ELAN offers the labels in a menu to whoever corrects them.
        document.add_language("und")
        document.add_controlled_vocabulary(main.name)
        for index, label in enumerate(main.paints):
            document.add_cv_entry(main.name, f"label{index}", [(label, "und", None)])
        document.linguistic_types[main.name]["CONTROLLED_VOCABULARY_REF"] = main.name
    if media := result.source:
        kind = mimetypes.guess_type(media)[0] or ("video/*" if result.size else "audio/*")
        document.add_linked_file(media.as_uri(), link(media, home or path.parent), kind)
    for tier in tiers(result) + measure_tiers(result):
        if tier.kind not in document.linguistic_types:
            document.add_linguistic_type(tier.kind)
        document.add_tier(tier.name, ling=tier.kind, part=tier.person)
        for start, end, text in tier.runs:
            document.add_annotation(tier.name, round(start * 1000), round(end * 1000), text)
    document.to_file(path)


def write_textgrid(result: Result, path: Path) -> None:
    from praatio import textgrid

    # Praat opens no grid without a tier.
    found = tiers(result) + measure_tiers(result) or [Tier("nobody", "", "", [])]
    end = max([result.duration, *(run.end for tier in found for run in tier.runs)])
    grid = textgrid.Textgrid(0, end)
    for tier in found:
        grid.addTier(textgrid.IntervalTier(tier.name, tier.runs, 0, end))
    grid.save(str(path), format="long_textgrid", includeBlankSpaces=True)


def write_vtt(result: Result, path: Path) -> None:
    import pysubs2

    subtitles = pysubs2.SSAFile()
    for tier in tiers(result):
        for start, end, text in tier.runs:
            worded = {WORDS: f"“{text}”", CORRECTED: f"({text} by a person)"}.get(tier.kind, text)
            # pysubs2 would read a backslash as the start of a SubStation code.
            line = html.escape(f"{tier.person}: {worded}", quote=False).replace("\\", "&#92;")
            subtitles.append(pysubs2.SSAEvent(round(start * 1000), round(end * 1000), text=line))
    subtitles.save(str(path), format_="vtt", keep_ssa_tags=True)


def write_rttm(result: Result, path: Path) -> None:
    """Write who speaks when in NIST's RTTM. Speech that a person reassigned has a confidence, of 1."""
    file, turns, lines = re.sub(r"\s", "_", Path(result.recording).stem), result.turns, []
    has_voices = (result.presence["signal"] == "voice").any()
    for person in people_of(result):
        own, name = turns[turns["person"] == person], re.sub(r"\s", "_", person)
        spans = presence_of(result, person, "voice") if has_voices else spans_of(own)
        corrected = seconds_within(spans_of(own[own[CORRECTED] != ""]) if CORRECTED in own else [], spans)
        for (start, end), seconds in zip(spans.tolist(), corrected, strict=True):
            confidence = "1.0" if seconds > (end - start) / 2 else "<NA>"
            times = f"{start:.3f} {end - start:.3f}"
            lines.append((start, f"SPEAKER {file} 1 {times} <NA> <NA> {name} {confidence} <NA>\n"))
    path.write_text("".join(line for _, line in sorted(lines)), "utf-8")


def _apart(spans: list[Run]) -> list[Run]:
    """Fit runs to a tier, where times are whole milliseconds and nothing overlaps."""
    fitted: list[Run] = []
    for run in sorted(spans):
        start, end = max(round(run.start, 3), fitted[-1].end if fitted else 0), round(run.end, 3)
        text = CONTROLS.sub(" ", run.text).strip()
        if text and end > start:
            fitted.append(Run(start, end, text))
        elif text and fitted:
            fitted[-1] = fitted[-1]._replace(text=f"{fitted[-1].text} {text}")
    return fitted
