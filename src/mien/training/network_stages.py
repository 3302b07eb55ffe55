"""The stages that are torch networks: building, fitting and exporting one."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import load_file, save_file

from mien.errors import MienError
from mien.models.description import Stage
from mien.models.graph import NOT_EXPORTED
from mien.networks.catalogue import build_network
from mien.networks.saved import load_network
from mien.storage import replacing
from mien.training.dataset import StageDataset
from mien.training.export import ExportError, export
from mien.training.fit import TrainingState, fit
from mien.training.samples import StageData, draw

log = logging.getLogger(__name__)

EXAMPLES = (32, 16)  # batches and their size, for int8 ranges
CHECKED = 4  # of those batches, to trace a graph with and check it


def fit_network(
    data: StageData,
    seed: int,
    teachers: Sequence[Path],
    start_from: Path | None,
    checkpoint: Path,
    accelerator: Accelerator,
) -> tuple[Any, TrainingState]:
    torch.manual_seed(seed)
    network = build_network(data.recipe.model_dump(), data.shapes, data.outputs, data.kinds)
    if start_from:
        _carry_over(network, start_from, data.recipe.rewind)
    taught_by = [load_network(place).to(accelerator.device) for place in teachers]
    return network, fit(network, StageDataset(**vars(data)), taught_by, seed, checkpoint, accelerator)


def save_network(network: Any, path: Path) -> None:
    save_file({key: value.cpu().contiguous().clone() for key, value in network.state_dict().items()}, path)


def export_network(place: Path, data: StageData, stage: Stage, seed: int, path: Path) -> None:
    """Write the stage's graph or, if no graph answers as the network does, a note that says why."""
    groups = draw(data.weights, math.prod(EXAMPLES), np.random.default_rng(seed)).reshape(EXAMPLES)
    groups = groups if data.recipe.int8 else groups[:CHECKED]
    batches = StageDataset(**vars(data)).batches(data.train, list(groups), torch.device("cpu"))
    examples = [batch.streams for batch in batches]
    try:
        export(load_network(place), stage, examples, data.ragged, data.recipe.int8, path)
    except ExportError as error:
        log.warning("%s: it cannot be exported, so it will be scored in torch. %s", stage.name, error)
        with replacing(path.with_suffix(NOT_EXPORTED)) as draft:
            draft.write_text(str(error), encoding="utf-8")


def _carry_over(network: Any, place: Path, rewind: float) -> None:
    """Start from another stage's weights. Only heads may differ in name or size.

    Tuning makes a backbone forget what its corpora did not need. Weights part of the way back to the
    pretrained ones keep most of both (WiSE-FT, Wortsman et al. 2022), and `rewind` says how far.
    """
    fresh = getattr(network, "fresh_modules", ())
    own = {key: value for key, value in network.state_dict().items() if key.partition(".")[0] not in fresh}
    weights = {
        key: value
        for key, value in load_file(place.with_suffix(".safetensors")).items()
        if key in own and own[key].shape == value.shape
    }
    if lacking := [key for key in own if key not in weights and not key.startswith("heads.")]:
        raise MienError(
            f"Stage '{place.name}' has no weights for {lacking[0]}. Start from the same network and settings."
        )
    if rewind:
        tuned = [key for key in own if key.startswith("backbone.") and own[key].is_floating_point()]
        if not tuned:
            raise MienError(f"Stage '{place.name}' has no pretrained backbone to go back to. Drop `rewind`.")
        weights |= {key: torch.lerp(weights[key], own[key], rewind) for key in tuned}
    network.load_state_dict(weights, strict=False)
