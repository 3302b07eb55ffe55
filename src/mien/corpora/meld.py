"""MELD (Poria et al. 2019): lines of television dialogue. Its official splits share speakers."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, find_media, read_rows
from mien.labels import SENTIMENT_OF, SENTIMENTS, canonical
from mien.tables import refuse, whole_numbers

SPLITS = ("train", "dev", "test")
COLUMNS = ("utterance", "speaker", "emotion", "sentiment", "dialogue_id", "utterance_id")
BROKEN = {("train", "dia125_utt3")}
# Some copies hold Windows-1252 punctuation as control characters.
PUNCTUATION = {code: bytes([code]).decode("cp1252") for code in (0x85, 0x91, 0x92, 0x93, 0x94, 0x96, 0x97)}


def read(root: Path) -> pd.DataFrame:
    """It needs train_sent_emo.csv and its dev and test fellows; clips are optional."""
    clips = {(_split_of(path, root), path.stem): path for path, _ in find_media(root, r"dia\d+_utt\d+")}
    tables = {path.name.lower().partition("_")[0]: path for path in find_files(root, r"[a-z]+_sent_emo\.csv")}
    rows = []
    for split in filter(tables.__contains__, SPLITS):
        for line in _lines(tables[split]).to_dict("records"):
            name = f"dia{line['dialogue_id']}_utt{line['utterance_id']}"
            rows.append(
                {
                    "path": None if (split, name) in BROKEN else clips.get((split, name)),
                    "speaker": line["speaker"],
                    "group": f"{split}-{line['dialogue_id']}",
                    "split": split,
                    "style": "acted",
                    "text": line["utterance"].translate(PUNCTUATION),
                    "emotion": line["emotion"],
                    "sentiment": line["sentiment"],
                    "id": f"{split}/{name}",
                }
            )
    return pd.DataFrame(rows)


def _lines(path: Path) -> pd.DataFrame:
    table = read_rows(path, *COLUMNS)
    for name in ("dialogue_id", "utterance_id"):
        table[name] = whole_numbers(table, name)
    for name, known in (("emotion", SENTIMENT_OF), ("sentiment", SENTIMENTS)):
        labels = table[name].map(canonical)
        refuse(table, name, ~labels.isin([*known, ""]), f"is not one of {', '.join(known)}")
        table[name] = labels
    return table


def _split_of(path: Path, root: Path) -> str:
    """Dialogue ids restart in each split, which only the nearest folder's name tells."""
    folders = (folder.lower() for folder in reversed(path.relative_to(root.parent).parent.parts))
    return next((split for folder in folders for split in SPLITS if split in folder), "")
