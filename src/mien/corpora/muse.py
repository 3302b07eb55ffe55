"""What the three MuSe 2022 packages share (Christ et al. 2022): partitions, feature folders and media."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, media_kind, walk
from mien.corpora.manifest import SPLITS
from mien.errors import MienError
from mien.tables import choices, read_table

# Timestamp and segment id, in either order, stand before the features.
CLOCK_COLUMNS = 2


def package(root: Path, task: str) -> Path:
    """Find a task's package, in the folder given or just under it."""
    return next((folder for folder in sorted(root.glob(f"c?_muse_{task}*")) if folder.is_dir()), root)


def partition(root: Path) -> dict[str, str]:
    """Give each subject's split. The columns go by position, since their names vary."""
    for path in (root / "metadata" / "partition.csv", root / "partition.csv"):
        if path.is_file():
            table = read_table(path)
            return dict(zip(table.iloc[:, 0], choices(table, table.columns[-1], SPLITS), strict=True))
    raise MienError(f"{root} has no partition.csv or metadata/partition.csv. Give the package's top folder.")


def feature_folders(parent: Path) -> dict[str, Path]:
    """Name the manifest's column for each of the organisers' feature sets."""
    return {f"features_{path.name.lower()}": path for path in sorted(parent.glob("[!.]*")) if path.is_dir()}


def tables_in(folder: Path) -> list[Path]:
    return find_files(folder, r".*\.csv")


def read_clock(path: Path) -> pd.DataFrame:
    return read_table(path, need=("timestamp", "segment_id"), first_columns=CLOCK_COLUMNS)


class Media:
    """The user's recordings, found by name, since the packages' layout for them is not published."""

    def __init__(self, root: Path, folder: Path | None) -> None:
        if folder and not folder.is_dir():
            raise MienError(f"{folder} is not a folder. Give --media the folder of recordings.")
        self.files: dict[tuple[str, str], Path] = {}
        for path in walk(folder or root / "raw"):
            for name in (path.stem, f"{path.parent.name}/{path.stem}"):
                self.files.setdefault((media_kind(path.name), name), path)

    def columns(self, names: Iterable[str]) -> dict[str, Path]:
        """Give a row's `path`, and its `audio` if the sound is in a file of its own."""
        for name in names:
            if found := [self.files[key] for key in (("video", name), ("audio", name)) if key in self.files]:
                return dict(zip(("path", "audio"), found, strict=False))
        return {}
