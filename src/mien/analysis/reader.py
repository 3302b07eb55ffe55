"""A model with all that it needs to read a recording: its feature sets, and the files that come with it."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mien.analysis.result import ModelFacts
from mien.features.requests import requests_of
from mien.features.steps import LoadedSet, load_set
from mien.media.companions import find_companion
from mien.models.description import Input
from mien.models.model import Model
from mien.speech.transcript import Cue, find_transcript, read_transcript

Where = str | os.PathLike[str]
# A WFDB record is opened by its header, and an Empatica export is a folder that holds HR.csv.
BODY_SUFFIXES = (".hea", ".edf", ".bdf", ".csv", ".tsv", ".xlsx", ".zip", "/hr.csv", ".txt")
FEATURE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".arff", ".csd", ".hog", ".txt")


@dataclass
class Reader:
    """Each part is loaded on first use, and kept for the next recording."""

    model: Model

    @cached_property
    def facts(self) -> ModelFacts:
        given = self.model.description
        answered = self.model.stages[self.model.output].tasks
        tasks = {name: task for name, task in given.tasks.items() if name in answered}
        return ModelFacts(given.name, given.licence, given.window, given.hop, tasks)

    @cached_property
    def signals(self) -> dict[str, str]:
        """The signal of each input that an answer rests on."""
        description = self.model.description
        inputs = description.inputs_of(stage.name for stage in self.model.needed)
        return {name: description.inputs[name].signal for name in inputs}

    def sets(self, signals: Collection[str], device: str) -> dict[str, LoadedSet]:
        requests = requests_of(self.model, device)
        return {name: load_set(requests[name]) for name, signal in self.signals.items() if signal in signals}


def transcript_of(source: Path, recording: Path) -> list[Cue] | None:
    found = find_transcript(source, recording)
    return read_transcript(found) if found else None


def signal_files(
    recording: Path, inputs: Mapping[str, Input], signals: Where | Mapping[str, Where] | None, decoded: bool
) -> dict[str, Path]:
    """Find the file of each input that reads one. A recording that is not decoded may be that file itself."""
    files: dict[str, Path] = {}
    for name, given in inputs.items():
        apart = given.signal == "body" or given.set == "imported"
        source = signals.get(name) if isinstance(signals, Mapping) else signals if apart else None
        if source and Path(source, name).is_dir():
            source = Path(source, name)  # Each input may have a subfolder of its own.
        suffixes = FEATURE_SUFFIXES if given.set == "imported" else BODY_SUFFIXES
        if source and (found := find_companion(Path(source), recording, suffixes)):
            files[name] = found
        elif not apart or not (decoded or signals):
            files[name] = recording
    return files
