"""Everything that one stage trains on, served as batches of tensors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from mien.models.stages import batch_streams
from mien.networks.streams import Shapes, Stream, Streams
from mien.tracks import Array, trim
from mien.training.face_augmentation import augment_face
from mien.training.recipe import StageRecipe
from mien.training.samples import Sample, draw
from mien.training.targets import Targets
from mien.training.voice_augmentation import augment_voice

SORTED_BATCHES = 12


class Batch(NamedTuple):
    streams: Streams
    targets: dict[str, Tensor]
    kin: Tensor  # (batch,) equal for samples with the same label


@dataclass(frozen=True)
class Lesson:
    recipe: StageRecipe
    shapes: Shapes
    ragged: bool
    targets: Mapping[str, Targets]  # the first task decides balance and the dev score
    corpora: Array  # (row,)
    train: Sequence[Sample]
    weights: Array  # (train sample,) chance of being drawn
    dev: Sequence[Sample]
    noises: Tensor | None

    @cached_property
    def softened(self) -> dict[str, Array]:
        """Blend raters' votes into the targets of the rows that have them."""
        share = self.recipe.votes
        return {
            task: given.values
            if given.votes is None or not share
            else np.where(
                np.isnan(given.votes), given.values, (1 - share) * given.values + share * given.votes
            )
            for task, given in self.targets.items()
        }

    @cached_property
    def kin(self) -> Array:
        names = next(iter(self.targets.values())).names
        return np.where(names == "", -1 - np.arange(len(names)), pd.factorize(names)[0])

    @cached_property
    def lengths(self) -> Array:
        return np.array(
            [trim(track.values).shape[-1] for sample in self.train for track in sample.inputs if track]
        )

    def epoch(self, random: np.random.Generator) -> list[Array]:
        """Draw an epoch's samples, grouped into batches."""
        order = draw(self.weights, len(self.train), random)
        count = max(1, len(order) // self.recipe.batch)
        if not self.ragged or self.recipe.augment:
            return np.array_split(order, count)
        # Samples of like length share a batch, so that little of it is padding.
        runs = np.array_split(order, math.ceil(count / SORTED_BATCHES))
        groups = np.array_split(
            np.concatenate([run[self.lengths[run].argsort(kind="stable")] for run in runs]), count
        )
        return [groups[index] for index in random.permutation(count)]

    def collate(self, samples: Sequence[Sample]) -> Batch:
        aligned = self.recipe.aligned or self.recipe.unit == "sequence"
        arrays = batch_streams([sample.inputs for sample in samples], list(self.shapes.values()), aligned)
        streams = {
            name: Stream(torch.from_numpy(trim(values) if self.ragged else values), torch.from_numpy(mask))
            for name, (values, mask) in zip(self.shapes, arrays, strict=True)
        }
        rows = [sample.row for sample in samples]
        targets = {task: values[rows] for task, values in self.softened.items()}
        for task in samples[0].curves:
            targets[task] = np.full((*arrays[0][1].shape, 1), np.nan)
            for index, sample in enumerate(samples):
                targets[task][index, : len(sample.curves[task]), 0] = sample.curves[task]
        tensors = {task: torch.tensor(values, dtype=torch.float32) for task, values in targets.items()}
        return Batch(streams, tensors, torch.from_numpy(self.kin[rows]))

    def batches(
        self, samples: Sequence[Sample], groups: Sequence[Array], device: torch.device
    ) -> Iterable[Batch]:
        """Serve each group of samples as a batch on the device."""
        ahead = device.type == "cuda" and len(groups) > 50
        dataset: Any = samples
        loader = DataLoader(
            dataset,
            batch_sampler=[group.tolist() for group in groups],
            collate_fn=self.collate,
            num_workers=2 * ahead,
            pin_memory=ahead,
        )
        for streams, targets, kin in loader:
            yield Batch(
                {
                    name: Stream(
                        values.to(device, non_blocking=True).float(), mask.to(device, non_blocking=True)
                    )
                    for name, (values, mask) in streams.items()
                },
                {task: values.to(device, non_blocking=True) for task, values in targets.items()},
                kin.to(device, non_blocking=True),
            )

    def augmented(self, batch: Batch) -> Streams:
        if not self.recipe.augment:
            return batch.streams
        ((name, (values, mask)),) = batch.streams.items()
        same = batch.kin[:, None] == batch.kin
        partners = (same * (1 + torch.rand(same.shape, device=same.device))).argmax(1)
        if self.recipe.augment == "voice":
            changed = augment_voice(values[:, 0], partners, self.recipe.strength, self.noises)
        else:
            changed = augment_face(values[:, 0], partners, self.recipe.strength)
        return {name: Stream(changed[:, None], mask)}
