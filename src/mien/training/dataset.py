"""A stage's samples, served as batches of tensors."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mien.models.stages import batch_streams
from mien.networks.streams import Batch, Stream, TrainingData
from mien.tracks import Array, trim
from mien.training.face_augmentation import augment_face
from mien.training.samples import Sample, StageData, draw
from mien.training.voice_augmentation import augment_voice

SORTED_BATCHES = 12
PREFETCH = 2


def in_batches(order: Array, size: int) -> list[Array]:
    return np.array_split(order, math.ceil(len(order) / size)) if len(order) else []


def moved(batch: Batch, move: Callable[[Tensor], Tensor]) -> Batch:
    streams, targets, *others = batch
    return Batch(
        {name: Stream(*map(move, stream)) for name, stream in streams.items()},
        {task: move(values) for task, values in targets.items()},
        *map(move, others),
    )


def has_bfloat16(device: torch.device) -> bool:
    """Without instructions for it, torch emulates bfloat16, at over ten times the cost of float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # On a CPU, torch reaches the instructions of x86 and of Arm through oneDNN.
    instructions = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(map(instructions.get, ("avx512_bf16", "bf16")))


class StageDataset(StageData):
    @cached_property
    def soft_targets(self) -> dict[str, Array]:
        """Blend raters' votes, and then teachers' answers, into the targets of the rows that have them."""
        targets = {task: given.values for task, given in self.targets.items()}
        for task, given in self.targets.items():
            if given.votes is not None and self.recipe.votes:
                targets[task] = _blended(targets[task], given.votes, self.recipe.votes)
        for task, answers in self.taught.items():
            blended = _blended(targets[task], answers, self.recipe.distil)
            targets[task] = np.where(np.isnan(blended), answers, blended)
        return targets

    @cached_property
    def label_ids(self) -> Array:
        names = next(iter(self.targets.values())).names
        return np.where(names == "", -1 - np.arange(len(names)), pd.factorize(names)[0])

    @cached_property
    def corpus_ids(self) -> Array:
        return pd.factorize(self.corpora)[0]

    @cached_property
    def lengths(self) -> Array:
        return np.array(
            [trim(track.values).shape[-1] for sample in self.train for track in sample.inputs if track]
        )

    @property
    def by_length(self) -> Array:
        """The order of a whole pass. Samples of like length share a batch, so little of it is padding."""
        return self.lengths.argsort(kind="stable") if self.ragged else np.arange(len(self.train))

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

    def collate(self, samples: Sequence[Sample], weights: Array) -> Batch:
        aligned = self.recipe.aligned or self.recipe.unit == "sequence"
        arrays = batch_streams([sample.inputs for sample in samples], list(self.shapes.values()), aligned)
        streams = {
            name: Stream(torch.from_numpy(trim(values) if self.ragged else values), torch.from_numpy(mask))
            for name, (values, mask) in zip(self.shapes, arrays, strict=True)
        }
        rows = [sample.row for sample in samples]
        targets = {task: values[rows] for task, values in self.soft_targets.items()}
        for task in samples[0].curves:
            targets[task] = np.full((*arrays[0][1].shape, 1), np.nan)
            for index, sample in enumerate(samples):
                targets[task][index, : len(sample.curves[task]), 0] = sample.curves[task]
        tensors = {task: torch.tensor(values, dtype=torch.float32) for task, values in targets.items()}
        facts = (weights.astype(np.float32), self.corpus_ids[rows], self.label_ids[rows])
        return Batch(streams, tensors, *map(torch.from_numpy, facts))

    def batches(
        self, samples: Sequence[Sample], groups: Sequence[Array], device: torch.device
    ) -> Iterator[Batch]:
        """Serve each group of samples as a batch on the device."""

        def gather(group: Array) -> Batch:
            weights = self.weights[group] * len(samples) if samples is self.train else np.ones(len(group))
            batch = self.collate([samples[index] for index in group], weights)
            return batch if device.type == "cpu" else moved(batch, Tensor.pin_memory)

        for batch in map(gather, groups) if device.type == "cpu" else _prefetched(gather, groups):
            batch = moved(batch, lambda tensor: tensor.to(device, non_blocking=True))
            streams = {name: Stream(values.float(), mask) for name, (values, mask) in batch.streams.items()}
            yield batch._replace(streams=streams)

    def passes(self, device: torch.device) -> TrainingData:
        """Serve whole passes over the samples, for a network's `fit_closed_form`."""

        def served(samples: Sequence[Sample], order: Array) -> Iterator[Batch]:
            return self.batches(samples, in_batches(order, self.recipe.batch), device)

        def augmented() -> Iterator[Batch]:
            if self.recipe.augment:
                harsh = replace(self, recipe=self.recipe.model_copy(update={"strength": 1.0, "mixup": 0.0}))
                yield from map(harsh.augmented, served(self.train, torch.randperm(len(self.train)).numpy()))

        return TrainingData(
            lambda: served(self.train, self.by_length),
            augmented,
            lambda: served(self.dev, np.arange(len(self.dev))),
            self.precision(device),
        )

    def precision(self, device: torch.device) -> torch.autocast:
        wanted = device.type == "cuda" or self.recipe.bfloat16
        return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bfloat16(device))

    def augmented(self, batch: Batch) -> Batch:
        if not self.recipe.augment:
            return batch
        ((name, (values, mask)),) = batch.streams.items()
        same = batch.label_ids[:, None] == batch.label_ids
        partners = (same * (1 + torch.rand(same.shape, device=same.device))).argmax(1)
        if self.recipe.augment == "voice":
            changed = augment_voice(values[:, 0], partners, self.recipe.strength, self.noises)
        else:
            changed = augment_face(values[:, 0], partners, self.recipe.strength)
        targets = batch.targets
        if self.recipe.mixup:
            changed, targets = mixed_up(changed, targets, self.recipe.mixup)
        return batch._replace(streams={name: Stream(changed[:, None], mask)}, targets=targets)


def _blended(values: Array, others: Array, share: float) -> Array:
    return np.where(np.isnan(others), values, (1 - share) * values + share * others)


def mixed_up(values: Tensor, targets: Mapping[str, Tensor], share: float) -> tuple[Tensor, dict[str, Tensor]]:
    """Blend a share of the samples, and their targets, with up to half of a neighbour (Zhang et al. 2018)."""
    chosen, amounts = torch.rand(2, len(values), device=values.device)

    def blended(own: Tensor) -> Tensor:
        weights = (amounts / 2 * (chosen < share)).view(-1, *[1] * (own.ndim - 1))
        return torch.where(weights > 0, torch.lerp(own, own.roll(1, 0), weights), own)

    return blended(values), {task: blended(own) for task, own in targets.items()}


def _prefetched(gather: Callable[[Array], Batch], groups: Sequence[Array]) -> Iterator[Batch]:
    """Gather the next batches while the device works on this one."""
    with ThreadPoolExecutor(PREFETCH) as pool:
        coming = deque(pool.submit(gather, group) for group in groups[:PREFETCH])
        for group in groups[PREFETCH:]:
            coming.append(pool.submit(gather, group))
            yield coming.popleft().result()
        yield from (future.result() for future in coming)
