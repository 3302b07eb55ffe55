"""CMU-MOSEI (Zadeh et al. 2018): sentences from online monologues, rated for sentiment and emotion."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files
from mien.corpora.manifest import SPLITS, sentiment_of
from mien.labels import canonical
from mien.tables import choices, numbers, read_table


def read(root: Path) -> pd.DataFrame:
    """It needs a table of labels."""
    table = read_table(find_files(root, r"labels\.csv")[0])
    scores = numbers(table, "sentiment")
    rows = {"speaker": table["video_id"], "split": choices(table, "mode", SPLITS), "style": "spontaneous"}
    rows |= {"text": table["text"], "sentiment": sentiment_of(scores), "sentiment_score": scores}
    for name in ("happy", "sad", "anger", "surprise", "disgust", "fear"):
        rows[f"emotion_{canonical(name)}"] = numbers(table, name)
    return pd.DataFrame(rows)
