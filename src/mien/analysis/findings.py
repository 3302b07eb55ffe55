"""Who showed what when in one recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mien.models.description import Task

BOX = ("x", "y", "width", "height")
POSE = ("yaw", "pitch", "roll")


@dataclass(frozen=True)
class ModelFacts:
    """What a reader of results needs to know of the model that made them."""

    name: str
    licence: str
    window: float
    hop: float
    tasks: Mapping[str, Task]


@dataclass(frozen=True, eq=False)
class Findings:
    """Times are seconds on the recording's own clock. An absent text is "", and an absent number NaN."""

    recording: str
    duration: float  # 0 for a photo or plain text
    size: tuple[int, int] | None  # upright width and height, if it has a picture
    model: ModelFacts
    timeline: pd.DataFrame  # a row per person and window
    summary: pd.DataFrame  # a row per person
    frames: pd.DataFrame  # time, person, BOX as shares of the picture, POSE in degrees, that frame's reading
    turns: pd.DataFrame  # person, start, end, text
    gaps: pd.DataFrame  # start, end, reason: where there is no row
    presence: pd.DataFrame  # person, signal, start, end: when each was seen or heard
    alone: pd.DataFrame  # for each row of the timeline, SIGNAL_TASK_LABEL: each signal's own values
    thumbnails: Mapping[str, bytes] = field(default_factory=dict)  # person -> JPEG
    notes: tuple[str, ...] = ()
    damage: str | None = None  # where and why the file broke off
    source: Path | None = None  # the whole path of the file that was read
