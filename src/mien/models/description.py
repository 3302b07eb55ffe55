"""A model folder's `model.json`: its tasks, its inputs and the stages between them."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from mien.errors import MienError
from mien.storage import replacing
from mien.tracks import TrackName

# Defaults stand for what older formats lack: `vocal_effort` in 3, in 2 also `layers` and `any_threshold`,
# and in 1 also `confidence_alone`, `mirror` and `columns`.
FORMAT = 4
FILE = "model.json"
LAYERS = "layers"  # STAGE.layers is the track of a stage's pooled inner layers

# classes: one of the labels. multilabel: any of them. binary: yes or no.
# intensities: a value from 0 to 1 for each label. continuous: a value at every step. value: one number.
Kind = Literal["classes", "multilabel", "binary", "intensities", "continuous", "value"]
# What a stage answers for: each step of its input, each window, a whole clip, or each step of a sequence.
Unit = Literal["step", "window", "clip", "sequence"]


SHIPPED = ("default", "phrase", "resnet18")


def model_folder(name: str | Path) -> Path:
    return Path(__file__).parent / name if name in SHIPPED else Path(name)


@dataclass(frozen=True)
class Task:
    kind: Kind
    labels: tuple[str, ...] = ()
    threshold: float = 0.5
    # Slope and intercept, on log-odds, that calibrate confidence: for a label, then for "none of them".
    confidence: tuple[float, ...] = (1.0, 0.0, 1.0, 0.0)
    # Signal -> the same, for rows that rest on that signal alone.
    confidence_alone: dict[str, tuple[float, ...]] = field(default_factory=dict, hash=False)
    # If set, a multi-label row is neutral when its probabilities add up to less, however they are shared.
    any_threshold: float | None = None


@dataclass(frozen=True)
class Input:
    """A feature set as the model was trained on it."""

    set: str
    signal: str
    shape: tuple[int, ...]
    options: dict[str, Any] = field(default_factory=dict)  # a value "./NAME" is a file in the model folder
    window: float | None = None
    hop: float | None = None
    ragged: bool = False
    separate: str = ""  # the model that parts the voice from other sound, if any
    columns: tuple[str, ...] = ()  # what a file must hold, in the order that the graphs take
    # For tables that `mien features` wrote: the set, options, window, hop and separation that made them.
    origin: dict[str, Any] = field(default_factory=dict)
    averaged: bool = False  # its frames are averaged over windows, as they are in such tables
    normalise: str = ""  # "speaker": each feature is scaled by its mean and deviation for the person


@dataclass(frozen=True)
class Stage:
    """One graph, `NAME.onnx`. It gives the track NAME, its features, and NAME.TASK, each task's logits."""

    name: str
    inputs: tuple[str, ...]  # names of inputs, or of earlier stages' tracks
    unit: Unit
    tasks: tuple[str, ...]
    aligned: bool = False  # its inputs are moved onto the steps of the first
    mirror: bool = False  # a still is also read in a mirror, and every other frame of a video only there
    layers: tuple[str, ...] = ()  # tensors inside the graph, which are pooled into the track NAME.layers


@dataclass(frozen=True)
class Description:
    name: str
    licence: str
    window: float
    hop: float
    tasks: dict[str, Task]
    inputs: dict[str, Input]
    stages: tuple[Stage, ...]
    readings: dict[str, str]  # signal -> the stage that reads it alone
    output: str  # the stage that answers when several signals are present
    training: dict[str, Any] = field(default_factory=dict)  # corpora, speakers and versions
    vocal_effort: float = 0.0  # how far a voice's effort, against the person's own, can move `arousal`

    def leading_to(self, tracks: Iterable[str]) -> list[Stage]:
        """List, in order, the stages that must run to give these tracks."""
        wanted = {TrackName.parse(track).source for track in tracks}
        for stage in reversed(self.stages):
            if stage.name in wanted:
                wanted |= {TrackName.parse(track).source for track in stage.inputs}
        return [stage for stage in self.stages if stage.name in wanted]

    def inputs_of(self, tracks: Iterable[str]) -> list[str]:
        """Name the inputs that these tracks rest on."""
        tracks = list(tracks)
        used = {*tracks, *(name for stage in self.leading_to(tracks) for name in stage.inputs)}
        return [name for name in self.inputs if name in used]

    def carried(self, inputs: Iterable[str]) -> list[str]:
        """Name the files in the model's folder that these inputs' options point to."""
        options = (value for name in inputs for value in self.inputs[name].options.values())
        return [value for value in options if str(value).startswith("./")]

    def signals_of(self, track: str) -> list[str]:
        return list(dict.fromkeys(self.inputs[name].signal for name in self.inputs_of([track])))


def write_description(description: Description, folder: Path) -> None:
    with replacing(folder / FILE) as draft:
        draft.write_text(json.dumps({"format": FORMAT} | asdict(description), indent=1), encoding="utf-8")


def read_description(folder: Path) -> Description:
    path = folder / FILE
    if not path.is_file():
        raise MienError(f"{folder} is not a model: it has no {FILE}. Give a folder that `mien train` wrote.")
    try:
        stored = json.loads(path.read_bytes())
        if stored.pop("format") > FORMAT:
            raise MienError(f"{folder} was written by a newer mien. Upgrade mien to use it.")
        stored["tasks"] = {name: stored_task(task) for name, task in stored["tasks"].items()}
        stored["inputs"] = {name: Input(**_frozen(given)) for name, given in stored["inputs"].items()}
        stored["stages"] = tuple(Stage(**_frozen(stage)) for stage in stored["stages"])
        return Description(**stored)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MienError(f"{path} is damaged ({error}). Copy or train the model again.") from error


def stored_task(fields: dict[str, Any]) -> Task:
    return Task(**_frozen(fields | {"confidence_alone": _frozen(fields.get("confidence_alone", {}))}))


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
