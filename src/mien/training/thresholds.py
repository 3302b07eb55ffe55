"""Choose a task's threshold, and calibrate its confidence, on dev."""

from dataclasses import replace

import numpy as np

from mien.labels import NEUTRAL
from mien.models.decisions import activate, decide, log_odds
from mien.models.description import Task
from mien.models.model import Model
from mien.tracks import Array
from mien.training.dev_scores import score
from mien.training.material import Material
from mien.training.targets import Targets

THRESHOLDS = np.arange(0.1, 0.75, 0.025).round(3)
# Fewer right or wrong answers than this cannot improve on the network's own probabilities.
FEWEST = 30


def tuned(name: str, targets: Targets, metric: str, material: Material, model: Model) -> Task:
    """Give the task with one threshold for all signals, the best on average over signals and corpora."""
    task, table = model.description.tasks[name], material.table
    rows = np.flatnonzero(targets.known & (table["split"] == "dev"))
    groups = []
    for stage in dict.fromkeys(model.readings.values() or [model.output]):
        track = f"{stage}.{name}"
        found = material.tracks([track], rows.tolist(), model) if name in model.stages[stage].tasks else []
        means = {
            row: activate(task, tracks[track].values[tracks[track].valid]).mean(axis=0)
            for row, tracks in zip(rows, found, strict=False)
            if tracks and tracks[track].valid.any()
        }
        for _, members in table.iloc[list(means)].groupby("corpus"):
            groups.append((members.index.to_numpy(), np.array([means[row] for row in members.index])))
    if not groups:
        return task

    def merit(threshold: float) -> float:
        trial = replace(task, threshold=threshold)
        scores = [
            score(metric, trial, answers, targets.values[own], targets.names[own]) for own, answers in groups
        ]
        # Large corpora give steadier scores, but must not drown the small ones.
        return float(np.nansum(np.sqrt([len(own) for own, _ in groups]) * scores))

    if task.kind == "multilabel":
        task = replace(task, threshold=float(max(THRESHOLDS, key=merit)))
    rows, answers = (np.concatenate(parts) for parts in zip(*groups, strict=True))
    named = targets.names[rows] != ""
    labels, confidence = decide(task, answers[named])
    right, nothing = labels == targets.names[rows][named], (labels == NEUTRAL) & (task.kind == "multilabel")
    return replace(
        task,
        confidence=(
            *_platt(confidence[~nothing], right[~nothing]),
            *_platt(confidence[nothing], right[nothing]),
        ),
    )


def _platt(confidence: Array, right: Array) -> tuple[float, float]:
    if min(right.sum(), (~right).sum()) < FEWEST:
        return 1.0, 0.0
    from sklearn.linear_model import LogisticRegression

    line = LogisticRegression().fit(log_odds(confidence)[:, None], right)
    return round(float(line.coef_[0, 0]), 4), round(float(line.intercept_[0]), 4)
