"""MuSe-Humor 2022: football coaches' press conferences, labelled for humour in windows of 2 s."""

from pathlib import Path

import pandas as pd

from mien.corpora import muse
from mien.tables import numbers, read_table, write_table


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
            table = read_table(path, need=("segment_id", "timestamp_start", "timestamp_end"))
            windows = pd.DataFrame(
                {
                    "start": numbers(table, "timestamp_start") / 1000,
                    "end": numbers(table, "timestamp_end") / 1000,
                    "humor": numbers(table, table.columns[-1]),
                    # The baseline's predictions repeat these.
                    **{f"meta_col_{at}": table[name] for at, name in enumerate(table.columns[:-1])},
                }
            )
            for segment, window in zip(table["segment_id"], windows.to_dict("records"), strict=True):
                names = (f"{coach}/{segment}", f"{coach}_{segment}", segment)
                files = {column: segments.get(segment) for column, segments in features.items()}
                rows.append({"speaker": coach, "split": split} | window | files | recordings.columns(names))
    return pd.DataFrame(rows)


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
        steps = pd.concat(read_table(path) for path in sorted(mixed))
        for number, (segment, rows) in enumerate(steps.groupby("segment_id", sort=False)):
            files[segment] = derived / f"{number}.csv"
            write_table(rows, files[segment])
    return files
