"""Train a recipe once for each seed, fold and choice of corpora, and gather every stage's answers."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mien.analysis.columns import all_signals
from mien.errors import MienError
from mien.features.cache import digest
from mien.features.requests import requests_of
from mien.models.decisions import activate
from mien.models.description import Task
from mien.models.model import Model
from mien.tracks import Track
from mien.training.evaluation import Segments, held_out, tabulate
from mien.training.evaluation.truth import as_trained, foreign_labels
from mien.training.experiments.folds import folded
from mien.training.material import Material
from mien.training.recipe import Recipe, SplitRecipe
from mien.training.run import train

log = logging.getLogger(__name__)

EVERY_CORPUS = "all"


@dataclass(frozen=True)
class Plan:
    folds: int | None = None
    seeds: int = 1
    matrix: bool = False  # train on each corpus alone too
    device: str | None = None
    jobs: int | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    """One run, and what its stages said of the test rows."""

    trained_on: str
    seed: int
    fold: int
    model: Model
    predictions: Mapping[str, pd.DataFrame]  # by stage
    notes: Sequence[str]

    def tasks(self, stage: str) -> dict[str, Task]:
        return {name: self.model.description.tasks[name] for name in self.model.stages[stage].tasks}


def run_trials(recipe: Recipe, corpora: pd.DataFrame, folder: Path, plan: Plan) -> Iterator[Trial]:
    """Each run is a model under `folder`. Run again, an experiment trains only what it lacks."""
    tables = folded(corpora.reset_index(drop=True), recipe.split, plan.folds)
    if not all((table["split"] == "test").any() for table in tables):
        raise MienError("No speaker is held out for test. Add speakers, or use --folds.")
    alone = sorted(set(corpora["corpus"])) if plan.matrix else []
    if plan.matrix and len(alone) < 2:
        raise MienError("--matrix trains on each corpus and tests on the others. Give two corpora or more.")
    seeds = range(recipe.seed, recipe.seed + plan.seeds)
    for corpus, seed, (fold, table) in product([None, *alone], seeds, enumerate(tables, 1)):
        trained_on = EVERY_CORPUS if corpus is None else f"only {corpus}"
        place = folder / _folder_name(corpus) / f"seed-{seed}" / f"fold-{fold}"
        log.info("Training on %s, seed %d, fold %d of %d", trained_on, seed, fold, len(tables))
        # The table is split already, so the recipe must add no speakers of its own to dev or test.
        changes = {"seed": seed, "keep_all": True, "split": SplitRecipe(dev=0, test=0)}
        chosen = table if corpus is None else table[table["corpus"] == corpus]
        train(recipe.model_copy(update=changes), chosen, place, plan.device, plan.jobs)
        model = Model(place.absolute())
        rows, notes = held_out(model.description, table)
        if rows.empty:
            raise MienError(f"There is nothing to score. {' '.join(notes)}")
        rows = as_trained(rows, place)
        notes += foreign_labels(rows, model.description.tasks)
        yield Trial(trained_on, seed, fold, model, _predictions(model, rows, plan), notes)


def _folder_name(corpus: str | None) -> str:
    if corpus is None:
        return EVERY_CORPUS
    return f"only-{corpus if corpus.replace('-', '').isalnum() else digest(corpus)}"


def _predictions(model: Model, rows: pd.DataFrame, plan: Plan) -> dict[str, pd.DataFrame]:
    """Answer with each stage by itself, from the cached features."""
    material = Material(rows.reset_index(drop=True), requests_of(model, plan.device or ""), plan.jobs)
    predictions = {}
    for stage in (stage for stage in model.description.stages if stage.tasks):
        tasks = {name: model.description.tasks[name] for name in stage.tasks}
        found = material.tracks([f"{stage.name}.{name}" for name in tasks], range(len(rows)), model)
        signals = all_signals(model.description.signals_of(stage.name))
        answers = [_segments(tracks, tasks, signals) for tracks in found]
        predictions[stage.name] = tabulate(rows, answers, tasks)
    return predictions


def _segments(tracks: Mapping[str, Track], tasks: Mapping[str, Task], signals: str) -> Segments | None:
    logits = {name.partition(".")[2]: track.given() for name, track in tracks.items()}
    if not (steps := next(iter(logits.values()), None)):
        return None
    values = {name: activate(tasks[name], track.values) for name, track in logits.items()}
    return Segments(values, spans=np.stack([steps.starts, steps.ends], axis=1), signals=signals)
