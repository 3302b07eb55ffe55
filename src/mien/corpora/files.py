"""Finding a corpus's files by name, whatever their folder or extension."""

import re
from collections.abc import Iterator
from pathlib import Path

from mien.errors import MienError
from mien.media.discovery import AUDIO, PHOTO, VIDEO, walk_folders

KINDS = dict.fromkeys(AUDIO, "audio") | dict.fromkeys(VIDEO, "video") | dict.fromkeys(PHOTO, "photo")


def media_kind(name: str) -> str:
    """Say by its extension whether a file is "audio", "video" or a "photo"; any other is "other"."""
    return KINDS.get(name[name.rfind(".") :].lower(), "other")


def walk(root: Path) -> Iterator[Path]:
    """List the files under a folder in order, or the one file given."""
    if root.is_file():
        yield root
    for folder, _, names in walk_folders(root):
        yield from (folder / name for name in names)


def find_media(root: Path, pattern: str) -> list[tuple[Path, re.Match[str]]]:
    """Find the recordings whose name, less its extension, matches the pattern in any letter case."""
    matcher = re.compile(pattern, re.IGNORECASE)
    media = (path for path in walk(root) if media_kind(path.name) != "other")
    return [(path, match) for path in media if (match := matcher.fullmatch(path.stem))]


def find_files(root: Path, pattern: str) -> list[Path]:
    """Find the files whose name matches the pattern in any letter case."""
    matcher = re.compile(pattern, re.IGNORECASE)
    return [path for path in walk(root) if matcher.fullmatch(path.name)]


def need_file(root: Path, name: str) -> Path:
    for path in find_files(root, re.escape(name)):
        return path
    raise MienError(f"{root} has no {name}. Give the corpus's top folder.")


def once_each(found: list[tuple[Path, re.Match[str]]]) -> list[tuple[Path, re.Match[str]]]:
    """Keep one copy of a clip that is published in several formats or folders, WAV first."""
    kept: dict[tuple[str, str], tuple[Path, re.Match[str]]] = {}
    for path, match in sorted(found, key=lambda pair: pair[0].suffix.lower() != ".wav"):
        kept.setdefault((media_kind(path.name), path.stem.lower()), (path, match))
    return sorted(kept.values(), key=lambda pair: pair[0])
