"""Which trails are one person's, and which are nobody's."""

from collections.abc import Sequence
from itertools import compress
from typing import Literal

import numpy as np

from mien.faces.recognition import Recognizer
from mien.faces.trails import Trail

GLIMPSE = 0.9  # seconds
LONGEST_LAPSE = 3.0  # seconds for which a lost face is expected back in its place
NEARBY = 0.5  # see `Region.distance`
# A face is a picture if, watched this many frames or more, it changes shape in under this share of them.
WATCHED, RARELY = 8, 0.01


def group(trails: Sequence[Trail], recognizer: Recognizer) -> list[list[Trail]]:
    """Give each trail, longest first, to the most alike person who was not in sight at the time."""
    starts, ends = np.array([(trail.start, trail.end) for trail in trails]).reshape(-1, 2).T
    if not len(trails) or starts.max() <= ends.min():
        return [[trail] for trail in trails]
    prints = np.stack([trail.faceprint() for trail in trails])
    owners = np.full(len(trails), -1)
    sums, count = np.zeros_like(prints), 0
    for index in sorted(range(len(trails)), key=lambda index: -trails[index].frames):
        trail, placed = trails[index], owners >= 0
        lapses = np.maximum(starts - trail.end, trail.start - ends)
        margins = recognizer.compare(sums[:count], prints[index])
        close = np.flatnonzero(placed & (lapses > 0) & (lapses <= LONGEST_LAPSE)).tolist()
        margins[[owners[other] for other in close if _continues(trail, trails[other])]] += recognizer.doubt
        margins[owners[placed & (lapses <= 0)]] = -1
        owners[index] = owner = int(margins.argmax()) if count and margins.max() > 0 else count
        count = max(count, owner + 1)
        sums[owner] += trail.frames**0.5 * prints[index]
    return [list(compress(trails, owners == owner)) for owner in range(count)]


def _continues(one: Trail, other: Trail) -> bool:
    earlier, later = (one, other) if one.start < other.start else (other, one)
    places = earlier.region, earlier.heading(later.start)
    return min(later.first.distance(place) for place in places) < NEARBY


def judge(trails: Sequence[Trail], length: float) -> Literal["person", "glimpse", "picture"]:
    """Say what one face's trails show, in a recording of which `length` seconds were seen.

    Where nothing at all moves, the recording is a photo, and its faces are its people.
    """
    if sum(trail.seconds for trail in trails) < min(GLIMPSE, length / 2):
        return "glimpse"
    watched = sum(max(0, trail.frames - 3) for trail in trails)
    rigid = watched >= WATCHED and sum(trail.changes for trail in trails) < RARELY * watched
    return "picture" if rigid and any(trail.scene_moved for trail in trails) else "person"
