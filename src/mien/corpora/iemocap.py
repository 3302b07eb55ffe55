"""IEMOCAP (Busso et al. 2008): scripted and improvised dialogues by five pairs of actors."""

import re
from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, find_media
from mien.labels import canonical
from mien.tables import read_text

# The last letter says who speaks; the first only says who wore the markers.
TURN = r"(?P<turn>(?P<session>Ses\d\d)[FM]_\w+_(?P<sex>[FM])\d{3})"
NUMBER = r"\d+(?:\.\d+)?"
RATING = re.compile(
    rf"^\[[\d. -]+\]\s+{TURN}\s+(?P<code>[a-z]{{3}})\s+"
    rf"\[(?P<valence>{NUMBER}), *(?P<arousal>{NUMBER}), *(?P<dominance>{NUMBER})\]",
    re.MULTILINE,
)
WORDS = re.compile(rf"^{TURN} \[[\d. -]+\]:(?P<text>.*)", re.MULTILINE)
CODES = {"exc": "excitement", "fru": "frustration", "oth": "", "xxx": ""}


def read(root: Path) -> pd.DataFrame:
    """It needs Session1/dialog/EmoEvaluation/*.txt, with the turns' WAV files or transcriptions."""
    clips = {path.stem: path for path, _ in find_media(root, TURN)}
    files = find_files(root, r"Ses\d\d[FM]_\w+\.txt")
    ratings, transcripts = (
        "\n".join(read_text(path) for path in files if path.parent.name.lower() == folder)
        for folder in ("emoevaluation", "transcriptions")
    )
    texts = {line["turn"]: line["text"].strip() for line in WORDS.finditer(transcripts)}
    return pd.DataFrame(
        {
            "path": clips.get(turn["turn"]),
            "speaker": turn["session"] + turn["sex"],
            # Each actor is heard in the partner's turns too.
            "group": turn["session"],
            "style": "acted",
            "text": texts.get(turn["turn"], ""),
            "emotion": CODES.get(turn["code"], canonical(turn["code"])),
            **{name: turn[name] for name in ("valence", "arousal", "dominance")},
            "sex": "female" if turn["sex"] == "F" else "male",
            "id": turn["turn"],
        }
        for turn in RATING.finditer(ratings)
    )
