"""Before training: check the names in a recipe, and prune the optional parts that the corpora lack."""

import logging
from collections.abc import Collection, Sequence

import pandas as pd

from mien.datasets.clips import clip_of
from mien.errors import MienError, nearest
from mien.features.catalogue import feature_set
from mien.models.description import Description
from mien.models.model import Model
from mien.networks.catalogue import network_class
from mien.tracks import TrackName
from mien.training.estimators import ESTIMATORS
from mien.training.recipe import FeatureRecipe, Recipe, SplitRecipe, StageRecipe, TaskRecipe
from mien.training.targets import UnlabelledError, read_targets

log = logging.getLogger(__name__)

# A column with more values than this holds numbers, not labels to stratify by.
MOST_STRATA = 100


def pruned(recipe: Recipe, table: pd.DataFrame) -> Recipe:
    """Read supplied features from their files, and leave out optional tasks and inputs that no row has."""
    features = {name: _supplied(name, feature, table) for name, feature in recipe.features.items()}
    rows = table.to_dict("records")
    lacking = {
        name
        for name, feature in features.items()
        if not any(clip_of(cells, name, feature.set) for cells in rows)
    }
    unlabelled = {
        name for name, task in recipe.tasks.items() if task.optional and not _labelled(name, task, table)
    }
    if unlabelled == recipe.tasks.keys():
        columns = " or ".join(f"'{task.column or name}'" for name, task in recipe.tasks.items())
        raise MienError(
            f"No row has a label that the recipe {recipe.name} learns. Add a column {columns} to the "
            f"manifest, or name yours: --set 'tasks.{next(iter(recipe.tasks))}.column = \"NAME\"'"
        )
    stages = [_narrowed(candidates, lacking, unlabelled) for candidates in recipe.stages]
    return recipe.model_copy(update={"features": features, "stages": list(filter(None, stages))})


def _supplied(name: str, feature: FeatureRecipe, table: pd.DataFrame) -> FeatureRecipe:
    if not feature.supplied or f"features_{name}" not in table:
        return feature
    signal = feature.signal or feature_set(feature.set).signal
    return FeatureRecipe(set="imported", signal=signal, normalise=feature.normalise)


def _labelled(name: str, task: TaskRecipe, table: pd.DataFrame) -> bool:
    try:
        return bool(read_targets(name, task, table).known.any())
    except UnlabelledError:
        return False


def _narrowed(
    candidates: Sequence[StageRecipe], lacking: Collection[str], unlabelled: Collection[str]
) -> list[StageRecipe]:
    """Give a stage's candidates without what is absent, each once. With no task left there is no stage."""
    narrowed: list[StageRecipe] = []
    for stage in candidates:
        tasks = [task for task in stage.tasks if task not in unlabelled]
        inputs = [
            name
            for name in stage.inputs
            if TrackName.parse(name).task not in unlabelled and not (stage.optional and name in lacking)
        ]
        # A stage with no input at all stays, for the run to leave out along with what rests on it.
        trial = stage.model_copy(update={"tasks": tasks, "inputs": inputs})
        if tasks and trial not in narrowed:
            narrowed.append(trial)
    absent = {name for stage in candidates if stage.optional for name in stage.inputs if name in lacking}
    if narrowed and absent:
        log.warning("%s: no row has %s, so it goes without", candidates[0].name, ", ".join(sorted(absent)))
    return [stage for stage in narrowed if stage.inputs] or narrowed[:1]


def check_names(recipe: Recipe, base: Description | None) -> None:
    """Refuse a misspelt name before any training, not hours into it."""
    known = [
        *recipe.features,
        *(base.inputs if base else ()),
        *(stage.name for stage in (base.stages if base else ())),
    ]
    # A base may lack an input or a stage of the default model, and an optional stage then goes without it.
    default = Model() if base else None
    usual = [*default.description.inputs, *default.stages] if default else []
    for candidates in recipe.stages:
        for stage in candidates:
            if stage.network not in ESTIMATORS:
                network_class(stage.network)
            elif stage.unit == "sequence" or stage.augment or stage.teachers or stage.start_from:
                raise MienError(
                    f"Stage {stage.name}: {stage.network} takes no sequence, augment, teachers or start_from."
                )
            _check(f"Stage {stage.name}", "task", stage.tasks, list(recipe.tasks))
            sources = [TrackName.parse(name).source for name in stage.inputs]
            _check(f"Stage {stage.name}", "input", sources, known + usual * stage.optional)
            _check(f"Stage {stage.name}", "input", [stage.noise] if stage.noise else [], known)
            if stage.unit == "step" and any(
                recipe.features[name].normalise for name in recipe.features.keys() & stage.inputs
            ):
                raise MienError(
                    f"Stage {stage.name} takes single steps, which cannot be normalised. Use another unit."
                )
        _refuse_repeat(candidates[0].name, known)
        known.append(candidates[0].name)
    named = [*filter(None, [recipe.output]), *recipe.readings.values(), *recipe.extras]
    _check(f"The recipe {recipe.name}", "stage", named, known)


def _refuse_repeat(name: str, known: Sequence[str]) -> None:
    if name in known:
        raise MienError(
            f"The name '{name}' is taken by an input or an earlier stage. Give the stage another."
        )


def _check(where: str, what: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise MienError(
                f"{where} names an unknown {what}, '{name}'. Did you mean '{nearest(name, known)}'?"
            )


def split_of(recipe: Recipe, table: pd.DataFrame) -> SplitRecipe:
    """Give the recipe's split, with the column that it is stratified by."""
    if recipe.split.by:
        _check("split.by", "column", [recipe.split.by], list(table))
        return recipe.split
    columns = (
        (task.column or name).lower()
        for name, task in recipe.tasks.items()
        if task.kind in ("classes", "multilabel", "binary")
    )
    by = next(
        (column for column in columns if column in table and 1 < table[column].nunique() <= MOST_STRATA),
        "emotion",
    )
    return recipe.split.model_copy(update={"by": by})
