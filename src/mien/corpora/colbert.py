"""ColBERT (Annamoradnejad and Zoghi 2020): short texts, half of them jokes."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, read_rows
from mien.tables import flags, refuse


def read(root: Path) -> pd.DataFrame:
    """It needs humor.csv or dataset.csv, with the columns text and humor."""
    for path in [root] if root.is_file() else find_files(root, r"(humor|dataset)\.csv"):
        table = read_rows(path, "text", "humor")
        refuse(table, "humor", table["humor"] == "", "is empty. Write True or False, or remove the row")
        return pd.DataFrame({"text": table["text"], "humor": flags(table, "humor").astype(int)})
    return pd.DataFrame()
