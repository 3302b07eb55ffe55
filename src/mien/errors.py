"""Faults that a user can mend. The command prints their message and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class MienError(Exception):
    """Its message names the file, the cause and the way out."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MienError(
            f"This needs {error.name}, from mien's '{extra}' extra. "
            f'In your copy of mien, run: pip install ".[{extra}]"'
        ) from error
