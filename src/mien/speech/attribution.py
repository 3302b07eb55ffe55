"""Who spoke each stretch of speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.speech.listening import Stretch
from mien.speech.voices import tell_apart
from mien.tracks import Array

UNSEEN = "voice "
# The most log-odds that a voice's other stretches can add to a face, or take from it.
BY_SOUND, BY_SIDE = 2.5, 20.0
DOUBT = 1.5


@dataclass(frozen=True)
class Clue:
    """All that is known of who spoke one stretch."""

    stretch: Stretch
    voiceprint: Array | None = None
    side: str = ""  # its channel, or the speaker that a transcript names
    mouths: Mapping[str, float] = field(default_factory=dict)  # face in sight -> log-odds that it speaks


def attribute(clues: Sequence[Clue], faces: Mapping[str, str], speakers: int | None = None) -> list[str]:
    """Name each stretch's speaker: a person that `faces` maps to, or else UNSEEN and a voice's number."""
    if not clues:
        return []
    seconds = np.array([clue.stretch.end - clue.stretch.start for clue in clues])
    voices, trust = _voices(clues, seconds, speakers)
    people = list(dict.fromkeys(faces[face] for clue in clues for face in clue.mouths if face in faces))
    odds = np.zeros((len(clues), len(people)))
    for row, clue in zip(odds, clues, strict=True):
        for face in clue.mouths.keys() & faces.keys():
            row[people.index(faces[face])] += clue.mouths[face]
    in_sight = odds != 0
    for voice in np.unique(voices):
        own = odds[voices == voice]
        odds[voices == voice] += np.clip((own.sum(axis=0) - own) / np.sqrt(len(own)), -trust, trust)
    for voice in np.unique(voices) if people else ():
        # Someone unseen is believed in only if the mouths in sight speak clearly against themselves.
        unseen = (voices == voice) & (odds.max(axis=1) <= 0)
        if -odds[unseen].max(axis=1, initial=-np.inf).sum() < DOUBT:
            odds[unseen] += DOUBT * in_sight[unseen]
    return [
        people[row.argmax()] if row.max(initial=0) > 0 else f"{UNSEEN}{voice}"
        for row, voice in zip(odds, voices, strict=True)
    ]


def _voices(clues: Sequence[Clue], seconds: Array, speakers: int | None) -> tuple[Array, float]:
    """Number the voices, and say how far that can be trusted."""
    sides = list(dict.fromkeys(clue.side for clue in clues if clue.side))
    sided = np.array([bool(clue.side) for clue in clues])
    if len(sides) > 1 and speakers in (None, len(sides)) and seconds[sided].sum() > seconds.sum() / 2:
        return _filled([sides.index(clue.side) for clue in clues if clue.side], sided, clues), BY_SIDE
    printed = np.array([clue.voiceprint is not None for clue in clues])
    if not printed.any():
        return np.zeros(len(clues), int), BY_SOUND
    prints = np.array([clue.voiceprint for clue in clues if clue.voiceprint is not None])
    return _filled(tell_apart(prints, seconds[printed], speakers).tolist(), printed, clues), BY_SOUND


def _filled(voices: Sequence[int], known: Array, clues: Sequence[Clue]) -> Array:
    """Give each stretch whose voice is not known that of its nearer neighbour."""
    spans = np.array([clue.stretch.span for clue in clues])
    before = np.maximum(np.cumsum(known) - 1, 0)
    after = np.minimum(np.cumsum(known) - known, len(voices) - 1)
    later = np.abs(spans[known][after, 0] - spans[:, 1]) < np.abs(spans[:, 0] - spans[known][before, 1])
    return np.array(voices)[np.where(later, after, before)]
