"""The kinds of corpus that mien reads.

Each has a module of its name here, with `read(root) -> DataFrame`, whose docstring says what it needs.
Cells that name files are `Path`s. A reader with a parameter `derived` is given a folder for the tables
that it has to make.
"""

import importlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from mien.errors import MienError, nearest
from mien.labels import SENTIMENT_OF

if TYPE_CHECKING:
    import pandas as pd

CORPORA = (
    "aesdd", "affectnet", "banglaser", "baved", "colbert", "common-voice", "coraa-ser", "crema-d", "elan",
    "emobank", "emodb", "emogator", "emotiontts", "emovo", "esc-10", "facial-expressions", "ferplus",
    "folders", "goemotions", "iemocap", "javanese", "librispeech", "meetings", "meld", "mosei", "muse-humor",
    "muse-reaction", "muse-stress", "negations", "nemo", "ramas", "ravdess", "speechocean", "stress-predict",
    "xed",
)  # fmt: skip
# A user's own recordings: the corpus is named after the manifest, and speakers keep their names.
OWN = ("elan", "folders", "results")


def write_corpus(
    kind: str,
    root: Path,
    manifest: Path,
    reader: "Callable[..., pd.DataFrame] | None" = None,
    **options: object,
) -> tuple[int, int]:
    """Write a published corpus's manifest. Gives the rows written, and those left out for want of media."""
    from mien.corpora.manifest import file_columns, is_miens, write_manifest

    read = reader or _reader(kind)
    accepted = inspect.signature(read).parameters
    if not root.exists():
        raise MienError(f"{root} does not exist. Give the corpus's top folder.")
    if manifest.is_file() and manifest.resolve().is_relative_to(root.resolve()) and not is_miens(manifest):
        raise MienError(f"{manifest} is one of the corpus's files, and would be lost. Write to another.")
    if refused := sorted(options.keys() - accepted.keys()):
        raise MienError(f"{kind} takes no --{refused[0].replace('_', '-')}. Drop it.")
    if "derived" in accepted:
        options["derived"] = manifest.absolute().with_suffix(".files")
    table = read(root.absolute(), **options).reset_index(drop=True)
    content = table.filter([*file_columns(table), "text"])
    usable = (content.notna() & (content != "")).any(axis=1)
    if not usable.any():
        raise MienError(f"{root} does not look like {kind}. {inspect.getdoc(read)}")
    write_manifest(_completed(table[usable], kind), manifest)
    return int(usable.sum()), int((~usable).sum())


def _reader(kind: str) -> "Callable[..., pd.DataFrame]":
    if kind not in CORPORA:
        meant = nearest(kind.lower(), [*CORPORA, "check"])
        raise MienError(f"There is no corpus kind '{kind}'. Did you mean '{meant}'? See: mien corpus --help")
    return importlib.import_module(f"mien.corpora.{kind.replace('-', '_')}").read


def _completed(table: "pd.DataFrame", kind: str) -> "pd.DataFrame":
    """Name the corpus, make its ids its own, and group emotions into sentiments where it rates none."""
    if kind not in OWN:
        table = table.assign(corpus=table.get("corpus", kind))
        for name in table.columns.intersection(["speaker", "group"]):
            ids = table[name].fillna("").astype(str)
            table[name] = (table["corpus"] + "/" + ids).where(ids != "", "")
    if "emotion" in table and "sentiment" not in table:
        table = table.assign(sentiment=table["emotion"].map(SENTIMENT_OF))
    return table
