"""`mien analyze` on one recording, beside the cost of decoding it."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import MIEN, Bench, Row, measure, median


def beside_ffmpeg(bench: Bench, what: str, path: Path, runs: int = 1, most: float | None = None) -> Row:
    """The two take turns, since a shared machine's speed drifts. The pair with the median ratio counts."""
    decode, analyze = ("ffmpeg", "-i", path, "-f", "null", "-"), (*MIEN, "analyze", path, "-o")
    pairs = [(measure(*decode), measure(*analyze, bench.folder())) for _ in range(runs)]
    decoding, analysis = sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[runs // 2]
    detail = f"mien {analysis}; ffmpeg {decoding}"
    return Row(what, analysis.seconds / decoding.seconds, "times ffmpeg's time", detail, most)


def start(bench: Bench) -> Iterator[Row]:
    """mien --help, and a clip so short that start-up is all its cost."""
    bare = median(measure(sys.executable, "-c", "pass") for _ in range(7)).seconds
    helped = median(measure(*MIEN, "--help") for _ in range(7)).seconds
    yield Row("`mien --help`", helped, "s", f"bare Python {bare:.3f} s", round(max(6 * bare, 0.25), 2))
    clip = bench.mien("analyze", inputs.video(bench, 3), runs=3)
    yield Row("3 s of 720p", clip.seconds, "s", str(clip))


def video(bench: Bench) -> Iterator[Row]:
    """Two minutes of 720p, voice and face."""
    yield beside_ffmpeg(bench, "2 minutes of 720p", inputs.video(bench), runs=5, most=1.2)


def talks(bench: Bench) -> Iterator[Row]:
    """Two real videos of two people each, repeated for two minutes: 720p with cuts, and a wide 1080p shot."""
    for name in "argument", "wide-shot":
        yield beside_ffmpeg(bench, name, inputs.looped(bench.files(f"talks/{name}.*")[0], 120))


def length(bench: Bench) -> Iterator[Row]:
    """An hour of 720p beside six minutes."""
    short, long = (bench.mien("analyze", inputs.video(bench, seconds)) for seconds in (360, 3600))
    detail = f"an hour {long}; 6 minutes {short}"
    yield Row("10 times the length", long.seconds / short.seconds, "times the time", detail, most=10.5)
    yield Row("10 times the length", long.megabytes / short.megabytes, "times the memory", most=1.2)
    yield Row("An hour of 720p", long.megabytes, "MB", most=600)


def formats(bench: Bench) -> Iterator[Row]:
    """1080p at 60 frames a second, 4K HEVC, and four people at once."""
    source = ("-i", inputs.video(bench, 30))
    fast = inputs.made("1080p60.mp4", *source, "-vf", "scale=-2:1080,framerate=60", "-b:v", "8M")
    yield beside_ffmpeg(bench, "60 s of 1080p at 60 fps", inputs.looped(fast, 60))
    hevc = ("-c:v", "libx265", "-preset", "ultrafast", "-b:v", "20M")
    large = inputs.made("4k.mp4", *source, "-t", 10, "-vf", "scale=-2:2160", *hevc)
    yield beside_ffmpeg(bench, "60 s of 4K HEVC", inputs.looped(large, 60))
    people = [part for clip in bench.files("samples/grid/*.mpg")[:4] for part in ("-i", clip)]
    grid = "xstack=inputs=4:layout=0_0|w0_0|0_h0|w0_h0,scale=-2:720"
    meeting = inputs.made("four.mp4", *people, "-filter_complex", grid, "-b:v", "1.5M")
    yield beside_ffmpeg(bench, "2 minutes of four people", inputs.looped(meeting, 120))


def words(bench: Bench) -> Iterator[Row]:
    """Two minutes of speech, transcribed and read."""
    bench.mien("analyze", inputs.speech(bench, 5), "--use", "voice,words")  # Whisper is fetched once.
    cost = bench.mien("analyze", inputs.speech(bench, 120), "--use", "voice,words")
    yield Row("2 minutes, voice and words", 120 / cost.seconds, "times real time", str(cost))


CASES = {case.__name__: case for case in (start, video, talks, length, formats, words)}
