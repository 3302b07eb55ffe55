"""MuSe-Humor 2022: football coaches' press conferences, labelled for humour in windows of 2 s."""

from pathlib import Path

import pandas as pd

from mien.corpora import muse
from mien.corpora.curves import milliseconds
from mien.tables import identifiers, numbers, read_table, refuse, write_table

PLACE = ("segment_id", "timestamp_start", "timestamp_end")


def read(root: Path, derived: Path, media: Path | None = None) -> pd.DataFrame:
    """It needs label_segments/COACH/*.csv, with feature_segments or recordings named by segment id."""
    root = muse.package(root, "humor")
    recordings, folders = muse.Media(root, media), muse.feature_folders(root / "feature_segments")
    rows = []
    for coach, split in muse.partition(root).items():
        features = {
            column: _segments(folder / coach, derived / folder.name / Path(coach).name)
            for column, folder in folders.items()
        }
        for path in muse.tables_in(root / "label_segments" / coach):
            for window in _windows(path).to_dict("records"):
                segment = window.pop("segment_id")
                names = (f"{coach}/{segment}", f"{coach}_{segment}", segment)
                files = {column: segments.get(segment) for column, segments in features.items()}
                rows.append({"speaker": coach, "split": split} | window | files | recordings.columns(names))
    return pd.DataFrame(rows)


def _windows(path: Path) -> pd.DataFrame:
    table = read_table(path, need=PLACE)
    others = table.drop(columns=list(PLACE))
    label = muse.column(others, ("value", "label", "humor"), -1) if others.shape[1] else "value"
    humor = numbers(table, label)
    refuse(table, label, ~humor.fillna(0).isin((0, 1)), "is not 0 or 1")
    table["segment_id"] = identifiers(table, "segment_id")
    return pd.DataFrame(
        {
            "segment_id": table["segment_id"],
            "start": milliseconds(table, "timestamp_start") / 1000,
            "end": milliseconds(table, "timestamp_end") / 1000,
            "humor": humor,
            # The baseline's predictions repeat these.
            **{f"meta_col_{at}": table[name] for at, name in enumerate(table.columns.drop(label))},
        }
    )


def _segments(folder: Path, derived: Path) -> dict[str, Path]:
    """Give each segment a feature file of its own, since each has its own clock."""
    sources: dict[str, list[Path]] = {}
    mixed = set()
    for path in muse.tables_in(folder):
        segments = muse.read_clock(path)["segment_id"].unique()
        for segment in segments:
            sources.setdefault(segment, []).append(path)
        if len(segments) > 1:
            mixed.add(path)
    files = {segment: paths[0] for segment, paths in sources.items()}
    mixed |= {path for paths in sources.values() if len(paths) > 1 for path in paths}
    if mixed:
        tables = (read_table(path, need=["segment_id"]) for path in sorted(mixed))
        steps = pd.concat(table.assign(segment_id=identifiers(table, "segment_id")) for table in tables)
        for number, (segment, rows) in enumerate(steps.groupby("segment_id", sort=False)):
            files[segment] = derived / f"{number}.csv"
            write_table(rows, files[segment])
    return files
