"""MuSe-Stress 2022: people in a mock job interview, with valence and arousal twice a second."""

from pathlib import Path

import pandas as pd

from mien.corpora import muse
from mien.corpora.curves import read_curve
from mien.tables import numbers, read_table, write_table

TARGETS = {"valence": "valence", "arousal": "physio-arousal"}


def read(root: Path, derived: Path, media: Path | None = None) -> pd.DataFrame:
    """It needs label_segments/valence/ID.csv, with feature_segments or recordings named by subject id."""
    root = muse.package(root, "stress")
    recordings, folders = muse.Media(root, media), muse.feature_folders(root / "feature_segments")
    rows = []
    for subject, split in muse.partition(root).items():
        name = f"{Path(subject).name}.csv"
        curves = {task: root / "label_segments" / folder / name for task, folder in TARGETS.items()}
        if curves := {task: path for task, path in curves.items() if path.is_file()}:
            clock = [round(1000 * start) for start in read_curve(next(iter(curves.values()))).starts]
            features = {
                column: _on_clock(folder / name, clock, derived / folder.name / name)
                for column, folder in folders.items()
                if (folder / name).is_file()
            }
            row = {"speaker": subject, "split": split, "id": subject}
            rows.append(row | curves | features | recordings.columns([subject]))
    return pd.DataFrame(rows)


def _on_clock(path: Path, clock: list[int], copy: Path) -> Path:
    """Give features the labels' timestamps. The baseline joins by row, and some sets start a step early."""
    stamps = numbers(muse.read_clock(path), "timestamp").tolist()
    count = min(len(stamps), len(clock))
    if stamps[:count] == clock[:count]:
        return path
    table = read_table(path, infer=True).iloc[:count]
    write_table(table.assign(timestamp=clock[:count]), copy)
    return copy
