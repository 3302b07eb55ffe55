"""The record that a folder of feature tables keeps of what each table was made from."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mien.datasets.clips import Clip, Row, person_of, span_of
from mien.errors import MienError
from mien.features.cache import digest
from mien.features.requests import encoder_version
from mien.storage import file_hash, set_aside

FORMAT = 1
FILE = ".tables.jsonl"
MANIFEST = "manifest.csv"
ENCODER_VERSION = "encoder_version"  # among a set's settings
LONGEST_STEM = 56
OTHER_CONTENT = re.compile("(audio|text|signals|face_crop)$|features_")

Clips = Mapping[str, Clip | None]  # a row's clip for each set


class Ledger:
    """Lines are only added, so a killed run loses none. No file is written that the ledger does not own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings: dict[str, Any] = {}  # set -> its settings
        self.names: dict[str, str] = {}  # a row's key -> its tables' name
        self.stamps: dict[str, str] = {}  # table -> a digest of what it was made from; empty until it is
        lines = (folder / FILE).read_text(encoding="utf-8").splitlines() if (folder / FILE).exists() else []
        for line in lines:
            with suppress(ValueError):  # A killed run may leave half a line.
                self._take(json.loads(line))
        if MANIFEST not in self.stamps and (folder / MANIFEST).exists():
            raise MienError(f"{folder} already has a {MANIFEST}, which would be lost. Choose another folder.")

    def add(self, **entry: Mapping[str, Any]) -> None:
        self._take(entry)
        with (self.folder / FILE).open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({"format": FORMAT} | entry))

    def agree(self, settings: Mapping[str, Any]) -> None:
        """Record each set's settings, unless its folder holds tables made with others."""
        settings = json.loads(json.dumps(settings, default=str))
        for name, setting in settings.items():
            made = (table for table in self.stamps if table.startswith(f"{name}/"))
            earlier = self.settings.get(name, setting)
            if earlier != setting and any((self.folder / table).exists() for table in made):
                changes = "; ".join(
                    f"{key} was {earlier.get(key, 'the default')}"
                    for key in earlier | setting
                    if earlier.get(key) != setting.get(key)
                )
                raise MienError(
                    f"{self.folder / name} holds tables made with other settings ({changes}). "
                    "Delete that folder, or choose another for the output."
                )
        self.add(settings=settings)

    def name(self, rows: Sequence[Row], clips: Sequence[Clips], suffix: str) -> list[str]:
        """Give each row's tables the name that they had, or else one that nothing else has."""
        sets = list(clips[0])
        present = (f"{name}/{path.name}" for name in sets for path in (self.folder / name).glob("*"))
        foreign = {table.casefold() for table in present if table not in self.stamps}
        taken, new, names = {name.casefold() for name in self.names.values()}, {}, []
        claimed: dict[str, Clips] = {}
        for row, own in zip(rows, clips, strict=True):
            key, name = _identity(row, own)
            # Rows for one span of a file may still differ, in their words or their other files.
            if claimed.setdefault(key, own) != own:
                key = digest([key, [row.get(column) for column in row if OTHER_CONTENT.match(column)]])
            if key not in self.names and key not in new:
                while name.casefold() in taken or any(
                    f"{one}/{name}{suffix}".casefold() in foreign for one in sets
                ):
                    name += f"-{key[:6]}"
                new[key] = name
                taken.add(name.casefold())
            names.append(self.names.get(key) or new[key])
        tables = [f"{one}/{name}{suffix}" for one in sets for name in names]
        if clash := next((table for table in tables if table.casefold() in foreign), None):
            raise MienError(f"{self.folder / clash} was not made by mien, and would be lost. Move it away.")
        if unclaimed := {table: "" for table in tables if table not in self.stamps}:
            self.add(names=new, stamps=unclaimed)
        return names

    def tables(self, name: str) -> dict[str, Path]:
        """Give a row's finished table of each set, from this run or an earlier one."""
        tables = ((one, f"{one}/{name}{suffix}") for one in self.settings for suffix in (".csv", ".parquet"))
        paths = {one: self.folder / table for one, table in tables if self.stamps.get(table)}
        return {one: path for one, path in paths.items() if path.exists()}

    @contextmanager
    def new_manifest(self) -> Iterator[Path]:
        """Give the manifest's path to write to. One that was edited, to add labels say, is kept beside it."""
        path = self.folder / MANIFEST
        set_aside(path, self.stamps.get(MANIFEST))
        self.add(stamps={MANIFEST: ""})
        yield path
        self.add(stamps={MANIFEST: file_hash(path)})

    def _take(self, entry: Mapping[str, Any]) -> None:
        if entry.get("format", FORMAT) > FORMAT:
            raise MienError(f"{self.folder} was written by a newer mien. Upgrade mien to add to it.")
        self.settings |= entry.get("settings", {})
        self.names |= entry.get("names", {})
        self.stamps |= entry.get("stamps", {})


def _identity(row: Row, clips: Clips) -> tuple[str, str]:
    """Give the key that the ledger knows a row by, and a name for its tables."""
    span, person = span_of(row), person_of(row)
    span = None if span == (0, math.inf) else span
    files = {name: clip.path for name, clip in clips.items() if clip and clip.path}
    key = digest(
        [[row["path"]] if row["path"] else [row["text"] or None, files], span, *filter(None, [person])]
    )
    stem = Path(row["path"] or next(iter(files.values()), "")).stem[:LONGEST_STEM].strip(". ")
    parts = (stem or f"text-{key[:12]}", span and f"{span.start:g}-{span.end:g}", re.sub(r"\W+", "-", person))
    return key, "_".join(filter(None, parts))


def origin_of(tables: Iterable[str]) -> dict[str, Any]:
    """Give the set and settings with which `mien features` made all of these tables, or nothing.

    Only sets that are extracted from a recording count, and only by an encoder that mien still has.
    """
    origins = []
    for folder in {Path(table).parent for table in tables}:
        made = Ledger(folder.parent).settings.get(folder.name) if (folder.parent / FILE).is_file() else None
        if made is None or folder.name in ("imported", "biosignals"):
            return {}
        origin = {"set": folder.name} | {key: made.get(key) for key in ("window", "hop", "separate")}
        options = {key: made[key] for key in made.keys() - {*origin, "format", ENCODER_VERSION}}
        if made.get(ENCODER_VERSION, 0) != encoder_version(folder.name, options):
            return {}
        origins.append(origin | {"options": options})
    return origins[0] if origins and all(origin == origins[0] for origin in origins) else {}
