"""Diarization error on real meetings, and the count of speakers in simulated conversations."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

import mien
from benchmarks import inputs
from benchmarks.acoustics import sound_of, steady_noises
from benchmarks.bench import Bench, Row
from benchmarks.cases.speakers import people_of
from benchmarks.conversations import Turn, write_sound
from benchmarks.peers import run_peer
from benchmarks.simulation import conversation, noise_starts, on_one_channel, utterance
from mien.extraction.diarization import Diarizer
from mien.media.decode import Recording
from mien.media.sound import Sound
from mien.options import Options
from mien.speech.activity import RATE
from mien.tracks import Array

Spoken = Iterable[tuple[float, float, object]]


def annotation(turns: Spoken) -> Annotation:
    records = ((Segment(start, end), track, speaker) for track, (start, end, speaker) in enumerate(turns))
    return Annotation.from_records(records).support()


def error_row(
    what: str, truths: Sequence[Annotation], found: Sequence[Spoken], most: float | None = None
) -> Row:
    metric = DiarizationErrorRate(collar=0, skip_overlap=False)
    for truth, turns in zip(truths, map(annotation, found), strict=True):
        metric(truth, turns, uem=Timeline([truth.get_timeline().union(turns.get_timeline()).extent()]))
    parts = (
        f"{name} {metric[name] / metric['total']:.1%}"
        for name in ("missed detection", "false alarm", "confusion")
    )
    return Row(f"Diarization error: {what}", 100 * abs(metric), "%", ", ".join(parts), most=most)


def real(bench: Bench) -> tuple[list, list[Annotation]]:
    truths = load_rttm(bench.files("meetings/turns.rttm")[0])
    return [bench.files(f"meetings/{name}.*")[0] for name in truths], list(truths.values())


def meetings(bench: Bench) -> Iterator[Row]:
    """Diarization error on real meetings and a call, with no collar and with overlap counted."""
    paths, truths = real(bench)
    for told in False, True:
        counts = (len(truth.labels()) if told else None for truth in truths)
        results = (mien.analyze(path, speakers=count) for path, count in zip(paths, counts, strict=True))
        found = [
            one.presence.query("signal == 'voice'")[["start", "end", "person"]].to_numpy() for one in results
        ]
        yield error_row("mien" + ", with --speakers" * told, truths, found, 25)


def senko(bench: Bench) -> Iterator[Row]:
    """The same for senko on the CPU."""
    (paths, truths), folder = real(bench), bench.folder()
    copies = [write_sound([Turn(0, sound_of(path))], folder / f"{path.stem}.wav") for path in paths]
    printed = run_peer("senko", "senko_turns.py", *copies).printed
    yield error_row("senko", truths, json.loads(printed.splitlines()[-1]))


def hour_of_meetings(bench: Bench) -> Path:
    excerpts = inputs.joined(bench, real(bench)[0])
    return inputs.looped(inputs.made("meetings.wav", *excerpts, "-ar", RATE, "-ac", 1), 3600)


def live_hour(bench: Bench) -> Iterator[Row]:
    """A live update in the last five minutes of an hour of meetings, beside one in the second five."""
    live, seconds = mien.Analyzer().live(), defaultdict(list)
    for sound in Recording(hour_of_meetings(bench)).sounds():
        live.feed(sound)
        if int(sound.start) // 10 != int(sound.end) // 10:
            start = time.perf_counter()
            live.current()
            seconds[sound.start // 300].append(time.perf_counter() - start)
    early, late = np.median(seconds[1]), np.median(seconds[11])
    yield Row("A live update", late / early, "times the time", f"{early:.3f} s, then {late:.3f} s", most=1.3)


def beside_senko(bench: Bench) -> Iterator[Row]:
    """An hour of real conversation with every reading, beside senko's diarization alone on the CPU."""
    path = hour_of_meetings(bench)
    ours, theirs = bench.mien("analyze", path), run_peer("senko", "senko_turns.py", path)
    detail = f"mien {ours}; senko {theirs}"
    yield Row(
        "An hour of conversation", theirs.seconds / ours.seconds, "times senko's speed", detail, least=2
    )


def diarizer_of(samples: Array) -> Diarizer:
    """Run the diarizer alone, which takes a fraction of a whole analysis's time."""
    diarizer = Diarizer(Options())
    diarizer.audio.append(Sound(0.0, samples, RATE, samples[None]))
    while diarizer.settled < diarizer.audio.end:
        diarizer.settle(last=not diarizer.ready)
    return diarizer


def diarized(samples: Array) -> list[tuple[float, float, str]]:
    return [(*segment.span, segment.speaker) for segment in diarizer_of(samples).labelled()]


def noises_of(bench: Bench) -> list[Array]:
    return steady_noises(bench.files("esc-10")[0])


def counted(bench: Bench) -> Iterator[Row]:
    """Two to five people talk for 10 s or more each, with overlaps, in a room or by telephone."""
    (actors, readers), noises, chance = people_of(bench), noises_of(bench), np.random.default_rng(0)
    kinds = {
        "readers": [[path] for path in readers if len(utterance(path)) > 10 * RATE],
        "calm actors": [[path for path in clips if "_NEU_" in path.name] for clips in actors],
        "actors who change emotion with every sentence": actors,
    }
    for name, people in kinds.items():
        truths, found = [], []
        for count in (2, 3, 4, 5) * 5:
            chosen = [people[index] for index in chance.permutation(len(people))[:count]]
            sound, turns = conversation(chosen, chance.uniform(10, 22), chance)
            truths.append(annotation(turns))
            found.append(diarized(on_one_channel(sound, noises, chance)))
        right = [
            len(one.labels()) == len({turn[2] for turn in two})
            for one, two in zip(truths, found, strict=True)
        ]
        yield Row(
            f"Counted right: {name}", 100 * np.mean(right), "%", f"{len(right)} conversations", least=90
        )
        yield error_row(name, truths, found)


def lasting(bench: Bench) -> Iterator[Row]:
    """One person must stay one: in a loop, when noise starts, through emotions, and for 30 minutes."""
    (actors, readers), noises, chance = people_of(bench), noises_of(bench), np.random.default_rng(0)

    def monologue(clips: Sequence, seconds: float) -> Array:
        return on_one_channel(conversation([clips], seconds, chance)[0], noises, chance)

    people = [*actors, *([path] for path in readers[:10])]
    kinds = {
        "looped": (np.tile(monologue(clips, 8), 4) for clips in people),
        "noise starts": (noise_starts(monologue(clips, 15), noises, chance) for clips in people),
        "through emotions": (monologue(clips, seconds) for clips in actors for seconds in (10, 60)),
        "30 minutes": (np.resize(monologue(clips, 1800), 1800 * RATE) for clips in actors[:2]),
    }
    for name, sounds in kinds.items():
        ones = [len({turn[2] for turn in diarized(sound)}) == 1 for sound in sounds]
        yield Row(f"One person is one: {name}", 100 * np.mean(ones), "%", f"{len(ones)} recordings", least=98)


CASES = {
    "who-meetings": meetings,
    "who-senko": senko,
    "who-counted": counted,
    "who-lasting": lasting,
    "senko": beside_senko,
    "live-hour": live_hour,
}
