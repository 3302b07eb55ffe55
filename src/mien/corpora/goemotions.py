"""GoEmotions (Demszky et al. 2020): Reddit comments, each with one or more emotions."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files
from mien.errors import MienError
from mien.labels import EMOTIONS, NEUTRAL, canonical
from mien.tables import read_table, read_text, refuse

# The makers' grouping of their 27 emotions into Ekman's six.
EKMAN = {
    "anger": "annoyance disapproval",
    "fear": "nervousness",
    "happiness": "admiration amusement approval caring desire excitement gratitude love "
    "optimism pride relief",
    "sadness": "disappointment embarrassment grief remorse",
    "surprise": "confusion curiosity realization",
}
GROUP_OF = {fine: label for label, members in EKMAN.items() for fine in members.split()}


def read(root: Path) -> pd.DataFrame:
    """It needs train.tsv, dev.tsv and test.tsv, beside labels.txt or emotions.txt."""
    parts = [_split(path) for path in find_files(root, r"(train|dev|test)\.tsv")]
    return pd.concat(parts) if parts else pd.DataFrame()


def _split(path: Path) -> pd.DataFrame:
    lists = [file for name in ("labels.txt", "emotions.txt") if (file := path.with_name(name)).is_file()]
    if not lists:
        raise MienError(f"{path.parent} has no labels.txt or emotions.txt to name the labels. Add it.")
    names = {
        str(at): GROUP_OF.get(name, canonical(name)) for at, name in enumerate(read_text(lists[0]).split())
    }
    table = read_table(path, header=False, separator="\t").reindex(columns=range(3), fill_value="")
    numbers = table[1].str.split(",")
    refuse(table, 1, ~numbers.map(set(names).issuperset), f"is not a list of labels from {lists[0].name}")
    labels = [{names[number] for number in row} for row in numbers]
    present = {f"emotion_{label}": [int(label in row) for row in labels] for label in (*EMOTIONS, NEUTRAL)}
    return pd.DataFrame({"text": table[0], "split": path.stem.lower(), **present, "id": table[2]})
