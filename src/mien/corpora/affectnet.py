"""AffectNet (Mollahosseini et al. 2017): faces from the web. Its validation set serves as the test."""

from pathlib import Path

import numpy as np
import pandas as pd

from mien.corpora.files import find_files, find_media, read_rows
from mien.errors import MienError
from mien.tables import ratings, whole_numbers

# Higher numbers say that no emotion was named, or that there is no face.
EMOTIONS = ("neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt")
RATINGS = {"expression": "exp", "valence": "val", "arousal": "aro"}


def read(root: Path) -> pd.DataFrame:
    """It needs the pictures with training.csv and validation.csv, or train_set and val_set."""
    lists = find_files(root, r"(training|validation)\.csv")
    table = _listed(root, lists) if lists else _cropped(root)
    if table.empty:
        return table
    table["emotion"] = table.pop("expression").map(dict(enumerate(EMOTIONS)))
    return table.dropna(subset="emotion")


def _listed(root: Path, lists: list[Path]) -> pd.DataFrame:
    pictures = {f"{path.parent.name}/{path.name}".lower(): path for path, _ in find_media(root, ".*")}
    parts = []
    for path in lists:
        table = read_rows(path, "subdirectory_filepath", *RATINGS)
        parts.append(
            pd.DataFrame({name: ratings(table, name) for name in RATINGS}).assign(
                expression=whole_numbers(table, "expression"),
                path=table["subdirectory_filepath"].str.replace("\\", "/").str.lower().map(pictures),
                split="train" if path.stem.lower() == "training" else "test",
            )
        )
    return pd.concat(parts)


def _cropped(root: Path) -> pd.DataFrame:
    return pd.DataFrame(
        {"path": path, "split": "test" if "val" in folder.name.lower() else "train", "face_crop": True}
        | {
            name: _rating(folder / "annotations" / f"{path.stem}_{part}.npy")
            for name, part in RATINGS.items()
        }
        for path, _ in find_media(root, r"\d+")
        if (folder := path.parent.parent).joinpath("annotations").is_dir()
    )


def _rating(path: Path) -> float:
    try:
        return float(np.load(path).item()) if path.is_file() else np.nan
    except (ValueError, EOFError) as error:
        raise MienError(f"{path} does not hold one number ({error}). Unpack the corpus again.") from error
