"""Which files are recordings."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

AUDIO = frozenset(
    {".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".au", ".caf", ".flac", ".m4a", ".m4b", ".mka", ".mp2"}
    | {".mp3", ".oga", ".ogg", ".opus", ".sph", ".w64", ".wav", ".weba", ".wma", ".wv"}
)
VIDEO = frozenset(
    {".3g2", ".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"}
    | {".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
)
PHOTO = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff"}
    | {".webp"}
)
MEDIA = AUDIO | VIDEO | PHOTO
# Folders that systems and network drives fill with thumbnails and deleted files.
STRAY_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})
RESULT_FILES = frozenset({"analysis.json", "timeline.csv"})


def find_recordings(paths: Iterable[str | Path]) -> list[Path]:
    """List each file once, in order. A path that is not a folder is kept, so that its fault is told."""
    found: dict[str, Path] = {}
    for given in map(Path, paths):
        for path in sorted(recordings_under(given)) if given.is_dir() else [given]:
            found.setdefault(os.path.abspath(path), path)  # noqa: PTH100 (links are recordings of their own)
    return list(found.values())


def recordings_under(top: Path) -> Iterator[Path]:
    visited = set()
    unreadable: list[OSError] = []
    for folder, folders, files in os.walk(top, onerror=unreadable.append, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or RESULT_FILES.issubset(files):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in STRAY_FOLDERS)
        paths = (Path(folder, name) for name in files if name[0] != ".")
        yield from (path for path in paths if path.suffix.lower() in MEDIA)
    yield from (Path(error.filename) for error in unreadable)
