"""`mien corpus`: turn a corpus into a manifest, or check manifests."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli import counting
from mien.corpora.catalogue import CORPORA, write_corpus
from mien.errors import MienError, counted
from mien.storage import keeping_edits

# Findings of one kind that are listed before the rest are only counted.
LISTED = 20


def register(app: typer.Typer) -> None:
    app.command()(corpus)


def corpus(
    kind: Annotated[str, typer.Argument(help=f"'check', 'results', or one of: {', '.join(CORPORA)}.")],
    paths: Annotated[list[Path], typer.Argument(help="The corpus's folder, or the manifests to check.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", dir_okay=False, help="The manifest to write; for check, a table of findings."
        ),
    ] = None,
    media: Annotated[Path | None, typer.Option(help="MuSe: the folder of recordings.")] = None,
    speaker: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN", help="folders: a regular expression that finds the speaker in a file's path."
        ),
    ] = None,
    agreement: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="ramas: how many annotators must agree; 4 by default."),
    ] = None,
    all_labels: Annotated[
        bool, typer.Option("--all-labels", help="elan: take the labels that nobody changed too.")
    ] = False,
) -> None:
    """Write the manifest of a corpus, or check manifests."""
    if output and output.resolve() in [path.resolve() for path in paths]:
        raise MienError(f"{output} is also what is read. Write to another file.")
    if output and output.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".parquet"):
        raise MienError(f"mien writes this table as CSV. Name it {output.with_suffix('.csv')}.")
    if kind == "check":
        return _check(paths, output)
    if output is None or len(paths) > 1:
        raise MienError(f"Give one folder and the manifest to write: mien corpus {kind} PATH -o corpus.csv")
    given = {"media": media, "speaker": speaker, "agreement": agreement, "all_labels": all_labels}
    options: dict[str, Any] = {key: value for key, value in given.items() if value}
    if kind in ("elan", "results"):
        from mien.batch.corpus import reviewed_spans

        options["reader"] = reviewed_spans
    with keeping_edits(output) as backups:
        written, dropped = write_corpus(kind, paths[0], output, **options)
    for backup in backups:
        typer.echo(f"The earlier {output.name} was not as mien wrote it, and is kept as {backup}.")
    typer.echo(f"Wrote {counted(written, 'row')} to {output}.")
    if dropped:
        rows = counted(dropped, "labelled row")
        typer.echo(f"Left out {rows} with no recording, words or features in {paths[0]}.")


def _check(paths: list[Path], output: Path | None) -> None:
    from mien.corpora import checks, splits
    from mien.corpora.manifest import read_manifests
    from mien.tables import write_table

    table = read_manifests(paths)
    for name, rows in table.groupby("corpus", sort=False):
        typer.echo(f"{name}\n{checks.counts(rows).to_string()}\n")
    for note in splits.caveats(table):
        typer.echo(note)
    with counting("Reading") as progress:
        findings = checks.check(table, progress)
    if output:
        with keeping_edits(output):
            write_table(findings, output)
    for kind, rows in findings.groupby("kind", sort=False):
        typer.echo(f"\n{kind}: {len(rows):,}\n  " + "\n  ".join(rows["detail"][:LISTED]))
        if len(rows) > LISTED:
            typer.echo(f"  and {len(rows) - LISTED:,} more; -o findings.csv lists them all")
    faults = findings["kind"].isin(checks.FAULTS).sum()
    typer.echo(f"\nFaults: {faults:,}. Warnings: {len(findings) - faults:,}.")
    raise typer.Exit(1 if faults else 0)
