"""ELAN files: those that `mien analyze --export elan` wrote and a person corrected, or a person's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname
from xml.etree import ElementTree

import pandas as pd

from mien.corpora.files import find_files
from mien.errors import MienError
from mien.labels import NEUTRAL, SENTIMENT_OF, SENTIMENTS, canonical

# The names that an analysis gives mean nothing outside its recording.
UNNAMED = re.compile(r"((person|off-screen) \d+)?")


@dataclass(frozen=True)
class Tier:
    name: str
    person: str
    task: str  # "text" for words, and "" for a tier that mien has no use for
    notes: list[tuple[float, float, str]]


def read(root: Path) -> pd.DataFrame:
    """It needs .eaf files with a tier of emotions or sentiments."""
    return pd.DataFrame(row for path in find_files(root, r".*\.eaf") for row in _rows(path))


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    # pympi refuses files without a schema address, which other programs leave out.
    try:
        document = ElementTree.parse(path).getroot()
        tiers = list(_tiers(document))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise MienError(f"{path} is not a whole ELAN file ({error}). Save it again from ELAN.") from error
    labelled = [tier for tier in tiers if tier.task not in ("", "text")]
    if not labelled:
        return
    recording, origin = _recording(path, document)
    # A tier keeps the analysis's name for its person even when the participant is given a real one.
    analysed = {tier.person: tier.name for tier in labelled if UNNAMED.fullmatch(tier.name)}
    alone = len({tier.person for tier in labelled}) == 1 and "person 1" in analysed.values()
    rows: dict[tuple[str, float, float], dict[str, Any]] = {}
    for tier in labelled:
        local = f"{recording.parent.name}/{recording.stem}/{tier.person}".rstrip("/")
        for start, end, label in tier.notes:
            row = {
                "path": recording,
                "start": start + origin,
                "end": end + origin,
                "speaker": local if UNNAMED.fullmatch(tier.person) else tier.person,
                "person": "" if alone else analysed.get(tier.person, ""),
                "text": _words(tiers, tier.person, start, end),
            }
            rows.setdefault((tier.person, start, end), row)[tier.task] = canonical(label)
    yield from rows.values()


def _tiers(document: ElementTree.Element) -> Iterator[Tier]:
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")}
    spans = {
        note.get("ANNOTATION_ID"): [slots[note.get(f"TIME_SLOT_REF{edge}")] for edge in (1, 2)]
        for note in document.iter("ALIGNABLE_ANNOTATION")
    }
    for note in document.iter("REF_ANNOTATION"):
        spans[note.get("ANNOTATION_ID")] = spans.get(note.get("ANNOTATION_REF"), [None, None])
    listed = {
        kind.get("LINGUISTIC_TYPE_ID")
        for kind in document.iter("LINGUISTIC_TYPE")
        if kind.get("CONTROLLED_VOCABULARY_REF")
    }
    for tier in document.iter("TIER"):
        notes = []
        for note in tier.iterfind("ANNOTATION/*"):
            start, end = spans.get(note.get("ANNOTATION_ID"), [None, None])
            value = note.findtext("ANNOTATION_VALUE", "").strip()
            if value and start and end and int(end) > int(start):
                notes.append((int(start) / 1000, int(end) / 1000, value))
        kind, name = tier.get("LINGUISTIC_TYPE_REF", ""), tier.get("TIER_ID", "")
        task = _task(kind.lower(), name.lower(), [canonical(value) for *_, value in notes], kind in listed)
        yield Tier(
            name,
            tier.get("PARTICIPANT") or ("" if name.lower() == task else name),
            task,
            sorted(notes),
        )


def _task(kind: str, name: str, labels: list[str], listed: bool) -> str:
    for task in ("text", "emotion", "sentiment"):
        if task in (kind, name):
            return task
    for task, known in (("emotion", SENTIMENT_OF), ("sentiment", SENTIMENTS)):
        felt = [label in known for label in labels if label != NEUTRAL]
        if labels and sum(felt) >= len(felt) / 2:
            return task
    return kind if listed else ""


def _words(tiers: list[Tier], person: str, start: float, end: float) -> str:
    spoken = (note for tier in tiers if (tier.task, tier.person) == ("text", person) for note in tier.notes)
    return " ".join(text for first, last, text in spoken if start <= (first + last) / 2 < end)


def _recording(path: Path, document: ElementTree.Element) -> tuple[Path, float]:
    """Find the linked recording as ELAN does, and the time in it at which the annotations' clock starts."""
    for link in document.iter("MEDIA_DESCRIPTOR"):
        relative, address = (
            link.get(key, "").replace("\\", "/") for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
        )
        relative = relative.removeprefix("file:/").removeprefix("file:")
        whole = url2pathname(urlparse(address).path)
        for place in (unquote(relative), relative, whole, Path(whole).name):
            if (path.parent / place).is_file():
                origin = link.get("TIME_ORIGIN", "")
                return (path.parent / place).resolve(), int(origin) / 1000 if origin.isdecimal() else 0.0
    raise MienError(
        f"{path} links to no recording that is here. Put the recording beside it, or link it in ELAN."
    )
