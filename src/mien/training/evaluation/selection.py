"""Which rows a model may be scored on."""

import pandas as pd

from mien.corpora import splits
from mien.models.description import Description
from mien.plurals import counted


def held_out(
    description: Description, table: pd.DataFrame, split: str = "test"
) -> tuple[pd.DataFrame, list[str]]:
    """Choose the rows of a split, or "all", and say what a reader of their scores must know.

    A row without a split is in the model's own: test if the model has not met its speaker. Test rows
    of people that the model learnt from or was tuned on are left out.
    """
    recorded = description.training.get("speakers", {})
    unit = splits.units(table)
    trained, tuned = (splits.among(unit, recorded.get(name, ())) for name in ("train", "dev"))
    own = pd.Series("test", table.index).mask(tuned, "dev").mask(trained, "train")
    table = table.assign(split=table["split"].mask(table["split"] == "", own))
    chosen = (table["split"] == split) | (split == "all")
    met = chosen & (trained | tuned)
    notes = (
        []
        if recorded
        else [f"{description.name} does not record whom it learnt from, so it may have met these people."]
    )
    if split == "test":
        chosen &= ~met
        fate = "left out"
    else:
        met |= (
            chosen
            & table["split"].isin(("train", "dev"))
            & table["corpus"].isin(description.training.get("corpora", ()))
        )
        fate = "scored too, so the scores lean high"
    for corpus, count in table.loc[met, "corpus"].value_counts(sort=False).items():
        rows = f"{counted(count, 'row')} of people that {description.name} learnt from or was tuned on"
        notes.append(f"{corpus}: {rows} {'is' if count == 1 else 'are'} {fate}.")
    for corpus in sorted(set(table["corpus"]) - set(table.loc[chosen, "corpus"])):
        notes.append(f"{corpus}: no row is left to score in the {split} split.")
    scored = table[table["corpus"].isin(table.loc[chosen, "corpus"])]
    return table[chosen], notes + splits.caveats(scored)
