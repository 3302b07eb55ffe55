"""Where mien keeps files, and writing them so that none is ever seen half done."""

import errno
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("MIEN_CACHE") or platformdirs.user_cache_dir("mien", appauthor=False))


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft file to write, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.filename:
            raise
        # A failed write names no file, and NumPy's gives no cause either.
        cause = error.strerror or "Written only in part. Check that the disk has room"
        raise OSError(error.errno or errno.EIO, cause, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
