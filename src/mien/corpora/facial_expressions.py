"""muxspace's facial_expressions: press photos from LFW, many of each person, labelled by students."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_clips, need_file, read_rows
from mien.labels import EMOTIONS, NEUTRAL
from mien.tables import choices


def read(root: Path) -> pd.DataFrame:
    """It needs legend.csv, and photos named like Tony_Blair_0141.jpg."""
    table = read_rows(need_file(root, "legend.csv"), "image", "emotion")
    emotions = choices(table, "emotion", (*EMOTIONS, NEUTRAL, "contempt"))
    rated = emotions.groupby(table["image"].map(lambda name: Path(name).stem.lower())).agg(set)
    # The other photos do not say whom they show, and a photo that was rated twice may have two labels.
    return pd.DataFrame(
        {"path": path, "speaker": name[1].lower(), "emotion": min(labels)}
        for path, name in find_clips(root, r"(.+)_\d{4}")
        if len(labels := rated.get(path.stem.lower(), ())) == 1
    )
