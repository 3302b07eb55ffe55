"""Addresses by which a written file finds another."""

import os
from pathlib import Path
from urllib.parse import quote

from mien.analysis.findings import Findings


def media_of(findings: Findings) -> Path | None:
    """Find the file that was analysed. Arrays, live readings and plain text have none."""
    return Path(findings.recording).absolute() if os.path.isfile(findings.recording) else None


def link(target: Path, folder: Path) -> str:
    """Address `target` from `folder`, relatively, so that the two can be moved together."""
    target, folder = target.parent.resolve() / target.name, folder.resolve()
    if target.anchor != folder.anchor:
        return target.as_uri()
    return "./" + quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))
