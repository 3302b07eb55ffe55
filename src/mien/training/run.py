"""Recipe + corpora -> a run, which is a model."""

import inspect
import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from importlib import import_module
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from mien.corpora import splits
from mien.datasets.clips import clip_of
from mien.datasets.ledger import origin_of
from mien.datasets.store import FeatureStore
from mien.errors import MienError, nearest, needs_extra
from mien.evaluation.measures import USUAL
from mien.features.catalogue import feature_set
from mien.features.embeddings import encoder_files
from mien.features.frozen import torch_device
from mien.features.requests import ENCODERS, encoders_for, for_recordings, is_shipped_embedding, requests_of
from mien.models.description import (
    FILE,
    LAYERS,
    Description,
    Input,
    Stage,
    model_folder,
    read_description,
    write_description,
)
from mien.models.model import Model
from mien.networks.catalogue import network_class
from mien.storage import replacing
from mien.tables import write_table
from mien.tracks import TrackName
from mien.training.card import provenance, write_card
from mien.training.dev_scores import task_of
from mien.training.estimators import ESTIMATORS
from mien.training.mining import mine, search_table, write_mining
from mien.training.preparation import (
    NothingToLearnError,
    choose_rows,
    stage_of,
    with_columns,
    without_ignored,
)
from mien.training.pruning import check_names, pruned, split_of
from mien.training.recipe import FeatureRecipe, Recipe, StageRecipe, for_corpora
from mien.training.stages import OneProcess, StageTrainer, Trained, copy_file
from mien.training.subsets import subset
from mien.training.targets import read_targets
from mien.training.thresholds import tuned

log = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    corpora: pd.DataFrame,
    folder: Path,
    device: str | None = None,
    jobs: int | None = None,
    will_score: bool = False,
) -> Description:
    """Train the recipe's stages in order. Run again, it redoes only what changed or was left unfinished.

    If the caller `will_score` the test rows, their features are extracted along with the others.
    """
    needs_torch = any(stage.network not in ESTIMATORS for variants in recipe.stages for stage in variants)
    accelerator = _accelerator(device) if needs_torch else OneProcess()
    split = split_of(recipe, corpora)
    if recipe.base_stages:
        # The base's encoders have met its training speakers, so only those it held out can be held out again.
        known = read_description(model_folder(recipe.base)).training.get("speakers", {})
        dev, test = ({*known.get(part, ())} & {*corpora["speaker"]} for part in ("dev", "test"))
        held = {
            "dev_speakers": sorted({*split.dev_speakers, *dev}),
            "test_speakers": sorted({*split.test_speakers, *test}),
        }
        split = split.model_copy(update=held)
    table = splits.assign_splits(corpora.reset_index(drop=True), **split.model_dump(exclude={"folds"}))
    splits.refuse_leaks(table)
    table = subset(table, recipe.subsets)
    recipe = pruned(for_corpora(recipe, sorted(set(table["corpus"]))), table)
    recipe = recipe.model_copy(update={"split": split})
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / f".lock-{accelerator.process_index}", timeout=0):
            return ModelTrainer(recipe, table, folder, accelerator, device or "", jobs).train(will_score)
    except Timeout:
        raise MienError(
            f"{folder} is being trained by another process. Wait for it, or use another folder."
        ) from None


def _accelerator(device: str | None) -> Any:
    with needs_extra("train"):
        import torch
        from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

    # TF32's rounding would drown a spectrogram's quiet bands, and cuDNN plans attention anew for each length.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.enable_cudnn_sdp(False)
    return Accelerator(
        cpu=torch_device(device or "") == "cpu",
        kwargs_handlers=[
            DistributedDataParallelKwargs(find_unused_parameters=True),
            # Under torchrun the other processes wait while the first extracts a whole corpus.
            InitProcessGroupKwargs(timeout=timedelta(days=7)),
        ],
    )


