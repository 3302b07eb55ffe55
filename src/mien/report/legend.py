"""How a model's tasks are shown: which columns hold them, and in what colours."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

from mien.analysis.columns import task_columns
from mien.labels import NEUTRAL
from mien.models.description import Task

DARK, LIGHT = "#111111", "#ffffff"
# A background and an ink to write on it. The emotions wear Okabe and Ito's colours for colour-blind
# readers, and the sentiments two of Paul Tol's.
Paint = tuple[str, str]
PAINTS: dict[str, Paint] = {
    "sadness": ("#0072b2", LIGHT),
    "anger": ("#d55e00", DARK),
    "disgust": ("#009e73", DARK),
    "happiness": ("#f0e442", DARK),
    "fear": ("#cc79a7", DARK),
    "surprise": ("#56b4e9", DARK),
    "negative": ("#882255", LIGHT),
    "positive": ("#44aa99", DARK),
}
PLAIN: Paint = ("#d5d7db", DARK)


@dataclass(frozen=True)
class Value:
    label: str
    column: str


@dataclass(frozen=True)
class Legend:
    name: str
    labelled: bool  # the column `name` holds one of the labels
    bounded: bool  # the values run from 0 to 1
    values: tuple[Value, ...]
    paints: dict[str, Paint]  # for every label that the task can give


def legends(tasks: Mapping[str, Task]) -> list[Legend]:
    """Describe each task in the model's order. The first is the one that is shown largest."""
    return [_legend(name, task) for name, task in tasks.items()]


def _legend(name: str, task: Task) -> Legend:
    label_column, columns = task_columns(name, task)
    values = tuple(map(Value, task.labels or [name], columns))
    labels = [value.label for value in values] + [NEUTRAL] * (task.kind == "multilabel")
    known = PAINTS | {NEUTRAL: PLAIN}
    spare = cycle([paint for label, paint in PAINTS.items() if label not in labels] or [PLAIN])
    return Legend(
        name,
        labelled=bool(label_column),
        bounded=task.kind not in ("continuous", "value"),
        values=values,
        paints={label: known.get(label) or next(spare) for label in labels},
    )
