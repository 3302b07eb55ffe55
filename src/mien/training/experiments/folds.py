"""Tables split so that each speaker is tested once."""

import pandas as pd

from mien.corpora import splits
from mien.errors import MienError
from mien.features.cache import digest
from mien.plurals import counted
from mien.training.recipe import SplitRecipe


def folded(table: pd.DataFrame, split: SplitRecipe, count: int | None) -> list[pd.DataFrame]:
    """Give the table once for each fold: `count` of them, else the recipe's own, else just its usual split.

    Folds take the place of any split in the manifests. Each one's dev speakers come from outside its test.
    """
    if not count and not split.folds:
        return [splits.assign_splits(table, **split.model_dump(exclude={"folds"}))]
    unit = splits.units(table)
    folds = _dealt(unit, table["corpus"], count) if count else _checked(split.folds, set(unit))
    tested = (unit.isin(fold).map({True: "test", False: ""}) for fold in folds)
    return [splits.assign_splits(table.assign(split=marks), split.dev, test=0) for marks in tested]


def _dealt(unit: "pd.Series[str]", corpus: "pd.Series[str]", count: int) -> list[list[str]]:
    """Deal the speakers out like cards, one corpus after another, so that each fold has its share of each."""
    homes = dict(zip(unit, corpus, strict=True))
    if count > len(homes):
        raise MienError(f"{counted(len(homes), 'speaker')} cannot fill {count} folds. Ask for fewer.")
    deck = sorted(homes, key=lambda name: (homes[name], digest(name)))
    return [deck[fold::count] for fold in range(count)]


def _checked(folds: list[list[str]], speakers: set[str]) -> list[list[str]]:
    named = pd.Series([name for fold in folds for name in fold])
    if named.duplicated().any():
        raise MienError(
            f"{named[named.duplicated()].iloc[0]} is in two of the recipe's folds. Keep it in one."
        )
    for fold in folds:
        if speakers.isdisjoint(fold):
            raise MienError(
                f"The manifests have none of the fold {', '.join(fold)}. Their speakers are named like "
                f"{min(speakers)}. Change split.folds, or let mien choose with --folds."
            )
    return folds
