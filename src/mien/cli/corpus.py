"""`mien corpus`: turn a published corpus into a manifest, or check manifests."""

from pathlib import Path
from typing import Annotated

import typer

from mien.corpora.catalogue import CORPORA, read_corpus
from mien.errors import MienError


def register(app: typer.Typer) -> None:
    app.command()(corpus)


def corpus(
    kind: Annotated[str, typer.Argument(help=f"'check', or one of: {', '.join(CORPORA)}.")],
    paths: Annotated[list[Path], typer.Argument(help="The corpus's folder, or the manifests to check.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The manifest to write.")] = None,
) -> None:
    """Write the manifest of a published corpus, or check manifests."""
    from mien.corpora.manifest import write_manifest

    if output is None or len(paths) > 1:
        raise MienError(f"Give one folder and the manifest to write: mien corpus {kind} PATH -o corpus.csv")
    table = read_corpus(kind, paths[0])
    write_manifest(table, output)
    typer.echo(f"Wrote {len(table):,} rows to {output}.")
