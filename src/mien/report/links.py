"""Addresses by which a written file finds another."""

import os
from pathlib import Path
from urllib.parse import quote


def link(target: Path, folder: Path) -> str:
    """Address `target` from `folder`, relatively, so that the two can be moved together."""
    target, folder = target.parent.resolve() / target.name, folder.resolve()
    if target.anchor != folder.anchor:
        return target.as_uri()
    return "./" + quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))
