"""MuSe-Reaction 2022: people's reactions to videos, with seven self-rated intensities."""

from pathlib import Path

import pandas as pd

from mien.corpora import muse
from mien.tables import matrix, read_table

REACTIONS = ("Adoration", "Amusement", "Anxiety", "Disgust", "Empathic-Pain", "Fear", "Surprise")
COLUMNS = tuple(f"reaction_{name.lower()}" for name in REACTIONS)


def read(root: Path, media: Path | None = None) -> pd.DataFrame:
    """It needs partition.csv and labels.csv, with feats or recordings named by file id."""
    root = muse.package(root, "reaction")
    splits, recordings = muse.partition(root), muse.Media(root, media)
    features = {
        column: {path.stem: path for path in muse.tables_in(folder)}
        for column, folder in muse.feature_folders(root / "feats").items()
    }
    table = read_table(root / "labels.csv", need=["file_id"])
    table.columns = table.columns.str.replace("empathic_", "empathic-")
    labels = dict(zip(table["file_id"], matrix(table, [name.lower() for name in REACTIONS]), strict=True))
    rows = []
    for wrapped, split in splits.items():
        name = wrapped.strip("[]")
        rows.append(
            {"id": wrapped, "split": split}
            | dict(zip(COLUMNS, labels.get(wrapped, ()), strict=False))
            | {column: files.get(name) for column, files in features.items()}
            | recordings.columns([name])
        )
    return pd.DataFrame(rows)
