"""Whether speech goes to the right person, on people whom the default model never met."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import mien
from benchmarks.bench import Bench, Row
from benchmarks.conversations import (
    Layout,
    acted_turns,
    filmed_turn,
    read_turns,
    seconds_right,
    write_film,
    write_sound,
)
from benchmarks.inputs import TEST_ACTORS

READERS = 0  # the remainder of a reader's number, divided by 7
LAYOUTS: dict[str, Layout] = {
    "side by side": lambda turn: [0, 1],
    "cut between": lambda turn: [turn.speaker],
    "one off screen": lambda turn: [0],
}


def share(what: str, scores: Sequence[tuple[float, float]], least: float | None) -> Row:
    right, spoken = np.sum(scores, axis=0)
    detail = f"{spoken:.0f} s of speech in {len(scores)} conversations"
    return Row(f"Speech given to the right person: {what}", 100 * right / spoken, "%", detail, least=least)


def filmed(bench: Bench) -> Iterator[Row]:
    """Two CREMA-D actors take turns on video."""
    analyzer, folder = mien.Analyzer(), bench.folder()
    kinds = {name: (layout, False) for name, layout in LAYOUTS.items()}
    kinds["side by side, the listener mouthing the same sentence"] = LAYOUTS["side by side"], True
    scores: dict[str, list[tuple[float, float]]] = {name: [] for name in kinds}
    for pair in zip(TEST_ACTORS[::2], TEST_ACTORS[1::2], strict=True):
        clips = zip(*(bench.files(f"crema-d/Video*/{actor}_*") for actor in pair), strict=False)
        turns = [filmed_turn(*clip) for both in clips for clip in enumerate(both)]
        for name, (layout, mouthing) in kinds.items():
            found = analyzer.analyze(write_film(turns, layout, folder / "film.mp4", mouthing))
            scores[name].append(seconds_right(turns, found, layout))
    yield from (share(name, own, 95 if name in LAYOUTS else None) for name, own in scores.items())


def people_of(bench: Bench) -> tuple[list[list[Path]], list[Path]]:
    passages = bench.files("librispeech/**/*.opus")
    return (
        [bench.files(f"crema-d/Audio*/{actor}_*") for actor in TEST_ACTORS],
        [path for path in passages if int(path.name.split("-")[0]) % 7 == READERS],
    )


def recorded(bench: Bench) -> Iterator[Row]:
    """Two or three people take turns on one audio channel."""
    (actors, readers), path, chance = people_of(bench), bench.folder() / "talk.wav", random.Random(0)
    talks = {
        "actors": [acted_turns(chance.sample(actors, count), 4 * count, chance) for count in (2, 3) * 10],
        "readers": [read_turns(chance.sample(readers, count)) for count in (2, 3) * 10],
    }
    analyzers = {count: mien.Analyzer(speakers=count) for count in (None, 2, 3)}
    for name, own in talks.items():
        for told in False, True:
            scores = []
            for turns in own:
                analyzer = analyzers[len({turn.speaker for turn in turns}) if told else None]
                scores.append(seconds_right(turns, analyzer.analyze(write_sound(turns, path))))
            yield share(f"one channel, {name}{', with --speakers' * told}", scores, 90)


def alone(bench: Bench) -> Iterator[Row]:
    """One person, changing emotion or reading, must come out as one."""
    (actors, readers), folder, chance = people_of(bench), bench.folder(), random.Random(0)
    analyzer = mien.Analyzer()
    films = [bench.files(f"crema-d/Video*/{actor}_*") for actor in TEST_ACTORS]
    kinds = {
        "an actor's clips joined": (
            write_sound(acted_turns([clips], count, chance), folder / "talk.wav")
            for clips in actors
            for count in (2, 4, 8, 16)
        ),
        "a reader": readers,
        "a video clip": [path for own in films for path in own],
        "an actor's videos joined": (
            write_film([filmed_turn(0, path) for path in own], lambda turn: [0], folder / "film.mp4")
            for own in films
        ),
    }
    for name, paths in kinds.items():
        ones = [len(analyzer.analyze(path).summary) == 1 for path in paths]
        yield Row(
            f"One person comes out as one: {name}",
            100 * np.mean(ones),
            "%",
            f"{len(ones)} recordings",
            least=95,
        )


CASES = {"who-filmed": filmed, "who-recorded": recorded, "who-alone": alone}
