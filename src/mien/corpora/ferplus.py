"""FER+ (Barsoum et al. 2016): ten votes for each of FER2013's 48-pixel faces."""

import hashlib
import re
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from mien.corpora.files import find_files, find_media, need_file, read_rows
from mien.errors import MienError
from mien.labels import EMOTIONS, NEUTRAL
from mien.storage import cache_folder, file_hash
from mien.tables import choices, refuse, whole_numbers

CLASSES = (*EMOTIONS, NEUTRAL)
VOTES = (*CLASSES, "contempt", "unknown", "nf")
# In the order of their rows.
SUBSETS = {"training": "Training", "publictest": "PublicTest", "privatetest": "PrivateTest"}
SIDE = 48
DEV_ONE_IN = 10


def read(root: Path) -> pd.DataFrame:
    """It needs fer2013new.csv, and the faces as pictures, as images.tar.xz or as fer2013.csv."""
    table = read_rows(need_file(root, "fer2013new.csv"), "usage", *VOTES)
    counts = np.column_stack([whole_numbers(table, name) for name in VOTES])
    subsets = choices(table, "usage", SUBSETS)
    winners = counts == counts.max(axis=1, keepdims=True)
    majority = np.array(VOTES)[counts.argmax(axis=1)]
    votes = pd.DataFrame(counts[:, : len(CLASSES)], table.index, [f"votes_{label}" for label in CLASSES])
    rows = votes.div(votes.sum(axis=1), axis=0).round(4)
    rows = rows.assign(
        path=_pictures(root, table),
        split=np.where(subsets == "Training", "train", "test"),
        subset=subsets,
        emotion=np.where((winners.sum(axis=1) == 1) & np.isin(majority, CLASSES), majority, ""),
        face_crop=True,
    ).dropna(subset="path")
    # Many faces stand in the corpus several times. Going by content keeps the copies in one split.
    content = rows["path"].map(lambda path: hashlib.sha256(path.read_bytes()).digest())
    trained = rows["split"] == "train"
    rows.loc[trained & content.map(lambda digest: int.from_bytes(digest) % DEV_ONE_IN == 0), "split"] = "dev"
    return rows[trained | ~content.isin(content[trained])]


def _pictures(root: Path, table: pd.DataFrame) -> "pd.Series[Path]":
    """Find each row's picture: `N.jpg` for row N, or the name that the makers' script gives it."""
    if found := find_media(root, r"\d+"):
        return _by_place(table, found)
    if (found := find_media(root, r"fer\d{7}")) and "image_name" in table:
        return table["image_name"].map({path.name: path for path, _ in found})
    for name, unpack in ((r"images\.tar(\.\w+)?", _untar), (r"fer2013\.csv", _draw)):
        for source in find_files(root, name):
            return _by_place(table, find_media(_unpacked(source, unpack), r"\d+"))
    raise MienError(f"{root} has FER+'s votes but not its faces. Put fer2013.csv beside them.")


def _by_place(table: pd.DataFrame, found: list[tuple[Path, re.Match[str]]]) -> "pd.Series[Path]":
    """Only its place ties a row to its picture, so a table that was sorted would label other faces."""
    order = choices(table, "usage", {name: at for at, name in enumerate(SUBSETS)})
    refuse(table, "usage", order.diff() < 0, "is out of the published order. Use the table as published")
    return pd.Series(range(len(table)), table.index).map({int(path.stem): path for path, _ in found})


def _unpacked(source: Path, unpack: Callable[[Path, Path], None]) -> Path:
    folder = cache_folder() / "corpora" / f"ferplus-{file_hash(source)[:16]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            pictures = Path(draft) / "pictures"
            pictures.mkdir()
            unpack(source, pictures)
            if not folder.exists():
                pictures.rename(folder)
    return folder


def _untar(source: Path, folder: Path) -> None:
    try:
        with tarfile.open(source, "r|*") as archive:
            for member in archive:
                if member.isfile() and (file := archive.extractfile(member)):
                    (folder / Path(member.name).name).write_bytes(file.read())
    except tarfile.TarError as error:
        raise MienError(f"{source} is damaged ({error}). Copy it again.") from error


def _draw(source: Path, folder: Path) -> None:
    from PIL import Image

    table = read_rows(source, "pixels")
    whole = table["pixels"].str.fullmatch(r"\d+( \d+)*") & (table["pixels"].str.count(" ") == SIDE * SIDE - 1)
    refuse(table, "pixels", ~whole, f"is not a face of {SIDE} by {SIDE} pixels")
    for row, pixels in enumerate(table["pixels"]):
        Image.fromarray(np.fromstring(pixels, np.uint8, sep=" ").reshape(SIDE, SIDE)).save(
            folder / f"{row}.png"
        )
