"""The `mien` command: parse, call, show. Each command imports its work only when it runs."""

import gc
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from mien.errors import MienError

if TYPE_CHECKING:
    import typer

# Each module adds its commands in `register(app)`.
COMMANDS = ("analyze", "people", "serve", "corpus", "features", "train", "evaluate", "experiment", "models")


def build() -> "typer.Typer":
    import typer

    app = typer.Typer(
        help="Read the emotion and sentiment that people express in voice, face and words.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )

    def show_version(asked: bool) -> None:
        if asked:
            from importlib.metadata import version

            typer.echo(f"mien {version('mien')}")
            raise typer.Exit

    @app.callback()
    def options(
        _: Annotated[
            bool, typer.Option("--version", callback=show_version, help="Show the version and exit.")
        ] = False,
    ) -> None: ...

    for name in COMMANDS:
        importlib.import_module(f"mien.cli.{name}").register(app)
    return app


def main() -> None:
    try:
        # Parsing the arguments takes a fifth of a second, in which another core can import the analysis.
        if sys.argv[1:2] == ["analyze"] and "--help" not in sys.argv:
            from mien.workers import start_early

            start_early("mien.batch.recording")
        build()()
    except (MienError, OSError) as error:
        sys.exit(f"mien: {error}")
    finally:
        gc.freeze()  # With torch loaded, Python would spend a second on collecting garbage as it exits.


@contextmanager
def counting(label: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function to call with the items done and their total. Only a terminal shows the bar."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
