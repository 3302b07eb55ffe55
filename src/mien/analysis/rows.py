"""One person's rows of each table of a result."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mien.analysis.columns import (
    DECIMALS,
    TIME_DECIMALS,
    Columns,
    readings,
    signal_columns,
    stacked,
    task_columns,
)
from mien.analysis.measures import measure, vocal_effort
from mien.analysis.reader import Reader
from mien.extraction.people import Person
from mien.extraction.pipeline import Pipeline
from mien.features.steps import reading, window_texts
from mien.intervals import seconds_within, subtract, union
from mien.labels import BOX, FACE_MEASURES, POSE, SIGNALS
from mien.models.decisions import activate, log_odds, sigmoid
from mien.speech.segments import TOO_SHORT
from mien.tracks import Array
from mien.windows import Span

# Seconds of pause within one turn.
PAUSE = 1.0
# Seconds. A shorter part of a turn without words is only a breath, or a word's uncertain edge.
SHORTEST_WORDLESS = 2.0
# The weight in `smile` of the model's face network, which is much larger than the smile's own.
MODEL_SMILE = 0.75


def read_rows(
    reader: Reader, pipeline: Pipeline, person: Person, spans: Sequence[Span], counted: Collection[str]
) -> Columns:
    """Read the spans in which the person is present.

    A span with no answer gets a row only if the person laughs in it, or talks while another does.
    `counted` names the totals that the recording has.
    """
    times = np.array(spans, float).reshape(-1, 2)
    times = times[_covered(person.present, times)]
    spans = [Span(*span) for span in times.tolist()]
    read, tasks = reader.model.read(person.tracks, spans), reader.facts.tasks
    used = {
        signal: read.present[signal] & _covered(person.presence[signal], times)
        for signal in SIGNALS
        if signal in read.present and signal in person.presence
    }
    laughs = seconds_within(person.laughs, times) > 0
    used = {"voice": laughs | used.pop("voice", False), **used}
    unread = ~np.any(list(used.values()), axis=0) & bool(reading(pipeline.sets, "speech"))
    crosstalk = unread & (seconds_within(person.presence.get("voice", ()), times) >= TOO_SHORT)
    used["voice"] |= crosstalk
    signals = ["+".join(compress(used, row)) for row in zip(*used.values(), strict=True)]
    rows = {
        "person": np.full(len(spans), person.name, object),
        "start": times[:, 0],
        "end": times[:, 1],
        "signals": np.array(signals, object),
    }

    def add(columns: Sequence[str], values: Array | None) -> None:
        values = np.full((len(spans), len(columns)), np.nan) if values is None else values.round(DECIMALS)
        rows.update(zip(columns, values.T, strict=True))

    if (weight := reader.model.description.vocal_effort) and "arousal" in read.fused:
        effort = vocal_effort(person.prosody, times) * read.present.get("voice", False)
        read.fused["arousal"] = (read.fused["arousal"] + weight * effort[:, None]).clip(-1, 1)
    for name, task in tasks.items():
        add(task_columns(name, task)[1], read.fused.get(name))
    for signal, columns in signal_columns(tasks).items():
        if signal != "body" or signal in read.present:
            add(columns, read.alone.get(signal, {}).get(next(iter(tasks))))
    if pipeline.has_words:
        rows["text"] = np.array(window_texts(person.cues, spans), object)
    rows = measure(person.prosody, person.sightings, times, counted) | rows
    answered = np.any([~np.isnan(values[:, 0]) for values in read.fused.values()], axis=0)
    kept = (answered | laughs | crosstalk) & (rows["signals"] != "")
    return {name: column[kept] for name, column in rows.items()}


def frame_rows(reader: Reader, person: Person, rows: Columns) -> Columns:
    """Give a row for each sighting, with that frame's own reading if the model makes one.

    A photo's frame has the face's reading in `rows`, which it must not contradict.
    """
    seen, (name, task) = person.sightings, next(iter(reader.facts.tasks.items()))
    values = _frame_answers(reader, person, name)
    if len(seen) == 1 and not seen["end"].any():
        values = stacked(rows, signal_columns(reader.facts.tasks)["face"])[rows["person"] == person.name]
    read = readings(dict(zip(task_columns(name, task)[1], values.round(4).T, strict=True)), {name: task})
    del read["confidence"]
    return (
        {"time": seen["time"].round(TIME_DECIMALS), "person": np.full(len(seen), person.name, object)}
        | {side: seen[side].round(4) for side in BOX}
        | {angle: seen[angle].round(1) for angle in POSE}
        | read
        | {name: seen[name].round(3) for name in FACE_MEASURES if name not in read}
    )


def with_model_smiles(reader: Reader, person: Person) -> Person:
    """Average each frame's odds of a smile with the model's odds of happiness, if it gives those."""
    task = reader.facts.tasks.get("emotion")
    if not task or task.kind != "multilabel" or "happiness" not in task.labels:
        return person
    seen = person.sightings.copy()
    happy = log_odds(_frame_answers(reader, person, "emotion")[:, task.labels.index("happiness")])
    both = sigmoid(MODEL_SMILE * happy + (1 - MODEL_SMILE) * log_odds(seen["smile"]))
    seen["smile"] = np.where(np.isnan(happy), seen["smile"], both)
    return replace(person, sightings=seen)


def _frame_answers(reader: Reader, person: Person, name: str) -> Array:
    """Give a task's values for each sighting, (sighting, value). NaN where no stage answers for frames."""
    model, seen, task = reader.model, person.sightings, reader.facts.tasks[name]
    values = np.full((len(seen), len(task.labels) or 1), np.nan)
    for stage in model.needed:
        # A base model's encoder still gives logits, but for its own labels.
        track = person.tracks.get(f"{stage.name}.{name}") if name in stage.tasks else None
        if track and len(seen) and model.signals_of(stage.name) == ["face"]:
            steps = np.searchsorted(track.starts, seen["start"]).clip(max=len(track) - 1)
            found = track.starts[steps] == seen["start"]
            values[found] = activate(task, track.values[steps[found]])
    return values


