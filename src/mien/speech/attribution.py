"""Who spoke each stretch of speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mien.speech.listening import Stretch
from mien.speech.voices import tell_apart
from mien.tracks import Array

UNSEEN = "voice "
# Log-odds that the mouths in sight must have against them, in all, before a voice is believed to be unseen.
# It takes more if that voice is a face's at other times.
DOUBT, DOUBT_IF_SEEN = 1.5, 4.0


class Trust(NamedTuple):
    """What it is worth, in log-odds for a face, that stretches share a voice."""

    together: float  # the most that a voice's other stretches can add or take away
    rival: float  # against each voice but the one that fits the face best


BY_SOUND, BY_SIDE = Trust(2.5, 2.0), Trust(20.0, 100.0)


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
    if people:
        odds = _weighed_by_voice(odds, voices, trust)
    return [
        people[row.argmax()] if row.max(initial=0) > 0 else f"{UNSEEN}{voice}"
        for row, voice in zip(odds, voices, strict=True)
    ]


def _weighed_by_voice(mouths: Array, voices: Array, trust: Trust) -> Array:
    """Let each voice's stretches speak for one another. Odds are (stretch, person), 0 if out of sight."""
    # How far each person is ahead of the likeliest other speaker, who may be unseen.
    second, first = np.sort(np.pad(mouths, ((0, 0), (1, 0))), axis=1)[:, -2:, None].swapaxes(0, 1)
    lead = mouths - np.where(mouths == first, second, first)
    groups = [voices == voice for voice in np.unique(voices)]
    best = np.array([lead[own].sum(axis=0) / np.sqrt(own.sum()) for own in groups]).argmax(axis=0)
    odds = mouths.copy()
    for voice, own in enumerate(groups):
        others = (lead[own].sum(axis=0) - lead[own]) / np.sqrt(own.sum())
        # Stretches that contradict each other are probably of two voices that were not told apart.
        accord = (lead[own].sum(axis=0) / (np.abs(lead[own]).sum(axis=0) + 1e-9)) ** 2
        odds[own] += accord * others.clip(-trust.together, trust.together) - trust.rival * (best != voice)
        unseen = own & (odds.max(axis=1) <= 0)
        doubt = DOUBT if unseen.sum() == own.sum() else DOUBT_IF_SEEN
        if -odds[unseen].max(axis=1).sum() < doubt:
            odds[unseen] += doubt * (mouths[unseen] != 0)
    return odds


def _voices(clues: Sequence[Clue], seconds: Array, speakers: int | None) -> tuple[Array, Trust]:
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
