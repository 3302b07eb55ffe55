"""MuSe-Reaction 2022: people's reactions to videos, with seven self-rated intensities."""

from pathlib import Path

import numpy as np
import pandas as pd

from mien.corpora import muse
from mien.corpora.files import file_in, read_rows
from mien.tables import identifiers, ratings, refuse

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
    table = read_rows(file_in(root, "labels.csv") or root / "labels.csv", "file_id", *REACTIONS)
    ids = identifiers(table, "file_id").str.strip("[]")
    refuse(table, "file_id", ~ids.isin({name.strip("[]") for name in splits}), "is not in partition.csv")
    refuse(table, "file_id", ids.duplicated(), "stands twice. Keep one row")
    labels = dict(zip(ids, np.column_stack([ratings(table, name) for name in REACTIONS]), strict=True))
    rows = []
    for wrapped, split in splits.items():
        name = wrapped.strip("[]")
        rows.append(
            {"id": wrapped, "split": split}
            | dict(zip(COLUMNS, labels.get(name, ()), strict=False))
            | {column: files.get(name) for column, files in features.items()}
            | recordings.columns([name])
        )
    return pd.DataFrame(rows)
