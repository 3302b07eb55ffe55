"""A folder for each class, perhaps under train, dev and test folders."""

import re
from pathlib import Path

import pandas as pd

from mien.corpora.files import find_media
from mien.corpora.manifest import SPLITS
from mien.errors import MienError
from mien.labels import NEUTRAL, SENTIMENT_OF, SENTIMENTS, canonical

KNOWN = {*SENTIMENT_OF, *SENTIMENTS}


def read(root: Path, speaker: str | None = None) -> pd.DataFrame:
    """It needs a folder of recordings or pictures for each class, such as angry/ and happy/."""
    try:
        pattern = re.compile(speaker or "")
    except re.error as error:
        raise MienError(f"--speaker '{speaker}' is not a regular expression ({error}).") from error
    rows = []
    for path, _ in find_media(root, ".*"):
        inside = path.relative_to(root)
        split = next((SPLITS[name.lower()] for name in inside.parent.parts if name.lower() in SPLITS), "")
        names = [canonical(name) for name in inside.parent.parts if name.lower() not in SPLITS]
        rows.append({"path": path, "speaker": _speaker(inside, pattern), "split": split, "folders": names})
    if not any(row["folders"] for row in rows):
        return pd.DataFrame()
    table = pd.DataFrame(rows)
    levels = pd.DataFrame(table.pop("folders").tolist())
    # People's or sessions' folders may stand above the classes, or below them.
    labels = levels[levels.isin(KNOWN).sum().idxmax()].fillna("")
    found = set(labels) - {"", NEUTRAL}
    return table.assign(**{"sentiment" if found and found <= set(SENTIMENTS) else "emotion": labels})


def _speaker(path: Path, pattern: re.Pattern[str]) -> str:
    if match := pattern.search(path.as_posix()):
        return match[min(1, pattern.groups)]
    raise MienError(f"--speaker '{pattern.pattern}' finds no speaker in {path}. Make it match every file.")
