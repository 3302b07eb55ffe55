"""Which files are recordings."""

import os
from collections.abc import Callable, Iterable, Iterator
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
    unreadable: list[OSError] = []
    for folder, folders, files in walk_folders(top, unreadable.append):
        if RESULT_FILES.issubset(files):
            folders.clear()
        else:
            yield from (path for name in files if (path := folder / name).suffix.lower() in MEDIA)
    yield from (Path(error.filename) for error in unreadable)


def walk_folders(
    top: Path, on_error: Callable[[OSError], object] | None = None
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Walk as `os.walk` does, but in order, through links once, and past whatever is hidden or stray."""
    visited = set()
    for folder, folders, files in os.walk(top, onerror=on_error, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in STRAY_FOLDERS)
        yield Path(folder), folders, sorted(name for name in files if name[0] != ".")