def turn_rows(person: Person) -> Columns:
    """Give the person's utterances, and the speech that has no words to it."""
    said = np.array([(cue.start, cue.end) for cue in person.cues]).reshape(-1, 2)
    spans = np.concatenate([said, wordless(person)]).round(TIME_DECIMALS)
    texts = [cue.text for cue in person.cues] + [""] * (len(spans) - len(said))
    return {
        "person": np.full(len(spans), person.name, object),
        "start": spans[:, 0],
        "end": spans[:, 1],
        "text": np.array(texts, object),
    }


def wordless(person: Person) -> Array:
    """Give the person's turns that have no words, and the longer parts of other turns that have none."""
    said = np.array([(cue.start, cue.end) for cue in person.cues]).reshape(-1, 2)
    spoken = union(person.presence.get("voice", ()), PAUSE)
    parts = subtract(spoken, said) if len(said) and len(spoken) else np.zeros((0, 2))
    long = parts[parts[:, 1] - parts[:, 0] >= SHORTEST_WORDLESS]
    return union(np.concatenate([spoken[seconds_within(said, spoken) == 0], long]))


def presence_rows(person: Person) -> Columns:
    signals = [signal for signal, spans in person.presence.items() for _ in spans]
    spans = np.concatenate([np.zeros((0, 2)), *person.presence.values()]).round(TIME_DECIMALS)
    return {
        "person": np.full(len(spans), person.name, object),
        "signal": np.array(signals, object),
        "start": spans[:, 0],
        "end": spans[:, 1],
    }


def _covered(presence: Array, spans: Array) -> Array:
    """A photo and plain text take no time, so an instant counts as covered."""
    return (seconds_within(presence, spans) > 1e-3) | (spans[:, 0] == spans[:, 1])