class ModelTrainer:
    """Holds a model's description as its stages are trained."""

    def __init__(
        self,
        recipe: Recipe,
        table: pd.DataFrame,
        folder: Path,
        accelerator: Any,
        device: str,
        jobs: int | None,
    ) -> None:
        self.recipe, self.table, self.folder, self.accelerator = recipe, table, folder, accelerator
        used = {task for candidates in recipe.stages for stage in candidates for task in stage.tasks}
        self.targets = {
            name: read_targets(name, task, table) for name, task in recipe.tasks.items() if name in used
        }
        self.base = _base_of(recipe, self.targets.keys()) if recipe.base else None
        check_names(recipe, self.base)
        self.description = self._beginning()
        self._keep_encoders()
        self.store = FeatureStore(table, requests_of(self.model(), device), jobs)
        self.trainer = StageTrainer(folder, self.store, self.targets, recipe.seed, accelerator)
        self.trained: dict[str, Trained] = {}
        self.tried: list[Trained] = []

    def model(self) -> Model:
        return Model(self.folder.absolute(), description=self.description)

    def train(self, will_score: bool) -> Description:
        self._announce_rows(will_score)
        # Until the new description is written the folder is no model, since its graphs may be mixed.
        (self.folder / FILE).unlink(missing_ok=True)
        stages = self.recipe.stages
        # Stages tuned to one corpus that come last are trained once the thresholds are settled.
        names = [variants[0].name for variants in reversed(stages)]
        late = takewhile(lambda name: "@" in name and name != self.recipe.output, names)
        shared = len(stages) - len(list(late))
        for candidates in stages[:shared]:
            self._train_stage(candidates)
        self._choose_readings()
        self._tune({name for stage in self._kept() for name in stage.tasks})
        for candidates in stages[shared:]:
            self._train_stage(candidates)
        kept = self._kept()
        answered = {name for stage in kept for name in stage.tasks}
        inputs = self.description.inputs_of(stage.name for stage in kept)
        self.description = replace(
            self.description,
            stages=tuple(kept),
            tasks={name: task for name, task in self.description.tasks.items() if name in answered},
            inputs={name: self.description.inputs[name] for name in inputs},
            training=provenance(self.description, self.recipe, self.table, self.base, self.trained),
        )
        if self.accelerator.is_main_process:
            self._write()
        self.accelerator.wait_for_everyone()
        return self.description

    def _announce_rows(self, will_score: bool) -> None:
        """Tell the store what every stage will ask of it."""
        for stage in chain(*self.recipe.stages):
            rows = choose_rows(stage, self.store, self.targets)
            for name in self.description.inputs_of(stage.inputs):
                self.store.expected[name].update(rows.train, rows.dev, rows.test if will_score else ())
            if stage.network in ESTIMATORS:  # Importing scikit-learn takes longer than fitting.
                self.store.meanwhile = partial(import_module, "skl2onnx")

    def _beginning(self) -> Description:
        """Describe the inputs, and take over the base model's stages as frozen encoders."""
        recipe, base = self.recipe, self.base
        if base:
            source = model_folder(recipe.base)
            if source.resolve() == self.folder.resolve():
                raise MienError(
                    f"{self.folder} is the model to start from. Write the new one to another folder."
                )
            for file in (*(f"{stage.name}.onnx" for stage in base.stages), *base.carried(base.inputs)):
                copy_file(source / file, self.folder / file)
        inputs = {name: self._input(name, feature) for name, feature in recipe.features.items()}
        return Description(
            name=recipe.name,
            licence=base.licence if base else recipe.licence,
            window=recipe.window,
            hop=recipe.hop,
            tasks={name: task_of(targets) for name, targets in self.targets.items()},
            inputs=(base.inputs if base else {}) | inputs,
            stages=base.stages if base else (),
            readings={},
            output="",
            vocal_effort=recipe.vocal_effort,
        )

    def _keep_encoders(self) -> None:
        """Copy the encoders behind the default model's embeddings, so that no release changes the inputs."""
        sources: dict[str, Path] = {}  # feature set -> the model that has its encoder
        for name, given in for_recordings(self.description).inputs.items():
            if not is_shipped_embedding(given.set, given.options):
                continue
            if name in self.recipe.features:
                sources.setdefault(given.set, model_folder("default"))
            else:  # The base's stages need the encoder that they were trained on.
                sources[given.set] = encoders_for(model_folder(self.recipe.base), given.set)
        for name, folder in sources.items():
            source = Model(folder)
            for file in encoder_files(source, feature_set(name).signal):
                copy_file(source.folder / file, self.folder / ENCODERS / file)

    def _input(self, name: str, feature: FeatureRecipe) -> Input:
        options = dict(feature.options)
        for key in feature.carry:
            source = _local_file(options[key])
            options[key] = f"./{name}-{source.name}"
            copy_file(source, self.folder / options[key])
        kind, origin = feature_set(feature.set), {}
        if feature.set == "imported" and not (options or feature.window or feature.hop):
            clips = (clip_of(row, name, feature.set) for row in self.table.to_dict("records"))
            origin = origin_of(clip.path for clip in clips if clip)
        if origin.get("window") and feature_set(origin["set"]).reads == "faces":
            # Frames are averaged once a person's track is whole, which is too late for a stage of steps.
            stages = chain(*self.recipe.stages)
            origin = {} if any(stage.unit == "step" and name in stage.inputs for stage in stages) else origin
        return Input(
            feature.set,
            feature.signal or feature_set(origin.get("set", feature.set)).signal,
            kind.shape,
            options,
            feature.window,
            feature.hop,
            kind.ragged,
            feature.separate,
            origin=origin,
            normalise=feature.normalise,
        )

    def _train_stage(self, candidates: Sequence[StageRecipe]) -> None:
        name = candidates[0].name
        narrowed = [self._completed(stage) for stage in candidates]
        self._export([given for stage in narrowed for given in stage.inputs])
        with self.trainer.main_first():
            for stage in narrowed:
                self.description = with_columns(self.description, stage, self.store, self.targets)
        try:
            if not all(stage.inputs for stage in narrowed):
                raise NothingToLearnError(
                    f"Stage {name} has nothing to learn from: all its inputs were left out."
                )
            search = partial(self.trainer.train, model=self.model())
            winner, tried = mine(narrowed, search) if narrowed[0].mine else search(narrowed)
        except NothingToLearnError:
            if not candidates[0].optional:
                raise
            log.info("%s: left out, since the corpora have nothing for it", name)
            return
        self.trained[name] = winner
        self.tried += tried
        inputs = {
            key: replace(given, shape=tuple(winner.shapes.get(key, given.shape)))
            for key, given in self.description.inputs.items()
        }
        earlier = (stage for stage in self.description.stages if stage.name != name)
        stages = (*earlier, stage_of(winner.stage, self.targets))
        self.description = replace(self.description, inputs=inputs, stages=stages)

    def _completed(self, stage: StageRecipe) -> StageRecipe:
        """Drop the inputs that were left out, and add the settings that tell a network about labels."""
        layered = {
            str(TrackName(earlier.name, LAYERS)) for earlier in self.description.stages if earlier.layers
        }
        known = {*self.description.inputs, *(earlier.name for earlier in self.description.stages)}
        inputs = [
            str(track)
            for track in map(TrackName.parse, stage.inputs)
            if track.source in known and (track.task != LAYERS or str(track) in layered or not stage.optional)
        ]
        takes = (
            () if stage.network in ESTIMATORS else inspect.signature(network_class(stage.network)).parameters
        )
        base_tasks = self.base.tasks if self.base else {}
        implied = {
            "labels": {task: list(self.targets[task].labels) for task in stage.tasks},
            "base_tasks": {
                name: {"kind": task.kind, "labels": list(task.labels)}
                for name, task in base_tasks.items()
                if name in stage.tasks
            },
        }
        settings = {key: value for key, value in implied.items() if key in takes and "base_tasks" in takes}
        return stage.model_copy(update={"inputs": inputs, "settings": settings | stage.settings})

    def _export(self, tracks: Sequence[str]) -> None:
        for stage in self.description.leading_to(tracks):
            if stage.name in self.trained:
                self.trainer.export(self.trained[stage.name], self.model())

    def _kept(self) -> list[Stage]:
        """Export the stages that the model needs so far, and give them."""
        model, extras = (
            self.description,
            (name for name in self.trained if "@" in name or self.recipe.keep_all),
        )
        kept = model.leading_to([model.output, *model.readings.values(), *self.recipe.extras, *extras])
        self._export([stage.name for stage in kept])
        return kept

    def _choose_readings(self) -> None:
        """Answer with the last stage, and read each signal alone with the last that rests only on it."""
        answering = [stage.name for stage in self.description.stages if stage.tasks and "@" not in stage.name]
        if not answering:
            raise MienError(
                "No stage could be trained to answer. `mien corpus check` shows what the manifests hold."
            )
        output = self.recipe.output if self.recipe.output in self.trained else answering[-1]
        signals = {name: self.description.signals_of(name) for name in answering}
        behind = [stage.name for stage in self.description.leading_to([output]) if stage.name in signals]
        readings = {signals[name][0]: name for name in behind if len(signals[name]) == 1}
        readings = {signal: readings[signal] for signal in signals[output] if signal in readings}
        readings |= {signal: name for signal, name in self.recipe.readings.items() if name in self.trained}
        self.description = replace(self.description, output=output, readings=readings)

    def _tune(self, tasks: Collection[str]) -> None:
        """Choose the thresholds that the recipe leaves to dev."""
        stage = self.trained[self.description.output].stage
        for name in (name for name in tasks if self.targets[name].recipe.threshold == "dev"):
            targets = self.targets[name]
            metric = (stage.tasks[0] == name and stage.metric) or USUAL[targets.recipe.kind]
            task = tuned(
                name, without_ignored(stage, name, targets, self.store), metric, self.store, self.model()
            )
            self.description = replace(self.description, tasks={**self.description.tasks, name: task})
            settled = targets.recipe.model_copy(update={"threshold": task.threshold})
            self.targets[name] = replace(targets, recipe=settled)

    def _write(self) -> None:
        history = [{"stage": name} | epoch for name, stage in self.trained.items() for epoch in stage.history]
        write_table(pd.DataFrame(history), self.folder / "history.csv")
        write_table(search_table(self.tried), self.folder / "search.csv")
        write_mining(self.tried, self.folder)
        with replacing(self.folder / "recipe.json") as draft:
            draft.write_text(self.recipe.model_dump_json(indent=1), encoding="utf-8")
        write_card(self.model(), self.recipe, self.trained)
        write_description(self.description, self.folder)


def _base_of(recipe: Recipe, tasks: Collection[str]) -> Description:
    """Describe as much of the base model as the recipe takes."""
    base = read_description(model_folder(recipe.base))
    names = [stage.name for stage in base.stages]
    for name in {*recipe.base_stages, *recipe.base_layers}.difference(names):
        raise MienError(f"{recipe.base} has no stage '{name}'. Did you mean '{nearest(name, names)}'?")
    stages = (
        replace(
            stage,
            tasks=tuple(task for task in stage.tasks if task in tasks and recipe.base_stages),
            layers=tuple(recipe.base_layers.get(stage.name, stage.layers)),
        )
        for stage in base.leading_to(recipe.base_stages or names)
    )
    return replace(base, stages=tuple(stages))


def _local_file(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    from transformers.utils import cached_file

    repository, _, file = name.rpartition(":")
    return Path(str(cached_file(repository, file)))
