"""`mien evaluate`: score a model on manifests."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import counting

if TYPE_CHECKING:
    from mien.evaluation import Evaluation


class Split(StrEnum):
    test = "test"
    dev = "dev"
    train = "train"
    all = "all"


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def evaluate(
    model: Annotated[str, typer.Argument(help="'default', or a folder that `mien train` wrote.")],
    corpora: Annotated[list[Path], typer.Argument(help="One or more manifests.")],
    out: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            file_okay=False,
            help="The folder for scores, predictions and the page.",
        ),
    ],
    split: Annotated[Split, typer.Option(help="Which rows to score.")] = Split.test,
    use: Annotated[str, typer.Option(metavar="SIGNALS", help="Only these signals, as in voice,face.")] = "",
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Another model, to compare on the same speakers.")
    ] = None,
    by: Annotated[
        str, typer.Option(metavar="COLUMNS", help="Columns to score by, beside sex, age and race.")
    ] = "",
    conditions: Annotated[
        str,
        typer.Option(
            metavar="NAMES", help="Score altered copies too: 'all', or names like telephone,noise,mirrored."
        ),
    ] = "",
    noise: Annotated[
        Path | None, typer.Option(help="A manifest of sounds, for the condition 'noise'.")
    ] = None,
    corpus_heads: Annotated[
        bool, typer.Option("--corpus-heads", help="Answer with the stages that were tuned to each corpus.")
    ] = False,
    explain: Annotated[
        bool, typer.Option(help="Show which features matter, and a map of the embeddings.")
    ] = True,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes.  [default: one per core]")
    ] = None,
    device: Annotated[str, typer.Option(metavar="cpu|cuda", help="Where the model runs.")] = "cpu",
) -> None:
    """Score a model on people that it has not met."""
    from mien import evaluation
    from mien.corpora.manifest import read_manifests
    from mien.report.scores import write_scores

    rows = read_manifests(corpora)
    out.mkdir(parents=True, exist_ok=True)
    with counting("Scoring") as progress:
        result = evaluation.evaluate(
            model,
            rows,
            split.value,
            settings=evaluation.EvaluationOptions(device, use, jobs, corpus_heads, by),
            against=against,
            conditions=conditions,
            noise=read_manifests([noise]) if noise else None,
            explain=explain,
            progress=progress,
        )
    page = write_scores(result, out)
    _show(result)
    typer.echo(f"The scores are in {page} and scores.csv beside it.")
    raise typer.Exit(1 if result.failures else 0)


def _show(result: "Evaluation") -> None:
    from mien.report.scores_tables import METHOD, change_tables, task_tables

    for table in (*task_tables(result, brief=True), *change_tables(result)):
        widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (table.header, *table.rows))
        typer.echo("\n  ".join([table.title, *lines]) + "\n")
    typer.echo("\n".join([METHOD, *result.notes, *result.failures[:10]]))
