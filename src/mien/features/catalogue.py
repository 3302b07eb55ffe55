"""What a feature set is, and the table of their names."""

import difflib
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mien.errors import MienError
from mien.tracks import Array
from mien.windows import HOP, WINDOW

# Name -> "module:attribute" under mien.features. A module is imported only when its set is asked for.
FEATURE_SETS = {
    "speech": "waveform:SPEECH",
    "face-crops": "face_crops:FACE_CROPS",
    "tokens": "tokens:TOKENS",
}


@dataclass(frozen=True)
class Extractor:
    """A loaded feature set.

    `compute` takes a batch of what the set reads and returns (batch, *shape):
    speech, sound: float32 mono samples at `rate`, one array a window; faces: `Face`s; text: strings.
    A set that reads a file takes one path and returns a list of `Track`s.
    A row of NaN says that the step has no value.
    """

    compute: Callable[[Any], Array | Any]
    columns: Sequence[str] = ()
    rate: int = 16_000


@dataclass(frozen=True)
class FeatureSet:
    summary: str
    signal: Literal["voice", "face", "words", "body"]
    # speech: only what a person said in each window. sound: all of each window.
    reads: Literal["speech", "sound", "faces", "text", "file"]
    shape: tuple[int, ...]  # of one step, with the default options
    load: Callable[..., Extractor]  # takes the set's options by keyword; heavy imports go in here
    needs: str = ""  # the extra, weights or program, for `mien features --list`
    window: float = WINDOW
    hop: float = HOP
    ragged: bool = False  # trailing zeros are padding
    version: int = 1  # raise it when the values change, so that caches are not reused


@dataclass(frozen=True)
class Request:
    """A feature set with the user's settings. A window or hop of None is the set's own."""

    set: str
    options: Mapping[str, Any] = field(default_factory=dict)
    window: float | None = None
    hop: float | None = None


def feature_set(name: str) -> FeatureSet:
    if name not in FEATURE_SETS:
        nearest = difflib.get_close_matches(name, FEATURE_SETS, n=1, cutoff=0)[0]
        raise MienError(f"There is no feature set '{name}'. Did you mean '{nearest}'?")
    module, attribute = FEATURE_SETS[name].split(":")
    return getattr(importlib.import_module(f"mien.features.{module}"), attribute)
