"""nEMO (Christop 2024): Polish sentences by nine actors."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, find_media, once_each
from mien.labels import canonical
from mien.tables import read_table

NAME = r"(?P<speaker>[A-Z]{2}\d)_(?P<emotion>[a-z]+)_\d+"


def read(root: Path) -> pd.DataFrame:
    """It needs clips named like EB0_anger_1.wav."""
    # The sentences are left out: each is said in every emotion, so its words carry no label.
    people = {
        Path(row["file_id"]).stem: {"sex": row.get("gender"), "age": row.get("age")}
        for path in find_files(root, r"data\.tsv")
        for row in read_table(path, ["file_id"], separator="\t").to_dict("records")
    }
    return pd.DataFrame(
        {"path": path, "speaker": name["speaker"], "style": "acted", "emotion": canonical(name["emotion"])}
        | people.get(path.stem, {})
        for path, name in once_each(find_media(root, NAME))
    )
