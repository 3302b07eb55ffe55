"""What a manifest says about a model's tasks, in the model's own names."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mien.analysis.columns import task_columns
from mien.corpora.manifest import strongest
from mien.errors import MienError
from mien.labels import NEUTRAL, canonical
from mien.models.description import Task
from mien.plurals import counted


def as_trained(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Rename columns and merge labels as the recipe of the run in `folder` did."""
    recipe = folder / "recipe.json"
    renamed: dict[str, pd.Series] = {}
    for name, task in (json.loads(recipe.read_bytes())["tasks"] if recipe.is_file() else {}).items():
        source = (task["column"] or name).lower()
        renamed |= {
            name + column.removeprefix(source): rows[column].replace(task["merge"])
            for column in rows
            if column == source or column.startswith(f"{source}_")
        }
    return rows.assign(**renamed)


def answerable(task: Task) -> list[str]:
    return [*task.labels, *([NEUTRAL] if task.kind == "multilabel" else [])]


def truth_of(rows: pd.DataFrame, name: str, task: Task) -> pd.DataFrame:
    """Give a task's true columns, named as `mien analyze` names them. "" and NaN are unknown.

    A label that the model cannot give is unknown too.
    """
    label, columns = task_columns(name, task)
    truth = {}
    if label:
        truth[label] = (
            _labels(rows, name, task).map({canonical(known): known for known in answerable(task)}).fillna("")
        )
        columns = [f"{name}_{known}" for known in answerable(task)] if task.kind == "multilabel" else []
    for column in [*columns, *([f"{name}_score"] if f"{name}_score" in rows and label else [])]:
        if column in rows and rows[column].dtype.kind not in "fiub" and (rows[column] != "").any():
            raise MienError(f"The column '{column}' must hold numbers, since the model answers it with one.")
        truth[column] = pd.to_numeric(rows.get(column, np.nan), errors="coerce")
    table = pd.DataFrame(truth, rows.index)
    for known in task.labels if task.kind == "multilabel" else ():
        implied = (table[name] == known).astype(float).where(table[name] != "")
        table[f"{name}_{known}"] = table[f"{name}_{known}"].fillna(implied)
    return table.drop(
        columns=[f"{name}_{NEUTRAL}"] if f"{name}_{NEUTRAL}" not in rows else [], errors="ignore"
    )


def foreign_labels(rows: pd.DataFrame, tasks: Mapping[str, Task]) -> list[str]:
    """Say which rows are left out of a task because the model has no such label."""
    notes = []
    for name, task in tasks.items():
        if task_columns(name, task)[0]:
            labels = _labels(rows, name, task)
            foreign = ~labels.isin(["", *map(canonical, answerable(task))])
            for corpus, own in labels[foreign].groupby(rows["corpus"]):
                listed = ", ".join(sorted(set(own))[:10])
                go = counted(len(own), "row goes", "rows go")
                notes.append(f"{corpus}: the model has no {name} {listed}, so {go} unscored for it.")
    return notes


def _labels(rows: pd.DataFrame, name: str, task: Task) -> "pd.Series[str]":
    cells = rows[name] if name in rows else pd.Series("", rows.index)
    labels = cells.astype(object).fillna("").astype(str).map(canonical)
    intensities = rows.filter(regex="^emotion_").rename(
        columns=lambda column: column.removeprefix("emotion_")
    )
    if (name, task.kind) == ("emotion", "classes") and intensities.size:
        return labels.mask(labels == "", strongest(intensities))
    return labels
