"""The table of published corpora. Each has a module here with `read(root) -> DataFrame`."""

import difflib
import importlib
import inspect
from pathlib import Path
from typing import TYPE_CHECKING

from mien.errors import MienError
from mien.labels import SENTIMENT_OF

if TYPE_CHECKING:
    import pandas as pd

# Kind -> the module that reads it, which is imported only when it is asked for.
CORPORA = {
    "affectnet": "affectnet",
    "colbert": "colbert",
    "crema-d": "crema_d",
    "elan": "elan",
    "emodb": "emodb",
    "esc-10": "esc_10",
    "ferplus": "ferplus",
    "folders": "folders",
    "goemotions": "goemotions",
    "iemocap": "iemocap",
    "librispeech": "librispeech",
    "meld": "meld",
    "mosei": "mosei",
    "muse-humor": "muse_humor",
    "muse-reaction": "muse_reaction",
    "muse-stress": "muse_stress",
    "nemo": "nemo",
    "ramas": "ramas",
    "ravdess": "ravdess",
    "stress-predict": "stress_predict",
}


def read_corpus(kind: str, root: Path, **options: object) -> "pd.DataFrame":
    """Read a published corpus into the rows of a manifest. Cells that name files are `Path`s."""
    if kind not in CORPORA:
        nearest = difflib.get_close_matches(kind.lower(), CORPORA, n=1, cutoff=0)[0]
        raise MienError(
            f"There is no corpus kind '{kind}'. Did you mean '{nearest}'? Kinds: {', '.join(CORPORA)}."
        )
    if not root.exists():
        raise MienError(f"{root} does not exist. Give the corpus's top folder.")
    module = importlib.import_module(f"mien.corpora.{CORPORA[kind]}")
    for name in options.keys() - inspect.signature(module.read).parameters.keys():
        raise MienError(f"{kind} takes no --{name}. Drop it.")
    table = module.read(root.absolute(), **options)
    if table.empty:
        raise MienError(f"{root} does not look like {kind}. {inspect.getdoc(module.read)}")
    if "corpus" not in table:
        table["corpus"] = kind
    for name in table.columns.intersection(["speaker", "group"]):
        ids = table[name].fillna("")
        table[name] = (table["corpus"] + "/" + ids).where(ids != "", "")
    if "emotion" in table and "sentiment" not in table:
        table["sentiment"] = table["emotion"].map(SENTIMENT_OF)
    return table.reset_index(drop=True)
