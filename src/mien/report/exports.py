"""Findings as the files of other tools."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from mien.analysis.findings import Findings
from mien.errors import MienError, needs_extra
from mien.report.tiers import write_elan, write_textgrid, write_vtt
from mien.storage import replacing
from mien.tables import write_table


@dataclass(frozen=True)
class Export:
    file: str
    write: Callable[[Findings, Path], object]
    suits: Callable[[Findings], bool] = lambda findings: True


def _write_parquet(findings: Findings, path: Path) -> None:
    findings.timeline.to_parquet(path, index=False)


def _write_frames(findings: Findings, path: Path) -> None:
    write_table(findings.frames, path)


def _write_video(findings: Findings, path: Path) -> None:
    from mien.report.overlay import write_overlay

    write_overlay(findings, path)


def _is_timed(findings: Findings) -> bool:
    return findings.duration > 0


def _is_filmed(findings: Findings) -> bool:
    return bool(findings.duration and findings.size and findings.source)


EXPORTS = {
    "elan": Export("annotations.eaf", write_elan, _is_timed),
    "textgrid": Export("annotations.TextGrid", write_textgrid, _is_timed),
    "vtt": Export("subtitles.vtt", write_vtt, _is_timed),
    "parquet": Export("timeline.parquet", _write_parquet),
    "frames": Export("frames.csv", _write_frames),
    "video": Export("overlay.mp4", _write_video, _is_filmed),
}


def parse_kinds(kinds: str | Iterable[str]) -> tuple[str, ...]:
    """Check names such as "elan,vtt", so that a wrong one is refused before any analysis."""
    given = kinds.split(",") if isinstance(kinds, str) else kinds
    names = tuple(dict.fromkeys(name.strip().lower() for name in given if name.strip()))
    for name in names:
        if name not in EXPORTS:
            raise MienError(f"There is no export called {name!r}. Choose from {', '.join(EXPORTS)}.")
    if "parquet" in names:
        with needs_extra("report"):
            import_module("pyarrow")
    return names


def export(findings: Findings, kinds: str | Iterable[str], folder: Path) -> list[Path]:
    """Write those of the kinds that suit the recording: a photo has no tiers, and audio no video."""
    written = []
    for kind in (EXPORTS[name] for name in parse_kinds(kinds)):
        if kind.suits(findings):
            with replacing(folder / kind.file) as draft:
                kind.write(findings, draft)
            written.append(folder / kind.file)
    return written
