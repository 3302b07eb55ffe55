"""Check that everything a recipe names exists."""

from collections.abc import Sequence

from mien.errors import MienError
from mien.models.description import Description
from mien.networks.catalogue import network_class
from mien.training.recipe import Recipe, nearest


def check_names(recipe: Recipe, base: Description | None) -> None:
    """Refuse a misspelt name before any training, not hours into it."""
    known = [
        *recipe.features,
        *(base.inputs if base else ()),
        *(stage.name for stage in (base.stages if base else ())),
    ]
    for candidates in recipe.stages:
        for stage in candidates:
            network_class(stage.network)
            _check(f"Stage {stage.name}", "task", stage.tasks, list(recipe.tasks))
            _check(f"Stage {stage.name}", "input", [name.split(".")[0] for name in stage.inputs], known)
            _check(f"Stage {stage.name}", "input", [stage.noise] if stage.noise else [], known)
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
