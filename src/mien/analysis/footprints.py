"""Recognising people in another analysis of the same recording, which may number and divide them otherwise.

A face is the same if it is in the same place at the same time, and a voice if it speaks at the same times.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from mien.analysis.columns import spans_of
from mien.analysis.people import people_of
from mien.analysis.result import Result
from mien.intervals import contains, intersection, seconds_within, union
from mien.labels import BOX
from mien.tracks import Array
from mien.windows import FPS

# Sightings and spans that are kept of a person: enough to tell shares to within about 5%.
SAMPLES = 100
# The share of a footprint that one person must hold. Of two voices taken for one, neither does.
MOST = 2 / 3
WHOLE = (0.0, math.inf)


@dataclass(frozen=True)
class Footprint:
    """When and where some people were seen and heard, perhaps thinned out. It holds no picture or word."""

    faces: list[list[float]]  # time, then the box as in `Result.frames`
    speech: list[list[float]]  # start, end
    words: list[list[float]]
    seen: float  # seconds, before thinning
    heard: float


def footprint(
    result: Result, people: Collection[str], span: tuple[float, float] = WHOLE, thin: bool = True
) -> Footprint:
    frames = result.frames
    faces = frames[["time", *BOX]][frames["time"].between(*span) & frames["person"].isin(people)].to_numpy(
        float
    )
    speech = intersection(speech_of(result, people), [span])
    kept = [
        rows[:: math.ceil(len(rows) / SAMPLES) or 1] if thin else rows
        for rows in (faces, speech, intersection(_present(result, people, "words"), [span]))
    ]
    faces_kept, speech_kept, words_kept = (rows.round(3).tolist() for rows in kept)
    return Footprint(faces_kept, speech_kept, words_kept, len(faces) / FPS, float(np.diff(speech).sum()))


def speech_of(result: Result, people: Collection[str]) -> Array:
    """Give the spans in which people are heard or, if voices were not read, in which they have words."""
    signals = set(result.presence["signal"].unique())
    return _present(result, people, next((one for one in ("voice", "words") if one in signals), "body"))


def sightings_shared(known: Footprint, result: Result, person: str) -> Array:
    """Tell for each of a footprint's sightings whether its centre lies in the person's box at that time."""
    return np.isfinite(_misfits(known, result, person))


def _misfits(known: Footprint, result: Result, person: str) -> Array:
    """Give how far each sighting's box is from the person's, or infinity where its centre lies outside."""
    faces = np.reshape(known.faces, (-1, 5))
    own = result.frames.loc[result.frames["person"] == person, ["time", *BOX]].to_numpy(float)
    if not len(own):
        return np.full(len(faces), np.inf)
    near = own[np.searchsorted((own[1:, 0] + own[:-1, 0]) / 2, faces[:, 0])]
    centres = faces[:, 1:3] + faces[:, 3:] / 2 - near[:, 1:3]
    inside = ((centres >= 0) & (centres <= near[:, 3:])).all(axis=1)
    timely = abs(near[:, 0] - faces[:, 0]) < 1.5 / FPS
    return np.where(inside & timely, abs(faces - near)[:, 1:].sum(axis=1), np.inf)


def seconds_shared(known: Footprint, result: Result, person: str) -> tuple[float, float]:
    """Estimate for how long a footprint is this person's face, and for how long their speech."""
    seen = sightings_shared(known, result, person).mean() if known.faces else 0.0
    return float(seen * known.seen), _speech_shared(known, result, person)


def _speech_shared(known: Footprint, result: Result, person: str) -> float:
    speech = np.reshape(known.speech, (-1, 2))
    heard = seconds_within(speech_of(result, [person]), speech).sum() / (np.diff(speech).sum() or 1.0)
    return float(heard * known.heard)


def recognise(
    known: Footprint, result: Result, span: tuple[float, float] = WHOLE, as_part: bool = False
) -> str | None:
    """Name the person who holds most of a footprint: of its face if that is seen, or else of its speech.

    Where faces overlap, a sighting is that of the box that fits it best. The speech must also be most of what
    that person says in the span, unless it may be only a part.
    """
    people = _met(known, result)
    misfits = np.array([_misfits(known, result, person) for person in people])  # (person, sighting)
    if np.isfinite(misfits).any():
        held = np.isfinite(misfits) & (misfits == misfits.min(axis=0))
        shares = held.sum(axis=1) / held.any(axis=0).sum()
        people = [person for person, share in zip(people, shares, strict=True) if share >= MOST]
        if len(people) == 1:
            return people[0]
    found = [
        person
        for person in people
        if (heard := _speech_shared(known, result, person)) > MOST * known.heard
        and (as_part or heard > np.diff(intersection(speech_of(result, [person]), [span])).sum() / 2)
    ]
    return found[0] if len(found) == 1 else None


def renumbered(old: Result, new: Result) -> list[str]:
    """Give the names that both analyses use, but not clearly for the same person."""
    names = [name for name in people_of(old) if name in people_of(new)]
    if len(people_of(old)) == len(people_of(new)) == 1:
        return []
    return [name for name in names if recognise(footprint(old, [name]), new) != name]


def _met(known: Footprint, result: Result) -> list[str]:
    """Name those who are there at any of a footprint's times. Nobody else can hold a part of it."""
    moments = np.reshape(known.faces, (-1, 5))[:, :1] + np.array([-2, 2]) / FPS
    seen = result.frames["person"][contains(moments, result.frames["time"].to_numpy(float))]
    heard = result.presence["person"][seconds_within(known.speech, spans_of(result.presence)) > 0]
    return list(dict.fromkeys([*seen.unique(), *heard.unique()]))


def _present(result: Result, people: Collection[str], signal: str) -> Array:
    presence = result.presence
    return union(spans_of(presence)[presence["person"].isin(people) & (presence["signal"] == signal)])
