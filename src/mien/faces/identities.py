"""Which tracklets are one person's, and which are nobody's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mien.faces.recognition import Recognizer
from mien.faces.tracklets import Tracklet
from mien.tracks import Array

GLIMPSE = 0.9  # seconds
LONGEST_LAPSE = 3.0  # seconds for which a lost face is expected back in its place
NEARBY = 0.5  # see `Region.distance`
# A face is a picture if, watched this many frames or more, it changes shape in under this share of them.
WATCHED, RARELY = 8, 0.01
MOST_OPEN = 32  # tracklets out of sight that may still change hands before the recording ends


@dataclass(frozen=True)
class Grouping:
    owners: Mapping[Tracklet, int] = field(default_factory=dict)  # people are numbered from 0
    sums: Sequence[Array] = ()  # of each person's faceprints


def group(tracklets: Sequence[Tracklet], recognizer: Recognizer, earlier: Grouping) -> Grouping:
    """Give each tracklet, longest first, to the most alike person who was not in sight at the time."""
    everyone, count = [*earlier.owners, *tracklets], len(earlier.sums)
    starts, ends = np.array([(tracklet.start, tracklet.end) for tracklet in everyone]).T
    owners = np.array([*earlier.owners.values(), *[-1] * len(tracklets)])
    sums = np.array([*earlier.sums, *(np.zeros_like(tracklet.faceprint()) for tracklet in tracklets)])
    for index in sorted(range(len(earlier.owners), len(everyone)), key=lambda index: -everyone[index].frames):
        tracklet, placed = everyone[index], owners >= 0
        lapses = np.maximum(starts - tracklet.end, tracklet.start - ends)
        margins = recognizer.compare(sums[:count], tracklet.faceprint())
        close = np.flatnonzero(placed & (lapses > 0) & (lapses <= LONGEST_LAPSE)).tolist()
        margins[[owners[other] for other in close if _continues(tracklet, everyone[other])]] += (
            recognizer.doubt
        )
        margins[owners[placed & (lapses <= 0)]] = -1
        owners[index] = owner = int(margins.argmax()) if count and margins.max() > 0 else count
        count = max(count, owner + 1)
        sums[owner] += tracklet.frames**0.5 * tracklet.faceprint()
    return Grouping(dict(zip(everyone, owners.tolist(), strict=True)), list(sums[:count]))


class Identities:
    """Says who is who as often as it is asked, while a recording goes on.

    Grouping every tracklet each time would take ever longer, so the older ones keep the people they have.
    """

    def __init__(self, recognizer: Recognizer, most_open: float = MOST_OPEN) -> None:
        self.recognizer, self.most_open, self.settled = recognizer, most_open, Grouping()

    def faces(self, tracklets: Sequence[Tracklet], in_sight: Collection[Tracklet]) -> list[list[Tracklet]]:
        """Give each person's tracklets, in the order that they are given in."""
        if not tracklets or max(one.start for one in tracklets) <= min(one.end for one in tracklets):
            return [[tracklet] for tracklet in tracklets]
        gone = [one for one in tracklets if one not in self.settled.owners and one not in in_sight]
        if len(gone) > self.most_open:
            self.settled = group(gone[: len(gone) // 2], self.recognizer, self.settled)
        unsettled = [tracklet for tracklet in tracklets if tracklet not in self.settled.owners]
        grouping = group(unsettled, self.recognizer, self.settled)
        people: list[list[Tracklet]] = [[] for _ in grouping.sums]
        for tracklet in tracklets:
            people[grouping.owners[tracklet]].append(tracklet)
        return people


def _continues(one: Tracklet, other: Tracklet) -> bool:
    earlier, later = (one, other) if one.start < other.start else (other, one)
    places = earlier.region, earlier.heading(later.start)
    return min(later.first.distance(place) for place in places) < NEARBY


def judge(tracklets: Sequence[Tracklet], length: float) -> Literal["person", "glimpse", "picture"]:
    """Say what one face's tracklets show, in a recording of which `length` seconds were seen.

    Where nothing at all moves, the recording is a photo, and its faces are its people.
    """
    if sum(tracklet.seconds for tracklet in tracklets) < min(GLIMPSE, length / 2):
        return "glimpse"
    watched = sum(max(0, tracklet.frames - 3) for tracklet in tracklets)
    rigid = watched >= WATCHED and sum(tracklet.changes for tracklet in tracklets) < RARELY * watched
    return "picture" if rigid and any(tracklet.scene_moved for tracklet in tracklets) else "person"
