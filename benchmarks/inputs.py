"""The recordings that are timed. ffmpeg makes each from the corpora once, and the cache keeps it."""

import shutil
from pathlib import Path

from benchmarks.bench import MIEN, Bench, measure
from mien.storage import cache_folder, replacing

FOLDER = cache_folder() / "benchmarks"
# Those of CREMA-D whom the default model never met.
TEST_ACTORS = range(1003, 1067, 7)


def made(name: str, *arguments: object) -> Path:
    if not (FOLDER / name).exists():
        with replacing(FOLDER / name) as draft:
            measure("ffmpeg", "-v", "error", *arguments, draft)
    return FOLDER / name


def joined(bench: Bench, files: list[Path]) -> tuple[object, ...]:
    """Give ffmpeg's arguments that read files one after another."""
    listing = bench.folder() / "files.txt"
    quoted = (str(file).replace("'", r"'\''") for file in files)
    listing.write_text("".join(f"file '{file}'\n" for file in quoted), encoding="utf-8")
    return "-f", "concat", "-safe", 0, "-i", listing


def looped(path: Path, seconds: int) -> Path:
    return made(
        f"{path.stem}-{seconds}{path.suffix}", "-stream_loop", -1, "-i", path, "-t", seconds, "-c", "copy"
    )


def video(bench: Bench, seconds: int = 120) -> Path:
    """RAVDESS's clips with sound: 720p at 30 frames a second, by libx264's defaults at 1.5 Mbit/s."""
    clips = joined(bench, bench.files("ravdess/**/01-*.mp4"))
    return looped(made("720p.mp4", *clips, "-r", 30, "-c:v", "libx264", "-b:v", "1.5M"), seconds)


def speech(bench: Bench, seconds: int) -> Path:
    """LibriSpeech's readers in turn, as a 16 kHz WAV."""
    passages = joined(bench, bench.files("librispeech/**/*.opus"))
    return looped(made("speech.wav", *passages, "-ar", 16000, "-ac", 1), seconds)


def copies(bench: Bench, pattern: str, count: int) -> Path:
    """Fill a new folder with so many of the files, repeating them if they are too few."""
    folder, files = bench.folder(), bench.files(pattern)
    for number in range(count):
        file = files[number * max(1, len(files) // count) % len(files)]
        shutil.copyfile(file, folder / f"{number:05}{file.suffix}")
    return folder


def manifest(bench: Bench, kind: str, part: str = "") -> Path:
    """Write the manifest of a corpus, or of one folder in it, into a new folder."""
    path = bench.folder() / f"{kind}.csv"
    measure(*MIEN, "corpus", kind, bench.data / kind / part, "-o", path)
    return path
