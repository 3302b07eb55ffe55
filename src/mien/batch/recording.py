"""One recording's results, made only as far as its folder does not hold them already."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mien.analysis.analyzer import Analyzer
from mien.analysis.findings import Findings
from mien.analysis.stored import read_findings, write_findings
from mien.batch.folders import Receipt, file_hash, read_receipt, renewing, source_of, write_receipt
from mien.batch.settings import Analysis, Settings, SetupError
from mien.errors import MienError
from mien.features.cache import content_of, digest
from mien.models.model import model_folder
from mien.report import page
from mien.report.exports import EXPORTS, export, parse_kinds
from mien.speech.transcript import find_transcript

Progress = Callable[[float, float | None], Any]
RELEASE = version("mien")
# People correct these by hand, in ELAN, Praat or a spreadsheet, or with `mien people`.
EDITABLE = ("timeline.csv", "analysis.json", *(kind.file for kind in EXPORTS.values()))


@lru_cache(maxsize=1)
def load_analyzer(analysis: Analysis) -> Analyzer:
    return Analyzer(**asdict(analysis))


def analyze_into(
    recording: Path, folder: Path, settings: Settings, progress: Progress | None = None
) -> tuple[Findings, bool]:
    """Leave a recording's results in a folder. Give its findings, and whether they were there already."""
    try:
        kinds, analyzer = parse_kinds(settings.export), load_analyzer(settings.analysis)
    except MienError as error:
        raise SetupError(str(error)) from error
    wanted = Receipt(source_of(recording), inputs_digest(recording, settings), settings.shareable)
    found = read_receipt(folder)
    if found and found.inputs == wanted.inputs and (findings := stored_findings(folder)):
        if found.shareable != wanted.shareable or not (folder / page.FILE).exists():
            page.write_report(findings, folder, wanted.shareable)
        added = export(findings, [k for k in kinds if not (folder / EXPORTS[k].file).exists()], folder)
        updated = replace(wanted, files={**found.files, **{path.name: file_hash(path) for path in added}})
        if updated != found:
            write_receipt(updated, folder)
        return findings, True
    findings = analyzer.analyze(recording, progress, signals=settings.signals)
    with renewing(folder, wanted, EDITABLE) as draft:
        write_findings(findings, draft)
        page.write_report(findings, draft, settings.shareable)
        export(findings, kinds, draft)
    return findings, False


def stored_findings(folder: Path) -> Findings | None:
    try:
        return read_findings(folder) if (folder / "timeline.csv").exists() else None
    except (MienError, OSError):
        return None


def inputs_digest(recording: Path, settings: Settings) -> str:
    """Name all that the findings depend on. Recordings are too large to hash, so their dates stand in."""
    analysis, signals = settings.analysis, settings.signals
    transcript = analysis.transcript and find_transcript(analysis.transcript, recording)
    files = [model_folder(analysis.model), analysis.face_model, transcript]
    if signals:
        files += (
            [signals]
            if signals.is_file()
            else sorted(p for p in signals.rglob("*") if p.stem == recording.stem)
        )
    stamp = (recording.stat().st_size, recording.stat().st_mtime_ns) if recording.exists() else None
    return digest([RELEASE, asdict(analysis), recording, stamp, [content_of(str(f)) for f in files if f]])
