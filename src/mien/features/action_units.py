"""OpenFace's action units, alone or with its pose and gaze, from its CSV files or its program."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from mien.errors import MienError
from mien.faces import openface
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Track


def load(columns: Sequence[str], folder: str = "", program: str = "FeatureExtraction") -> Extractor:
    """`folder` holds a CSV named after each video. By default it is the video's own."""

    def read(path: Path) -> list[Track]:
        table = path if path.suffix.lower() == ".csv" else Path(folder or path.parent) / f"{path.stem}.csv"
        if table == path or table.is_file():
            return openface.read_openface(table, columns)
        if installed := shutil.which(program):
            return openface.run_openface(installed, path, columns)
        raise MienError(
            f"{path} needs OpenFace, but there is no {table} and no program {program}. Set `folder` to its "
            "CSV files, or get it from https://github.com/TadasBaltrusaitis/OpenFace and set `program`. "
            "The geometry set needs neither."
        )

    return Extractor(read, columns)


def _set(summary: str, columns: Sequence[str]) -> FeatureSet:
    needs = "OpenFace's CSV files or its program"
    return FeatureSet(summary, "face", "file", (len(columns),), partial(load, columns), needs)


PGAU = _set("OpenFace's pose, gaze, shape and action units", openface.PGAU)
FAU = _set("OpenFace's action units: 17 intensities and 18 presences", openface.ACTION_UNITS)
