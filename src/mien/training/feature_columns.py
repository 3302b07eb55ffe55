"""Settle which columns a model takes from each input that is a file, and in what order."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mien.features.catalogue import feature_set
from mien.models.description import FILE, Description, read_description
from mien.training.material import Material
from mien.training.preparation import choose_rows
from mien.training.recipe import StageRecipe
from mien.training.targets import Targets


def with_columns(
    description: Description, stage: StageRecipe, material: Material, targets: Mapping[str, Targets]
) -> Description:
    """Give the stage's inputs the columns of a run that it learns from, or else those of most files."""
    inputs, rows = dict(description.inputs), choose_rows(stage, material, targets)
    for name in description.inputs_of(stage.inputs):
        if feature_set(inputs[name].set).reads == "file" and not inputs[name].columns:
            found = material.extracted([name], [*rows.train.tolist(), *rows.dev.tolist()])
            counts = Counter(tracks[name].columns for tracks in found if tracks)
            usual = max(counts, key=counts.__getitem__, default=())
            inputs[name] = replace(inputs[name], columns=_inherited(stage, name) or usual)
    return replace(description, inputs=inputs)


def _inherited(stage: StageRecipe, name: str) -> tuple[str, ...]:
    for elder in map(Path, (stage.start_from, *stage.teachers)):
        finished = len(elder.parts) > 1 and (elder.parent / FILE).is_file()
        if finished and (given := read_description(elder.parent).inputs.get(name)):
            return given.columns
    return ()
