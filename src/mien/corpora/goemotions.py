"""GoEmotions (Demszky et al. 2020): Reddit comments, each with one or more emotions."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import file_in, find_files, read_rows
from mien.errors import MienError
from mien.labels import EMOTIONS, NEUTRAL, canonical
from mien.tables import refuse

CLASSES = (*EMOTIONS, NEUTRAL)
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
    listed = file_in(path.parent, "labels.txt", "emotions.txt")
    if not listed:
        raise MienError(f"{path.parent} has no labels.txt or emotions.txt to name the labels. Add it.")
    names = _names(listed)
    # With no header, the commas in texts and between labels would pass for separators.
    table = read_rows(path, header=False, separator="\t")
    if table.shape[1] < 2:
        raise MienError(f"{path} has no tabs between its texts and their labels. Save it as tab-separated.")
    table = table.reindex(columns=range(3), fill_value="").set_axis(["text", "labels", "id"], axis=1)
    numbers = table["labels"].str.split(r"\s*,\s*")
    refuse(
        table, "labels", ~numbers.map(set(names).issuperset), f"is not a list of numbers from {listed.name}"
    )
    labels = [{names[number] for number in row} for row in numbers]
    present = {f"emotion_{label}": [int(label in row) for row in labels] for label in CLASSES}
    return pd.DataFrame({"text": table["text"], "split": path.stem.lower(), **present, "id": table["id"]})


def _names(path: Path) -> dict[str, str]:
    """A label's number is its place in the list, so one stray line would shift them all."""
    table = read_rows(path, header=False).rename(columns={0: "label"})
    labels = table["label"].map(canonical).replace(GROUP_OF)
    refuse(table, "label", ~labels.isin(CLASSES), "is not one of GoEmotions' labels. Give one a line")
    return {str(at): label for at, label in enumerate(labels)}
