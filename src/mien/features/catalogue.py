"""What a feature set is, and the table of their names."""

import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mien.errors import MienError, nearest
from mien.tracks import Array
from mien.windows import HOP, WINDOW

# The type of an option's default -> the types that it takes.
KINDS = {bool: (bool,), int: (int,), float: (int, float), str: (str,), tuple: (list, tuple)}
# An option of any set that reads faces: the ONNX file that tells people apart.
FACE_MODEL = "face_model"
# Name -> "module:attribute" under mien.features. A module is imported only when its set is asked for.
FEATURE_SETS = {
    "egemaps": "smile:EGEMAPS",
    "egemaps-shifted": "smile:SHIFTED",
    "is09": "smile:IS09",
    "is13": "smile:IS13",
    "mfcc": "mfcc:MFCC",
    "deepspectrum": "deepspectrum:DEEPSPECTRUM",
    "cnn14": "cnn14:CNN14",
    "encoder": "encoder:ENCODER",
    "speech": "waveform:SPEECH",
    "waveform": "waveform:WAVEFORM",
    "face-crops": "face_pictures:FACE_CROPS",
    "face-box": "face_pictures:FACE_BOX",
    "face-rgb": "face_pictures:FACE_RGB",
    "selfie-rgb": "face_pictures:SELFIE_RGB",
    "hog": "hog:HOG",
    "geometry": "geometry:GEOMETRY",
    "pgau": "action_units:PGAU",
    "fau": "action_units:FAU",
    "resnet": "resnet:RESNET",
    "resnet18": "resnet18:RESNET18",
    "vggface2": "vggface2:VGGFACE2",
    "bert": "bert:UTTERANCES",
    "bert-words": "bert:WORDS",
    "sbert": "bert:SBERT",
    "sentences": "phrase:SENTENCES",
    "phrase": "phrase:PHRASE",
    "tokens": "tokens:TOKENS",
    "minilm": "minilm:MINILM",
    "voice-embedding": "embeddings:VOICE",
    "face-embedding": "embeddings:FACE",
    "words-embedding": "embeddings:WORDS",
    "biosignals": "biosignals:BIOSIGNALS",
    "imported": "imported:IMPORTED",
}


@dataclass(frozen=True)
class Extractor:
    """A loaded feature set.

    `compute` takes a batch of what the set reads and returns (batch, *shape):
    speech, sound: float32 mono samples at `rate`, one array a window; faces: `Face`s; text: strings.
    A set that reads a file takes one path and returns a `Track` for each person. One that reads cues
    takes a batch of transcripts, each a list of `Cue`s, and returns a `Track` for each.
    A row of NaN says that the step has no value.
    """

    compute: Callable[[Any], Array | Any]
    columns: Sequence[str] = ()
    rate: int = 16_000
    halves: bool = False  # it reads speech, and takes a full window's as a list of its two halves
    # For a set that reads text: the languages that it is given (all, if none is named), and what parts a
    # text that is too long for one step.
    languages: Sequence[str] = ()
    split: Callable[[str], list[str]] = lambda text: [text]


@dataclass(frozen=True)
class FeatureSet:
    summary: str
    signal: Literal["voice", "face", "words", "body"]
    # speech: only what a person said in each window. sound: all of each window.
    reads: Literal["speech", "sound", "faces", "text", "cues", "file"]
    shape: tuple[int, ...]  # of one step, with the default options
    # Takes the set's options by keyword, and `device` if it runs on torch. Heavy imports go in here.
    load: Callable[..., Extractor]
    needs: str = ""  # the extra, weights or program, for `mien features --list`
    window: float = WINDOW
    hop: float = HOP
    ragged: bool = False  # trailing zeros are padding
    learnt: bool = False  # its `model` option names a mien model, whose speakers are not new to it
    version: int = 1  # raise it when the values change, so that caches are not reused
    replaced: int = 0  # how often the default model's encoder behind it was replaced by another

    @property
    def options(self) -> dict[str, Any]:
        """Its options, with their defaults."""
        parameters = inspect.signature(self.load).parameters
        own = {name: option.default for name, option in parameters.items() if name != "device"}
        return own | ({FACE_MODEL: ""} if self.reads == "faces" else {})

    @property
    def takes_device(self) -> bool:
        return "device" in inspect.signature(self.load).parameters


@dataclass(frozen=True)
class Request:
    """A feature set with the user's settings. A window or hop of None is the set's own."""

    set: str
    options: Mapping[str, Any] = field(default_factory=dict)
    window: float | None = None
    hop: float | None = None
    separate: str = ""  # a Demucs model that takes the voice out of other sound first
    device: str = ""  # for what runs on torch: cpu, cuda, or else cuda where present. No cache key holds it.


def feature_set(name: str) -> FeatureSet:
    if name not in FEATURE_SETS:
        raise MienError(f"There is no feature set '{name}'. Did you mean '{nearest(name, FEATURE_SETS)}'?")
    module, attribute = FEATURE_SETS[name].split(":")
    return getattr(importlib.import_module(f"mien.features.{module}"), attribute)


def load_extractor(name: str, options: Mapping[str, Any], device: str = "") -> Extractor:
    """Load a set, once its options are known to be its own and of the kind that their defaults are."""
    chosen = feature_set(name)
    for option, value in options.items():
        if option not in chosen.options:
            known = ", ".join(chosen.options) or "none"
            raise MienError(f"The {name} set has no option '{option}'. Its options: {known}.")
        default = chosen.options[option]
        kinds = KINDS.get(type(default))
        if kinds and (type(value) not in kinds or (kinds == (int,) and value < min(default, 1))):
            fit = "a list in square brackets" if isinstance(default, tuple) else f"a value like {default!r}"
            raise MienError(f"The {name} set's {option} cannot be {value!r}. Give {fit}.")
    return chosen.load(**options, **({"device": device} if chosen.takes_device else {}))
