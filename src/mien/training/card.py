"""A model's provenance and its card: what it learnt from, what it reads, and what it may be used for."""

import math
from collections.abc import Mapping
from importlib.metadata import distributions
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from mien.corpora import splits
from mien.corpora.splits import SPLITS
from mien.features.requests import learnt_features
from mien.models.description import FILE as DESCRIPTION
from mien.models.description import Description, read_description
from mien.models.model import Model
from mien.storage import replacing
from mien.tables.writing import markdown_table, markdown_text
from mien.training.recipe import Recipe
from mien.training.stages import Trained

FILE = "CARD.md"
LIBRARIES = ("mien", "torch", "transformers", "onnxruntime", "numpy")
THRESHOLDED = ("multilabel", "binary")
USE = (
    "It reads what people express, not what they feel. Do not use it to decide anything about a person. "
    "The EU AI Act bans emotion recognition at work and in education."
)


def provenance(
    model: Description,
    recipe: Recipe,
    table: pd.DataFrame,
    base: Description | None,
    trained: Mapping[str, Trained],
) -> dict[str, object]:
    """Give what `model.json` keeps under `training`: the corpora, each split's speakers and the versions."""
    speakers = splits.people(table)
    # What it stands on has met people too, and they must not be taken for new ones.
    others = [*filter(None, [base]), *learnt_features(model), *_parent_runs(trained)]
    for split in ("train", "dev"):
        met = (other.training.get("speakers", {}).get(split, ()) for other in others)
        speakers[split] = sorted({*speakers[split], *chain(*met)})
    dev = splits.units(table[table["split"] == "dev"])
    seen = [
        f"{other.name} learnt from some of the dev speakers, so dev scores lean high."
        for other in others
        if splits.among(dev, other.training.get("speakers", {}).get("train", ())).any()
    ]
    if base and recipe.base_stages:
        held = {*speakers["test"], *base.training.get("speakers", {}).get("test", ())}
        speakers["test"] = sorted(held.difference(speakers["train"], speakers["dev"]))
    return {
        "corpora": table.groupby(["corpus", "split"]).size().unstack(fill_value=0).to_dict("index"),
        "speakers": speakers,
        "caveats": splits.caveats(table) + splits.confounds(table, recipe.split.by) + seen,
        "base": base.name if base else "",
        "seed": recipe.seed,
        "versions": {
            name: found.version for name in LIBRARIES for found in islice(distributions(name=name), 1)
        },
    }


def _parent_runs(trained: Mapping[str, Trained]) -> list[Description]:
    """Describe the other runs that a stage started from or was taught by."""
    stages = (one.stage for one in trained.values())
    runs = {Path(name).parent for stage in stages for name in (stage.start_from, *stage.teachers)}
    return [read_description(run) for run in sorted(runs - {Path()}) if (run / DESCRIPTION).is_file()]


def write_card(model: Model, recipe: Recipe, trained: Mapping[str, Trained]) -> None:
    description, training, unexported = model.description, model.description.training, model.not_exported
    tasks = [
        [name, task.kind, ", ".join(task.labels), task.threshold if task.kind in THRESHOLDED else ""]
        for name, task in description.tasks.items()
    ]
    stages = (
        [
            name,
            ", ".join(stage.shapes),
            stage.recipe["network"],
            stage.recipe["settings"].get("backbone", ""),
            f"{stage.recipe['fit_on']} of {', '.join(stage.samples)}",
            "" if math.isnan(stage.dev) else f"{100 * stage.dev:.1f}",
        ]
        for name, stage in trained.items()
    )
    corpora = (
        [name, *(counts.get(split, 0) for split in SPLITS)] for name, counts in training["corpora"].items()
    )
    parts = [
        f"# The {description.name} model",
        recipe.summary,
        "## Use and limits",
        USE,
        recipe.limits.strip(),
        *(f"It cannot analyse: its stage {name} could not be exported to ONNX." for name in unexported),
        f"Licence of the weights: {description.licence}.",
        "## What it answers",
        markdown_table(["Task", "Kind", "Labels", "Threshold"], tasks),
        "## Stages",
        f"The first stages are those of the {training['base']} model, unchanged." if training["base"] else "",
        "Dev scores guided training, so they lean high. `mien evaluate` scores new people.",
        markdown_table(["Stage", "Inputs", "Network", "Backbone", "Fitted on", "Dev score"], stages),
        "## Data",
        markdown_table(["Corpus", *(f"{split.title()} rows" for split in SPLITS)], corpora),
        f"`model.json` lists each split's speakers. Seed: {training['seed']}.",
        "\n".join(f"- {markdown_text(caveat)}" for caveat in training["caveats"]),
    ]
    with replacing(model.folder / FILE) as draft:
        draft.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
