"""Stress-Predict (Iqbal et al. 2022): heart and breathing rates, second by second, at rest and in tasks."""

from pathlib import Path

import pandas as pd

from mien.corpora.files import find_files, read_rows
from mien.tables import matrix, refuse, whole_numbers, write_table

COLUMNS = {
    "participant": "speaker",
    "time(sec)": "time",
    "hr": "heart_rate",
    "respr": "breathing_rate",
    "label": "value",
}
# Seconds since 1970. A later time is in milliseconds.
LATEST = 1e11


def read(root: Path, derived: Path) -> pd.DataFrame:
    """It needs Improved_All_Combined_hr_rsp_binary.csv."""
    rows = []
    for path in find_files(root, r".*all_combined_hr_rsp_binary\.csv")[:1]:
        table = read_rows(path, *COLUMNS, infer=True)
        everyone = pd.DataFrame(matrix(table, list(COLUMNS)), table.index, list(COLUMNS.values()))
        everyone["speaker"] = whole_numbers(table, "participant")
        refuse(table, "time(sec)", ~everyone["time"].between(0, LATEST), "is not a time in seconds")
        refuse(table, "label", ~everyone["value"].fillna(0).isin((0, 1)), "is not 0 or 1")
        for number, steps in everyone.groupby("speaker"):
            speaker = f"S{number:02}"
            steps = steps.assign(time=steps["time"] - steps["time"].min())
            files = {name: derived / speaker / f"{name}.csv" for name in ("rates", "elapsed", "stress")}
            write_table(steps[["time", "heart_rate", "breathing_rate"]], files["rates"])
            # Everyone did the tasks in one order, so the clock alone is a baseline that must be beaten.
            write_table(steps[["time"]].assign(minutes=(steps["time"] / 60).round(4)), files["elapsed"])
            write_table(steps[["time", "value"]], files["stress"])
            rows.append(
                {
                    "speaker": speaker,
                    "stress": files["stress"],
                    "signals": files["rates"],
                    "features_rates": files["rates"],
                    "features_elapsed": files["elapsed"],
                }
            )
    return pd.DataFrame(rows)
