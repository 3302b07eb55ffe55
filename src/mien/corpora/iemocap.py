"""IEMOCAP (Busso et al. 2008): scripted and improvised dialogues by five pairs of actors."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, find_media
from mien.errors import MienError
from mien.labels import canonical
from mien.tables import read_text

# The last letter says who speaks; the first only says who wore the markers.
TURN = r"(?P<turn>(?P<session>Ses\d\d)[FM]_\w+_(?P<sex>[FM])\d{3})"
NUMBER = r"\d+(?:\.\d+)?"
RATING = re.compile(
    rf"\[[\d.\s-]+\]\s+{TURN}\s+(?P<code>[a-z]{{3}})\s+"
    rf"\[(?P<valence>{NUMBER}),\s*(?P<arousal>{NUMBER}),\s*(?P<dominance>{NUMBER})\]"
)
WORDS = re.compile(rf"{TURN}\s*\[[\d.\s-]+\]:(?P<text>.*)")
CODES = {"exc": "excitement", "fru": "frustration", "oth": "", "xxx": ""}


def read(root: Path) -> pd.DataFrame:
    """It needs Session1/dialog/EmoEvaluation/*.txt, with the turns' WAV files or transcriptions."""
    clips = {path.stem: path for path, _ in find_media(root, TURN)}
    files = find_files(root, r"Ses\d\d[FM]_\w+\.txt")
    texts = {line["turn"]: line["text"].strip() for line in _turns(files, "transcriptions", WORDS)}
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
        for turn in _turns(files, "emoevaluation", RATING)
    )


def _turns(files: list[Path], folder: str, form: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """Give the lines that name a turn. The others hold single raters' votes, or words of no turn."""
    for path in (path for path in files if path.parent.name.lower() == folder):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if turn := form.match(line.strip()):
                yield turn
            elif re.match(rf"\s*(\[.*\]\s*)?{TURN}\b", line):
                raise MienError(f"{path}, row {number}: this turn's line is not as published. Copy it again.")
