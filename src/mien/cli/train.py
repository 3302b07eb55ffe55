"""`mien train` and `mien recipes`."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.features import Device as DeviceName
from mien.errors import needs_extra

RecipeName = Annotated[str, typer.Argument(help="A built-in recipe's name, or a TOML file.")]
Manifests = Annotated[list[Path], typer.Option(metavar="MANIFEST...", help="One or more manifests.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="CHANGE", help="A line of TOML that changes the recipe, as 'seed = 1'."),
]
Device = Annotated[
    DeviceName | None, typer.Option(help="Where to train and extract.  [default: cuda where present]")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Extraction processes.  [default: one per core]")
]


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_extra_args": True})(train)
    app.command()(recipes)


def train(
    context: typer.Context,
    recipe: RecipeName,
    corpus: Manifests,
    out: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT", file_okay=False, help="The run's folder. Run again to resume."
        ),
    ],
    changes: Changes = None,
    device: Device = None,
    jobs: Jobs = None,
) -> None:
    """Train a model from a recipe and corpora."""
    show_progress()
    from mien import research
    from mien.heap import keep_freed_memory
    from mien.models.model import Model

    keep_freed_memory()
    run = research.train(
        recipe, [*corpus, *context.args], out, changes=changes or [], device=device, jobs=jobs
    )
    if not _speaks():
        return
    model = Model(out)
    if run.adaptation:
        typer.echo(run.adaptation)
    if refusal := model.why_no_analysis:
        advice = f"Score it with `mien evaluate`. It cannot analyse recordings: {refusal}."
    elif run.adaptation and not run.adaptation.recommended:
        advice = "Score it on other people with `mien evaluate --against`."
    else:
        advice = "Score it with `mien evaluate`, or use it with `mien analyze --model`."
    typer.echo(f"The model is in {out}. {advice}")


def recipes() -> None:
    """List the built-in recipes."""
    with needs_extra("train"):
        from mien.training.recipe import built_in_recipes, read_recipe

    names = built_in_recipes()
    for name in names:
        typer.echo(f"{name:<{max(map(len, names))}}  {read_recipe(name).summary}")


def show_progress() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s  %(message)s", "%H:%M:%S"))
    log = logging.getLogger("mien")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO if _speaks() else logging.ERROR)


def _speaks() -> bool:
    """Of the processes that torchrun starts, the first speaks for all."""
    return os.environ.get("RANK", "0") == "0"
