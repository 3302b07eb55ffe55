"""What the three MuSe 2022 packages share (Christ et al. 2022): partitions, feature folders and media."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mien.corpora.curves import milliseconds
from mien.corpora.files import file_in, find_files, media_kind, read_rows, walk
from mien.corpora.manifest import SPLITS
from mien.errors import MienError
from mien.tables import choices, identifiers, read_table, refuse

CLOCK = ("timestamp", "segment_id")
SUBJECT, PARTITION = ("id", "file_id", "subject_id", "subject"), ("partition", "split", "proposal")


def package(root: Path, task: str) -> Path:
    """Find a task's package, in the folder given or just under it."""
    return next((folder for folder in sorted(root.glob(f"c?_muse_{task}*")) if folder.is_dir()), root)


def partition(root: Path) -> dict[str, str]:
    """Give each subject's split. Under other names, subjects stand first and splits last."""
    if path := file_in(root / "metadata", "partition.csv") or file_in(root, "partition.csv"):
        table = read_rows(path)
        subject, split = column(table, SUBJECT, 0), column(table, PARTITION, -1)
        subjects, splits = identifiers(table, subject), choices(table, split, SPLITS)
        refuse(table, subject, subjects.duplicated(), "stands twice. Give each one split")
        refuse(table, split, splits == "", "is empty. Write train, devel or test")
        return dict(zip(subjects, splits, strict=True))
    raise MienError(f"{root} has no partition.csv or metadata/partition.csv. Give the package's top folder.")


def column(table: pd.DataFrame, names: Iterable[str], place: int) -> str:
    """Find a column by its usual names, or else by its place, as the organisers' baseline does."""
    return next((name for name in names if name in table), table.columns[place])


def feature_folders(parent: Path) -> dict[str, Path]:
    """Name the manifest's column for each of the organisers' feature sets."""
    return {f"features_{path.name.lower()}": path for path in sorted(parent.glob("[!.]*")) if path.is_dir()}


def tables_in(folder: Path) -> list[Path]:
    return find_files(folder, r".*\.csv")


def read_clock(path: Path) -> pd.DataFrame:
    """Read a feature file's `timestamp` and `segment_id` alone, in the file's order."""
    table = read_table(path, CLOCK, first_columns=len(CLOCK))
    # Networks take features by their place, so columns that were moved about would be mistaken.
    if set(table) != set(CLOCK):
        raise MienError(
            f"{path} does not start with the columns timestamp and segment_id. Use it as published."
        )
    return table.assign(
        timestamp=milliseconds(table, "timestamp"), segment_id=identifiers(table, "segment_id")
    )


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
