"""Pairing a recording with the file that belongs to it: a transcript, body signals or speaker turns.

Studies often give every participant's files the same name and tell them apart by folder, as in
`p01/interview.wav`. So a name is not enough: the folders must not point to someone else. Only the disk is
consulted, never the list of recordings in a run, so a recording is paired alike alone and in a batch.
"""

import glob
import operator
import os
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.media.discovery import MEDIA, walk_folders

# What may follow the recording's name: a language, as in talk.en.srt, or Zoom's "transcript".
QUALIFIER = re.compile(r"\.(?:[a-z]{2,3}(?:[-_][a-z]+)?|transcript)$")
# Words in a folder's name that say what kind of file it holds, and not whose.
KIND_OF_FILE = re.compile(
    r"(?:video|audio|sound|recording|clip|media|raw|data|file|wav|mp3|mp4|transcript(?:ion)?|subtitle|caption"
    r"|text|srt|vtt|textgrid|annotation|(?:bio)?signal|body|physio(?:logy)?|ecg|feature|csv|edf|rttm|turn)s?"
)
# A listing serves many recordings, and is made again after this long, so that a server sees new files.
LISTING_SECONDS = 10.0


def find_companion(source: Path, recording: Path, suffixes: Sequence[str]) -> Path | None:
    """Give `source` if it is a file, or else the file under that folder that belongs to the recording.

    `talk.mp4` matches `talk.srt`, `talk.mp4.srt` and `talk.en.srt`, in any letter case. `suffixes` are in
    lower case, the preferred first; one such as "/hr.csv" stands for a folder that holds that file.
    Raises MienError where it cannot be told which file is meant, or whose it is.
    """
    if source.is_file():
        return source
    if not source.is_dir():
        raise MienError(f"There is no file or folder {source}. Check the path.")
    top, own = (Path(os.path.abspath(path)) for path in (source, recording))  # noqa: PTH100 (keeps links)
    listed = _files_by_name(top, tuple(suffixes), top.stat().st_mtime_ns, _listing_period())
    names = {_folded(own.stem), _folded(own.name)}
    ranks = {file: rank for name in names for file, rank in listed.get(name, ()) if file != own}
    labels = set(map(_label, own.parts)) - {""}
    nearest = _highest(ranks, lambda file: len(labels.intersection(map(_label, file.parts))))
    nearest = _highest(nearest, lambda file: [-len(folders) for folders in _unshared_folders(own, file)])
    best = sorted(_highest(nearest, lambda file: _folded(file.stem) in names), key=ranks.__getitem__)
    if not best or not _belongs(best[0], own, top):
        return None
    # One transcript or record is often saved as several files that differ only in their suffix.
    if len({file.with_suffix("") for file in best}) > 1:
        shown = ", ".join(str(source / file.relative_to(top)) for file in sorted(best)[:5])
        raise MienError(f"{recording} matches several files: {shown}. Keep only one, or name the file.")
    return source / best[0].relative_to(top)


def _highest(files: Iterable[Path], score: Callable[[Path], Any]) -> list[Path]:
    scores = {file: score(file) for file in files}
    top = max(scores.values(), default=None)
    return [file for file in scores if scores[file] == top]


def _belongs(file: Path, recording: Path, top: Path) -> bool:
    """Say whether a file that is named like the recording is its own, going by the folders."""
    only_recordings, only_files = _unshared_folders(recording, file)
    # The user chose `top`, so only the folders below it can speak against a file.
    foreign = [folder for folder in only_files if len(folder.parts) > len(top.parts)]
    if not foreign and len(only_files) > 1:
        return True  # This far apart on the disk, the recording's neighbours are other studies.
    # Recordings of the same name, whose paths differ from this one's by a single folder.
    places = [(folder.parent, recording.parent.relative_to(folder)) for folder in only_recordings]
    namesakes = [
        other
        for parent, below in [*places, *[(recording.parent, Path())] * bool(foreign)]
        for other in _recordings_by_name(parent, below, _listing_period()).get(_folded(recording.stem), [])
        if other.parent != recording.parent
    ]
    if foreign and only_recordings:
        ours, theirs = ({_unnumbered(folder) for folder in folders} for folders in (only_recordings, foreign))
        if namesakes or ours & theirs:
            return False
        raise MienError(
            f"{file} is named like {recording}, but it lies in '{foreign[-1].name}' and the recording in "
            f"'{only_recordings[-1].name}'. If it is that recording's, give its own folder: {file.parent}"
        )
    unshared = len(only_recordings) + len(only_files)
    if any(sum(map(len, _unshared_folders(other, file))) < unshared for other in namesakes):
        return False
    if namesakes and only_recordings:
        raise MienError(
            f"{file} may belong to {recording} or to {namesakes[0]}. Move it into a folder that is named "
            f"like its recording's, such as '{only_recordings[-1].name}', or name the file."
        )
    return True


def _unnumbered(folder: Path) -> str:
    """Folders that differ only in a number, such as p01 and p02, are those of different people or days."""
    return re.sub(r"\d+", "0", _label(folder.name))


def _unshared_folders(recording: Path, file: Path) -> tuple[list[Path], list[Path]]:
    """Give the folders in the recording's path that the file's lacks, and the other way about."""
    shared = sum(takewhile(bool, map(operator.eq, recording.parts[:-1], file.parts[:-1])))
    mute = ("", _label(recording.stem))
    ours, theirs = (
        [
            path.parents[-at - 1]
            for at in range(shared, len(path.parents))
            if _label(path.parts[at]) not in mute
        ]
        for path in (recording, file)
    )
    labels = SequenceMatcher(a=[_label(one.name) for one in ours], b=[_label(one.name) for one in theirs])
    changes = [change for change in labels.get_opcodes() if change[0] != "equal"]
    return (
        [folder for _, start, end, _, _ in changes for folder in ours[start:end]],
        [folder for _, _, _, start, end in changes for folder in theirs[start:end]],
    )


@lru_cache(maxsize=2**16)
def _label(name: str) -> str:
    """What a name says of whose files these are: `P01 transcripts` gives `p01`, and `videos` nothing."""
    words = re.split(r"[\s_.()-]+", _folded(name))
    return " ".join(word for word in words if word and not KIND_OF_FILE.fullmatch(word))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _listing_period() -> float:
    return time.monotonic() // LISTING_SECONDS


@lru_cache(maxsize=8)
def _files_by_name(
    top: Path, suffixes: tuple[str, ...], *version: float
) -> dict[str, list[tuple[Path, int]]]:
    """List the files under a folder, each with the rank of its suffix."""
    named = defaultdict(list)
    for folder, _, files in walk_folders(top):
        for name in files:
            for path, suffix in ((folder / name, Path(name).suffix.lower()), (folder, f"/{name.lower()}")):
                if suffix in suffixes:
                    for key in {_folded(path.stem), QUALIFIER.sub("", _folded(path.stem))}:
                        named[key].append((path, suffixes.index(suffix)))
    return named


@lru_cache(maxsize=8)
def _recordings_by_name(parent: Path, below: Path, *version: float) -> dict[str, list[Path]]:
    """List the recordings in `parent/*/below` and in `parent/below`."""
    named = defaultdict(list)
    for pattern in (Path("*", glob.escape(str(below)), "*"), Path(glob.escape(str(below)), "*")):
        for path in sorted(parent.glob(str(pattern))):
            if path.suffix.lower() in MEDIA:
                named[_folded(path.stem)].append(path)
    return named
