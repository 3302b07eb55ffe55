"""`mien features`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mien.cli import counting
from mien.errors import MienError, counted
from mien.options import parse_list

MUSE_HOP = 0.5


class Layout(StrEnum):
    csv = "csv"
    parquet = "parquet"
    muse = "muse"


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


def register(app: typer.Typer) -> None:
    app.command()(features)


def list_sets(asked: bool) -> None:
    if not asked:
        return
    from mien.features.catalogue import FEATURE_SETS, feature_set

    for name in FEATURE_SETS:
        kind = feature_set(name)
        typer.echo(
            f"{name:<16} {kind.signal:<6} {'x'.join(map(str, kind.shape)) or 'any':>9}  {kind.summary}"
        )
        options = ", ".join(f"{option}={default}" for option, default in kind.options.items())
        for label, text in (("needs", kind.needs), ("options", options)):
            if text:
                typer.echo(f"{'':<35}{label}: {text}")
    raise typer.Exit


def features(
    paths: Annotated[
        list[Path], Argument(help="Recordings, signal files, folders or manifests.", readable=False)
    ],
    sets: Annotated[
        list[str], Option("--set", metavar="NAME", help="A feature set, or several with commas.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT", file_okay=False, help="The folder for the tables.")
    ],
    window: Annotated[
        float | None, Option(metavar="SECONDS", help="The length of a row; inf for whole files.")
    ] = None,
    hop: Annotated[float | None, Option(metavar="SECONDS", help="From one row's start to the next.")] = None,
    options: Annotated[
        list[str] | None, Option("--option", metavar="[SET.]NAME=VALUE", help="A set's own option.")
    ] = None,
    layout: Annotated[
        Layout, Option("--format", case_sensitive=False, help="How tables are written.")
    ] = Layout.csv,
    transcript: Annotated[Path | None, Option(help="An SRT, VTT or TextGrid file, or a folder.")] = None,
    face_crops: Annotated[bool, Option("--face-crops", help="The pictures are cut to the face.")] = False,
    separate: Annotated[
        str, Option(metavar="MODEL", help="A Demucs model, to take out the voice first.")
    ] = "",
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Files at a time.  [default: one per core]")
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over a Ray cluster.")] = None,
    device: Annotated[
        Device | None, Option(help="For the sets that run on torch.  [default: cuda where present]")
    ] = None,
    _: Annotated[
        bool,
        Option("--list", is_eager=True, callback=list_sets, help="Show each set's width, needs and options."),
    ] = False,
) -> None:
    """Write tables of features from recordings or manifests."""
    from mien.batch.terminal import printable
    from mien.datasets.folder import find_rows, write_feature_tables
    from mien.features.frozen import torch_device
    from mien.features.requests import make_requests

    if device and not ray:  # A cluster's nodes may have a GPU that this machine lacks.
        torch_device(device)
    if bare := [option for option in options or () if "=" not in option]:
        raise MienError(f"--option {bare[0]} has no value. Write NAME=VALUE.")
    names = list(parse_list(sets))
    hop = MUSE_HOP if hop is None and layout is Layout.muse else hop
    requests = make_requests(
        names, dict(option.split("=", 1) for option in options or ()), window, hop, separate, device or ""
    )
    rows = find_rows(paths, names)
    if transcript and transcript.is_file() and len({row["path"] for row in rows}) > 1:
        raise MienError(
            f"{transcript} belongs to one recording. Give a folder of files named like the recordings."
        )
    with counting("Extracting") as progress:
        made = write_feature_tables(
            rows, requests, output, layout.value, transcript, face_crops, jobs, ray, progress
        )
    counts = {"with no signal": made.empty, "done before": made.skipped}
    details = "".join(f", {count:,} {state}" for state, count in counts.items() if count)
    typer.echo(printable(f"{counted(made.written + made.skipped, 'table')} in {output}{details}"))
    for failure in made.failures:
        typer.echo(printable(f"mien: {failure}"), err=True)
    raise typer.Exit(1 if made.failures else 0)
