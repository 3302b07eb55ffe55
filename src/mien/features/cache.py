"""Tracks kept on disk by the content that they came from and the settings that made them."""

import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mien.features.catalogue import Request, feature_set
from mien.storage import cache_folder, file_hash, replacing
from mien.tracks import Track, join

FORMAT = 1


def digest(value: Any) -> str:
    """Name any JSON-like value by its content."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def file_digest(path: str | Path) -> str:
    status = Path(path).stat()
    return _file_digest(str(path), status.st_size, status.st_mtime_ns)


@cache
def _file_digest(path: str, size: int, modified: int) -> str:
    return file_hash(Path(path))[:32]


def content_of(setting: Any) -> Any:
    """Stand a file or a folder's files for their content, so that moving them changes nothing."""
    if not isinstance(setting, str) or not setting:
        return setting
    if Path(setting).is_dir():
        return [file_digest(path) for path in sorted(Path(setting).iterdir()) if path.is_file()]
    return file_digest(setting) if Path(setting).is_file() else setting


def request_digest(request: Request) -> str:
    options = {key: content_of(value) for key, value in request.options.items()}
    settings = {key: value for key, value in asdict(request).items() if key != "device"}
    return digest([settings | {"options": options}, feature_set(request.set).version])


def cache_name(request: Request) -> str:
    """Name the cache of a set's tracks. A file's must hold their columns, which those of 0.1.0 lack."""
    return request_digest(request) + ("-columns" if feature_set(request.set).reads == "file" else "")


class TrackCache:
    """The tracks made under one set of settings. None is kept too: it says that there was no signal.

    Each `add` writes new packs, each index last, so neither a killed run nor a second one at the same
    time can spoil them. Values are mapped from disk, so a corpus need not fit in memory.
    """

    def __init__(self, settings: str) -> None:
        self.folder = cache_folder() / f"tracks-{FORMAT}" / settings
        self.tracks: dict[str, Track | None] = {}
        self.opened: set[Path] = set()

    def refresh(self) -> None:
        """Take in the packs on disk that are not yet in `tracks`."""
        for index in sorted(set(self.folder.glob("[!.]*.npz")) - self.opened):
            self._open(index)

    def add(self, tracks: Mapping[str, Track | None]) -> None:
        packs: dict[object, dict[str, Track | None]] = defaultdict(dict)
        for key, track in tracks.items():
            packs[(track.columns, track.values.shape[1:]) if track else None][key] = track
        for pack in packs.values():
            self._write(pack)

    def _write(self, tracks: Mapping[str, Track | None]) -> None:
        whole = join([track for track in tracks.values() if track] or [Track(*np.zeros((4, 0)))])
        index = self.folder / f"{uuid.uuid4().hex}.npz"
        with replacing(index.with_suffix(".npy")) as draft:
            np.save(draft, whole.values)
        with replacing(index) as draft:
            lengths = [len(track or ()) for track in tracks.values()]
            np.savez(
                draft,
                keys=list(tracks),
                lengths=lengths,
                starts=whole.starts,
                ends=whole.ends,
                valid=whole.valid,
                columns=json.dumps(whole.columns).encode(),
            )
        self._open(index)

    def _open(self, index: Path) -> None:
        values = np.asarray(np.load(index.with_suffix(".npy"), mmap_mode="r"))
        with np.load(index) as pack:
            columns = tuple(json.loads(pack["columns"].item())) if "columns" in pack else ()
            whole = Track(pack["starts"], pack["ends"], values, pack["valid"], columns=columns)
            for key, length, end in zip(pack["keys"], pack["lengths"], pack["lengths"].cumsum(), strict=True):
                self.tracks[str(key)] = whole.take(slice(end - length, end)) or None
        self.opened.add(index)
