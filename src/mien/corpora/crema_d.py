"""CREMA-D (Cao et al. 2014): English sentences, acted by 91 people and rated by many."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, find_media, media_kind, once_each
from mien.labels import NEUTRAL, canonical
from mien.tables import matrix, read_table

# An actor's id alone names a neutral still. One published clip has X for its level, XX.
NAME = r"(?P<actor>1\d{3})(?:_(?P<sentence>[A-Z]{3})_(?P<emotion>ANG|DIS|FEA|HAP|NEU|SAD)_(?P<level>\w\w?))?"
VOTES = {"a": "anger", "d": "disgust", "f": "fear", "h": "happiness", "n": NEUTRAL, "s": "sadness"}
# The first digit of a row of votes says what its raters were given; 2 is the face alone.
RATED = {"1": "audio", "3": "video"}


def read(root: Path) -> pd.DataFrame:
    """It needs clips named like 1001_DFA_ANG_XX.wav."""
    votes, actors = _votes(root), _actors(root)
    rows = []
    for path, name in once_each(find_media(root, NAME)):
        clip = f"{name['actor']}_{name['sentence']}_{name['emotion']}_{name['level'] or ''}".upper()
        if name["emotion"] or media_kind(path.name) == "photo":
            rows.append(
                {
                    "path": path,
                    "speaker": name["actor"],
                    "style": "acted",
                    "emotion": canonical(name["emotion"] or NEUTRAL),
                    **votes.get((media_kind(path.name), clip.ljust(len("1001_DFA_ANG_XX"), "X")), {}),
                    **actors.get(name["actor"], {}),
                }
            )
    return pd.DataFrame(rows)


def _votes(root: Path) -> dict[tuple[str, str], dict[str, float]]:
    votes = {}
    for path in find_files(root, r"tabulatedVotes\.csv")[:1]:
        table = read_table(path, ["filename"])
        counts = matrix(table, list(VOTES))
        shares = (counts / counts.sum(axis=1, keepdims=True)).round(4).tolist()
        columns = [f"votes_{label}" for label in VOTES.values()]
        for row, clip, share in zip(table.iloc[:, 0], table["filename"], shares, strict=True):
            votes[RATED.get(row[:1], ""), clip] = dict(zip(columns, share, strict=True))
    return votes


def _actors(root: Path) -> dict[str, dict[str, str]]:
    return {
        row["actorid"]: {name: row.get(name, "").lower() for name in ("sex", "age", "race")}
        for path in find_files(root, r"VideoDemographics\.csv")
        for row in read_table(path, ["actorid"]).to_dict("records")
    }
