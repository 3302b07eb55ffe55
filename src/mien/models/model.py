"""A trained model, loaded from its folder and run on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mien.models.decisions import activate
from mien.models.description import Stage, read_description
from mien.models.graph import Graph
from mien.tracks import Array, Track, align, pad, trim
from mien.windows import Span

DEFAULT = Path(__file__).parent / "default"


@dataclass(frozen=True)
class Readings:
    """What a model reads in some spans of one person. Rows with no signal hold NaN."""

    present: dict[str, Array]  # signal -> (span,) bool
    fused: dict[str, Array]  # task -> (span, label) probabilities
    alone: dict[str, dict[str, Array]]  # signal -> task -> (span, label)


class Model:
    """`encode` shrinks each piece of an input as it arrives; `read` answers for spans of the result."""

    def __init__(self, name: str | Path = "default", device: str = "cpu", threads: int = 1) -> None:
        self.folder = DEFAULT if name == "default" else Path(name)
        self.description = read_description(self.folder)
        self.graphs = {
            stage.name: Graph(self.folder / f"{stage.name}.onnx", device, threads)
            for stage in self.description.stages
        }

    def options(self, name: str) -> dict[str, Any]:
        """Give an input's options, with the files that the model carries as whole paths."""
        return {
            key: str(self.folder / value) if isinstance(value, str) and value.startswith("./") else value
            for key, value in self.description.inputs[name].options.items()
        }

    def encode(self, name: str, piece: Track) -> dict[str, Track]:
        """Run the stages that take single steps of an input. Returns the tracks that `read` needs."""
        tracks = {name: piece}
        for stage in self.description.stages:
            if stage.unit == "step" and stage.inputs[0] in tracks:
                tracks |= self._steps(stage, tracks[stage.inputs[0]])
        if not any(name in stage.inputs for stage in self.description.stages if stage.unit != "step"):
            del tracks[name]
        return tracks

    def read(self, tracks: Mapping[str, Track], spans: Sequence[Span]) -> Readings:
        """Answer for each span, from the joined results of `encode` for one person."""
        tracks = dict(tracks)
        for stage in self.description.stages:
            if stage.unit != "step" and any(name in tracks for name in stage.inputs):
                tracks |= self._spans(stage, tracks, spans)
        alone = {
            signal: self._answers(name, tracks, spans) for signal, name in self.description.readings.items()
        }
        fused = self._answers(self.description.output, tracks, spans)
        present = {signal: ~np.isnan(next(iter(tasks.values()))[:, 0]) for signal, tasks in alone.items()}
        single = np.sum(list(present.values()), axis=0) == 1
        for signal, tasks in alone.items():
            for task in tasks.keys() & fused.keys():
                fused[task][single & present[signal]] = tasks[task][single & present[signal]]
        return Readings(present, fused, alone)

    def _steps(self, stage: Stage, track: Track) -> dict[str, Track]:
        track = track.take(track.valid)
        if not len(track):
            return {}
        source = self.description.inputs.get(stage.inputs[0])
        # Ragged steps go one at a time, so that none pays for another's length.
        batches = [trim(row[None]) for row in track.values] if source and source.ragged else [track.values]
        runs = [
            self.graphs[stage.name].run([(batch[:, None], np.ones((len(batch), 1), bool))])
            for batch in batches
        ]
        return {
            _track_name(stage, key): replace(
                track, values=np.concatenate([run[key] for run in runs]), columns=()
            )
            for key in runs[0]
        }

    def _spans(self, stage: Stage, tracks: Mapping[str, Track], spans: Sequence[Span]) -> dict[str, Track]:
        graph = self.graphs[stage.name]
        rows = [
            [tracks[name].within(span) if name in tracks else None for name in stage.inputs] for span in spans
        ]
        streams = [
            pad(column, shape, np.float32)
            for column, shape in zip(zip(*rows, strict=True), graph.shapes, strict=True)
        ]
        valid = np.any([mask.any(axis=1) for _, mask in streams], axis=0)
        starts, ends = np.array(spans, float).T
        return {
            _track_name(stage, key): Track(starts, ends, values, valid)
            for key, values in graph.run(streams).items()
        }

    def _answers(self, name: str, tracks: Mapping[str, Track], spans: Sequence[Span]) -> dict[str, Array]:
        stage = next(stage for stage in self.description.stages if stage.name == name)
        answers = {}
        for task_name in stage.tasks:
            task, track = self.description.tasks[task_name], tracks.get(f"{name}.{task_name}")
            answers[task_name] = np.full((len(spans), len(task.labels) or 1), np.nan)
            for row, span in enumerate(spans if track else ()):
                inside = track.within(span)
                if inside.valid.any():
                    answers[task_name][row] = activate(task, inside.values[inside.valid].mean(axis=0))
        return answers


def _track_name(stage: Stage, output: str) -> str:
    return stage.name if output == "features" else f"{stage.name}.{output}"
