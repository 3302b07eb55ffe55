"""OpenFace's CSV and .hog files, and its FeatureExtraction program."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mien.errors import MienError
from mien.tables import matrix, numbers, read_table, refuse
from mien.tracks import Array, Track

UNITS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45)
# Lip suck, unit 28, has a presence but no intensity.
ACTION_UNITS = (*(f"AU{unit:02}_r" for unit in UNITS if unit != 28), *(f"AU{unit:02}_c" for unit in UNITS))
GAZE = tuple(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz")
POSE = tuple(f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz")
SHAPE = tuple(f"p_{name}" for name in ("scale", "rx", "ry", "rz", "tx", "ty", *range(34)))
PGAU = (*GAZE, "gaze_angle_x", "gaze_angle_y", *POSE, *SHAPE, *ACTION_UNITS)
BOOKKEEPING = ("frame", "face", "face_id", "timestamp", "confidence", "success")
HOG_HEADER = 4  # columns, rows, channels and validity, four bytes each


def read_openface(path: Path, columns: Sequence[str] | None = None) -> list[Track]:
    """Give a track for each face in a CSV, with a step for each frame. By default, of every feature."""
    table = _read_rows(path, columns)
    if "gaze_angle_x" not in table and set(GAZE) <= set(table) and columns:
        # Version 1 wrote only the eyes' vectors. Version 2 takes its angles from their mean.
        x, y, z = matrix(table, GAZE).reshape(-1, 2, 3).mean(axis=1).T
        angles = {"gaze_angle_x": np.arctan2(x, -z), "gaze_angle_y": np.arctan2(y, -z)}
        table = table.copy().assign(**angles)
    columns = columns or [name for name in table if name not in BOOKKEEPING]
    if missing := [name for name in columns if name not in table]:
        raise MienError(
            f"{path} has no column '{missing[0]}'. Run OpenFace with -gaze -pose -pdmparams -aus, "
            "or with no output option, which writes everything."
        )
    values = matrix(table, columns).astype(np.float32)
    return _tracks(table, values, tuple(columns))


def read_hog(path: Path) -> list[Track]:
    """Give a track for each face in a .hog file, whose times are in the CSV of the same name."""
    if not path.is_file():
        raise MienError(f"{path} is not a file. Check the path.")
    words = np.fromfile(path, "<f4")
    shape = words[:3].view("<i4").tolist()
    width = HOG_HEADER + (shape[0] * shape[1] * shape[2] if len(shape) == 3 and min(shape) > 0 else 0)
    if width == HOG_HEADER or len(words) % width:
        raise MienError(f"{path} is cut off, or is not OpenFace's. Write it again with -hogalign.")
    records, beside = words.reshape(-1, width), path.with_suffix(".csv")
    if not beside.is_file():
        raise MienError(f"{path} holds no times. Put OpenFace's {beside.name} beside it.")
    table = _read_rows(beside, BOOKKEEPING)
    if len(table) != len(records):
        raise MienError(
            f"{path} has {len(records)} records and {beside.name} has {len(table)} rows. "
            "Use the two files of one run."
        )
    records[records[:, HOG_HEADER - 1] <= 0] = np.nan
    return _tracks(table, records[:, HOG_HEADER:], ())


def run_openface(program: str, video: Path, columns: Sequence[str]) -> list[Track]:
    """Run FeatureExtraction, which follows one face."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = "-of", "face", "-out_dir", folder, "-gaze", "-pose", "-pdmparams", "-aus"
        try:
            done = subprocess.run(
                [program, "-f", str(video.resolve()), *outputs],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise MienError(f"{program} cannot be started ({error.strerror}). Check its build.") from error
        written = Path(folder) / "face.csv"
        if done.returncode or not written.is_file():
            said = done.stdout.decode(errors="replace").strip()[-200:]
            raise MienError(f"OpenFace failed on {video} ({said}). Check that it plays.")
        return read_openface(written, columns)


def _read_rows(path: Path, columns: Sequence[str] | None) -> pd.DataFrame:
    """Other columns keep their letter case, which is all that tells the landmark x_0 from X_0."""
    known = (*BOOKKEEPING, *PGAU, *(columns or ()))
    return read_table(
        path, known, need=("confidence",), keep_case=True, infer=True, only_expected=bool(columns)
    )


def _tracks(table: pd.DataFrame, values: Array, columns: tuple[str, ...]) -> list[Track]:
    """Split rows by face. A picture's faces have no time, and stand at 0."""
    starts = np.zeros(len(table))
    if "timestamp" in table:
        times = numbers(table, "timestamp")
        refuse(table, "timestamp", ~np.isfinite(times), "is not a time")
        starts = times.to_numpy()
    steps = np.diff(np.unique(starts))
    # Each frame lasts until the next, but not across a stretch in which nobody was found.
    lasts = (
        np.minimum(np.append(steps, np.median(steps)), 2 * np.median(steps)) if len(steps) else np.zeros(1)
    )
    ends = starts + lasts[np.unique(starts, return_inverse=True)[1]]
    valid: Array = np.asarray(np.isfinite(values).all(axis=1))
    if "success" in table:
        valid &= (numbers(table, "success") > 0).to_numpy()
    whose = next((numbers(table, name) for name in ("face_id", "face") if name in table), None)
    faces = np.zeros(len(table)) if whose is None else whose.fillna(0).to_numpy()
    order = np.argsort(starts, kind="stable")
    everyone = [order[faces[order] == face] for face in np.unique(faces)]
    return [
        Track(starts[rows], ends[rows], values[rows], valid[rows], str(number), columns)
        for number, rows in enumerate(everyone, 1)
    ]
