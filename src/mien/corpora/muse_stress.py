"""MuSe-Stress 2022: people in a mock job interview, with valence and arousal twice a second."""

from pathlib import Path

import pandas as pd

from mien.corpora import muse
from mien.corpora.curves import read_curve
from mien.corpora.files import file_in
from mien.tables import read_table, refuse, write_table

TARGETS = {"valence": "valence", "arousal": "physio-arousal"}


def read(root: Path, derived: Path, media: Path | None = None) -> pd.DataFrame:
    """It needs label_segments/valence/ID.csv, with feature_segments or recordings named by subject id."""
    root = muse.package(root, "stress")
    recordings, folders = muse.Media(root, media), muse.feature_folders(root / "feature_segments")
    rows = []
    for subject, split in muse.partition(root).items():
        name = f"{Path(subject).name}.csv"
        found = {task: file_in(root / "label_segments" / folder, name) for task, folder in TARGETS.items()}
        if curves := {task: path for task, path in found.items() if path}:
            clock = [round(1000 * start) for start in read_curve(next(iter(curves.values()))).starts]
            features = {
                column: _on_clock(path, clock, derived / folder.name / name)
                for column, folder in folders.items()
                if (path := file_in(folder, name))
            }
            row = {"speaker": subject, "split": split, "id": subject}
            rows.append(row | curves | features | recordings.columns([subject]))
    return pd.DataFrame(rows)


def _on_clock(path: Path, clock: list[int], copy: Path) -> Path:
    """Give features the labels' timestamps. The baseline joins by row, and some sets start a step early."""
    stamps = muse.read_clock(path)["timestamp"]
    count = min(len(stamps), len(clock))
    if stamps.tolist()[:count] == clock[:count]:
        return path
    table = read_table(path, need=muse.CLOCK, infer=True)
    refuse(table, "timestamp", ~table.index.to_series().isin(stamps.index), "is not a time")
    write_table(table.iloc[:count].assign(timestamp=clock[:count]), copy)
    return copy
