"""The files that come with a recording: its transcript and its body signals."""

import os
from collections.abc import Mapping
from pathlib import Path

from mien.errors import MienError
from mien.models.description import Input
from mien.speech.transcript import Cue, find_transcript, read_transcript

Where = str | os.PathLike[str]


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
        if source and (found := _named_like(recording, Path(source), name)):
            files[name] = found
        elif not apart or not (decoded or signals):
            files[name] = recording
    return files


def _named_like(recording: Path, source: Path, name: str) -> Path | None:
    """Look in a folder, or in its subfolder for this input, for what is named like the recording."""
    if not source.exists():
        raise MienError(f"There is no file or folder of signals {source}. Check the path.")
    if source.is_file():
        return source
    folder = source / name if (source / name).is_dir() else source
    found = sorted(path for path in folder.rglob("*") if path.stem == recording.stem and path != recording)
    # One record is often several files, such as a header and its samples.
    if len({path.parent for path in found if not set(found) & set(path.parents)}) > 1:
        raise MienError(f"{recording} matches several files in {source}. Keep one, or name the file.")
    return min(found, key=lambda path: path.suffix != ".hea", default=None)
