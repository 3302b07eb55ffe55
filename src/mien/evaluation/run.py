"""A whole evaluation: choose the rows, answer, score and compare."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from mien.analysis.reader import Reader
from mien.corpora.splits import SPLITS
from mien.errors import MienError, counted
from mien.evaluation import explanation
from mien.evaluation.conditions import chosen_conditions, rows_under, score_changes
from mien.evaluation.inference import EvaluationOptions, Progress, predict
from mien.evaluation.muse import baseline_tables
from mien.evaluation.predictions import ALL
from mien.evaluation.scores import DRAWS, compare, score
from mien.evaluation.truth import as_trained, foreign_labels, held_out
from mien.models.description import Description, Task
from mien.models.model import Model
from mien.workers import Pool


@dataclass(eq=False)
class Evaluation:
    description: Description
    folder: Path  # the model's
    tasks: Mapping[str, Task]  # those that it answers
    split: str
    predictions: pd.DataFrame
    scores: pd.DataFrame
    notes: Sequence[str]
    baseline: str = ""
    comparison: pd.DataFrame = field(default_factory=pd.DataFrame)
    robustness: pd.DataFrame = field(default_factory=pd.DataFrame)
    importance: pd.DataFrame = field(default_factory=pd.DataFrame)  # input, feature, importance
    embeddings: pd.DataFrame = field(default_factory=pd.DataFrame)  # stage, x, y, and what each clip is
    muse: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def failures(self) -> list[str]:
        return sorted(set(self.predictions["failure"]) - {""})


def evaluate(
    model: str | Path,
    table: pd.DataFrame,
    split: str = "test",
    *,
    settings: EvaluationOptions = EvaluationOptions(),  # noqa: B008
    against: str | Path | None = None,
    conditions: str | Iterable[str] = (),
    noise: pd.DataFrame | None = None,
    draws: int = DRAWS,
    explain: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """Score a model on manifests' rows, beside a baseline and under altered conditions if they are given."""
    if split not in (*SPLITS, "all"):
        raise MienError(f"There is no split '{split}'. Give test, dev, train or all.")
    for column in (column for column in settings.by if column not in table):
        raise MienError(
            f"The manifests have no column '{column}' to score by. They have: {', '.join(table)}."
        )
    scored = Model(model, settings.device)
    baseline = Model(against, settings.device) if against else None
    description, tasks = scored.description, Reader(scored).facts.tasks
    shared = _shared_tasks(scored, baseline) if baseline else {}
    noises = None if noise is None else held_out(description, noise)[0]["path"].tolist()
    conditions = chosen_conditions(conditions, noises)
    rows, notes = held_out(description, table.reset_index(drop=True), split)
    if rows.empty:
        raise MienError(f"There is nothing to score. {' '.join(notes)} --split all scores every row.")
    notes += foreign_labels(as_trained(rows, scored.folder), tasks)

    with ExitStack() as stack:
        # Workers start when they are first needed, and stay loaded for all that follows.
        pool = stack.push(Pool(settings.jobs, items=len(rows), one_heap=False))
        run = partial(predict, settings=settings, pool=pool, progress=progress)
        predictions = run(scored, rows)
        if (predictions["failure"] != "").sum() == (predictions["signal"] == ALL).sum():
            raise MienError(f"No row could be read. {predictions['failure'].iloc[0]}")
        scores = score(predictions, tasks, draws, settings.by)
        notes += _notes(predictions, scores, tasks, settings)
        result = Evaluation(description, scored.folder, tasks, split, predictions, scores, notes)
        result.muse = dict(baseline_tables(rows, predictions))
        if baseline:
            # The baseline may have learnt from people who are new to the model.
            both, remarks = held_out(baseline.description, rows, split)
            if both.empty:
                raise MienError(
                    f"{against} has met everyone who is held out for {model}. Compare them on other people."
                )
            notes += [f"In the comparison, {remark}" for remark in remarks if remark not in notes]
            result.baseline, result.comparison = (
                str(against),
                compare(predictions, run(baseline, both), shared, draws),
            )
        changes = {
            condition: score_changes(run(scored, chosen), predictions, tasks, draws)
            for condition in conditions
            if len(chosen := rows_under(rows, condition, noises))
        }
        if changes:
            result.robustness = pd.concat(changes, names=["condition"]).reset_index(level=0)
        if explain:
            result.importance, result.embeddings = explanation.explain(
                scored, predictions, rows, settings, pool
            )
    return result


def _notes(
    predictions: pd.DataFrame, scores: pd.DataFrame, tasks: Mapping[str, Task], settings: EvaluationOptions
) -> Iterator[str]:
    if unread := predictions.loc[predictions["failure"] != "", "row"].nunique():
        yield f"{counted(unread, 'row')} could not be read, which counts as wrong. failures.csv says why."
    if settings.corpus_heads:
        yield "Stages tuned to each corpus answered. `mien analyze` does not use them."
    if (scores["metric"] == "answered").all():
        yield f"No row has a label for {' or '.join(tasks)}, so there are predictions but no scores."


def _shared_tasks(model: Model, baseline: Model) -> dict[str, Task]:
    own, theirs = Reader(model).facts, Reader(baseline).facts
    if shared := {name: task for name, task in own.tasks.items() if name in theirs.tasks}:
        return shared
    raise MienError(f"{theirs.name} answers {', '.join(theirs.tasks)}, and {own.name} none of those.")
