"""A trained model, loaded from its folder and run on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.models.decisions import activate, reconciled
from mien.models.description import LAYERS, Description, Stage, model_folder, read_description
from mien.models.graph import NOT_EXPORTED, Graph
from mien.models.halves import SharedHalves
from mien.models.normalisation import normalised, speaker_moments
from mien.models.stages import run_sequence, run_spans, run_steps
from mien.tracks import Array, Track, TrackName, align
from mien.windows import Span, windows


@dataclass(frozen=True)
class Readings:
    """What a model reads in some spans of one person. Rows with no signal hold NaN."""

    present: dict[str, Array]  # signal -> (span,) bool
    fused: dict[str, Array]  # task -> (span, label) probabilities
    alone: dict[str, dict[str, Array]]  # signal -> task -> (span, label)


class Model:
    """`encode` shrinks each piece of an input as it arrives; `read` answers for spans of the result.

    Given a `corpus`, a stage named STAGE@CORPUS, tuned to that corpus's labels, answers in place of STAGE.
    """

    def __init__(
        self,
        name: str | Path = "default",
        device: str = "cpu",
        threads: int = 1,
        corpus: str = "",
        description: Description | None = None,
    ) -> None:
        self.folder = model_folder(name)
        self.description = description or read_description(self.folder)
        self.stages = {stage.name: stage for stage in self.description.stages}
        self.graphs = {
            name: Graph(self.folder / f"{name}.onnx", device, threads, stage.layers)
            for name, stage in self.stages.items()
        }
        self.halves: dict[str, SharedHalves] = {}
        self.signals_of = cache(self.description.signals_of)

        def tuned(stage: str) -> str:
            return f"{stage}@{corpus}" if f"{stage}@{corpus}" in self.stages else stage

        self.readings = {signal: tuned(stage) for signal, stage in self.description.readings.items()}
        self.output = tuned(self.description.output)
        self.needed = self.description.leading_to([self.output, *self.readings.values()])

    @property
    def not_exported(self) -> list[str]:
        """The stages that have no graph, and so keep the model from analysing."""
        return [name for name in self.stages if (self.folder / f"{name}{NOT_EXPORTED}").is_file()]

    @property
    def why_no_analysis(self) -> str:
        """Say why the model cannot read a recording by itself, if it cannot."""
        if self.not_exported:
            return f"its stage {self.not_exported[0]} could not be exported to ONNX"
        inputs = {name: self.description.inputs[name] for name in self.description.inputs_of([self.output])}
        foreign = [name for name, given in inputs.items() if given.set == "imported" and not given.origin]
        if len(foreign) == len(inputs):
            return f"it reads tables of features ({', '.join(foreign)}) that mien does not know how to make"
        return ""

    def options(self, name: str) -> dict[str, Any]:
        """Give an input's options, with the files that the model carries as whole paths."""
        return {
            key: str(self.folder / value) if isinstance(value, str) and value.startswith("./") else value
            for key, value in self.description.inputs[name].options.items()
        }

    def encode(self, name: str, piece: Track) -> dict[str, Track]:
        """Run the stages that take single steps of an input. Returns the tracks that `read` needs."""
        tracks = {name: piece}
        for stage in self.needed:
            if stage.unit == "step":
                tracks |= self.run(stage, tracks, [])
        bulky = {name, *(str(TrackName(stage, LAYERS)) for stage in self.stages)}
        bulky -= {given for stage in self.needed if stage.unit != "step" for given in stage.inputs}
        return {key: track for key, track in tracks.items() if key not in bulky}

    def embed(self, stage: str, values: Array) -> Array:
        """Give a step stage's features, (step, width), for steps of its input."""
        if stage not in self.stages:
            raise MienError(f"The model in {self.folder} has no stage '{stage}'. Use one that has.")
        times = np.zeros(len(values))
        tracks = {self.stages[stage].inputs[0]: Track(times, times, values, np.ones(len(values), bool))}
        # These steps have no times, and would pass for stills.
        return self.run(replace(self.stages[stage], mirror=False), tracks, [])[stage].values

    def read(self, tracks: Mapping[str, Track], spans: Sequence[Span]) -> Readings:
        """Answer for each span, from the joined results of `encode` for one person."""
        tracks = {name: self.prepared(name, track, spans) for name, track in tracks.items()}
        for stage in self.needed:
            if stage.unit != "step" and spans:
                tracks |= self.run(stage, tracks, spans)
        return self.pool(tracks, spans)

    def pool(self, tracks: Mapping[str, Track], spans: Sequence[Span]) -> Readings:
        """Answer for each span, from one person's tracks of all the stages that answer."""
        alone = {signal: self._answers(name, tracks, spans) for signal, name in self.readings.items()}
        fused = self._answers(self.output, tracks, spans)
        present = {signal: self._present(signal, tracks, spans) for signal in self.signals_of(self.output)}
        single = np.sum(list(present.values()), axis=0) == 1
        for signal in alone.keys() & present.keys():
            for task in alone[signal].keys() & fused.keys():
                fused[task][single & present[signal]] = alone[signal][task][single & present[signal]]
        return Readings(present, reconciled(self.description.tasks, fused), alone)

    def run(self, stage: Stage, tracks: Mapping[str, Track], spans: Sequence[Span]) -> dict[str, Track]:
        """Give one stage's tracks, or none if all its inputs are absent."""
        if not any(tracks.get(name) for name in stage.inputs):
            return {}
        graph = self.graphs[stage.name]
        if stage.unit == "step":
            source, track = self.description.inputs.get(stage.inputs[0]), tracks[stage.inputs[0]]
            if source and source.options.get("halves") and track.values.ndim == 3:
                return self.halves.setdefault(stage.name, SharedHalves(stage, graph)).run(track)
            return run_steps(stage, graph, track, bool(source and source.ragged))
        if stage.unit == "sequence":
            return run_sequence(stage, graph, tracks)
        if stage.unit == "window":
            spans = [
                part
                for span in spans
                for part in windows(*span, self.description.window, self.description.hop)
            ]
        return run_spans(stage, graph, tracks, spans)

    def prepared(self, name: str, track: Track, spans: Sequence[Span]) -> Track:
        """Do to an input what needs the whole of a person's track."""
        given = self.description.inputs.get(name)
        if not (given and track and spans):
            return track
        if given.averaged and given.window and given.hop:
            steps = windows(spans[0].start, float(track.ends.max()), given.window, given.hop)
            track = align(track, *np.array(steps).T)
        return normalised(track, speaker_moments([track])) if given.normalise else track

    def _present(self, signal: str, tracks: Mapping[str, Track], spans: Sequence[Span]) -> Array:
        own = {
            TrackName.parse(name).source: track
            for name, track in tracks.items()
            if self.signals_of(name) == [signal]
        }
        return np.array(
            [any(track.within(span).valid.any() for track in own.values()) for span in spans], bool
        )

    def _answers(self, name: str, tracks: Mapping[str, Track], spans: Sequence[Span]) -> dict[str, Array]:
        answers = {}
        for task_name in self.stages[name].tasks:
            task, track = self.description.tasks[task_name], tracks.get(f"{name}.{task_name}")
            answers[task_name] = np.full((len(spans), len(task.labels) or 1), np.nan)
            for row, inside in enumerate(map(track.within, spans) if track else ()):
                if inside.valid.any():
                    answers[task_name][row] = activate(task, inside.values[inside.valid]).mean(axis=0)
        return answers
