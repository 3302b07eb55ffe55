"""One recording's results, made only as far as its folder does not hold them already."""

import os
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mien.analysis.analyzer import Progress, load_analyzer
from mien.analysis.reader import BODY_SUFFIXES, FEATURE_SUFFIXES
from mien.batch.folders import Placement, Receipt, stamp
from mien.batch.result_folder import ResultFolder
from mien.batch.settings import Settings, SetupError, stored_options
from mien.errors import MienError
from mien.features.cache import content_of, digest
from mien.media.companions import find_companion
from mien.models.description import SHIPPED, model_folder
from mien.options import Options
from mien.report.exports import parse_kinds
from mien.speech.transcript import find_transcript
from mien.storage import file_hash

RELEASE = version("mien")


def analyze_into(placement: Placement, settings: Settings, progress: Progress | None = None) -> bool:
    """Leave a recording's results in its folder. Say whether they were there already."""
    recording, options, folder = placement.recording, settings.options, ResultFolder(placement.folder)
    try:
        kinds, analyzer = parse_kinds(settings.export), load_analyzer(options)
    except MienError as error:
        raise SetupError(str(error)) from error
    found, now = folder.receipt, stamp(recording)
    # A file that cannot be read is left to the analysis, which says why.
    is_readable = now and os.access(recording, os.R_OK)
    content = found.content if now == found.stamp else file_hash(recording) if is_readable else ""
    inputs = inputs_digest(recording, content, options)
    place = Receipt(name=placement.name, stamp=now).pointing_at(recording, folder.path)
    if content and found.inputs == inputs and folder.is_whole():
        moves = {name: getattr(place, name) for name in ("source", "link", "name", "stamp")}
        folder.publish(kinds, settings.shareable, **moves, options=stored_options(options))
        return True
    readings = analyzer.analyze(recording, progress, name=placement.name)
    receipt = replace(
        place,
        content=content,
        options=stored_options(options),
        release=RELEASE,
        inputs=inputs,
        shareable=settings.shareable,
    )
    folder.renew(readings, receipt, kinds, placement.twin)
    return False


def inputs_digest(recording: Path, content: str, options: Options) -> str:
    """Name all that the readings depend on. Files count by their content, so that they may move."""
    given = stored_options(options)
    if options.transcript:
        given["transcript"] = find_transcript(Path(options.transcript), recording)
    if options.signals:
        given["signals"] = _signal_files(Path(options.signals), recording)
    contents = {name: _content(value) for name, value in given.items() if name != "model"}
    return digest([RELEASE, content, contents, _model_stamps(os.fspath(options.model))])


def _signal_files(source: Path, recording: Path) -> list[Path]:
    """Each of a model's inputs may have a subfolder, and one record may be several files."""
    named = (path for path in source.rglob("*") if path.stem.casefold() == recording.stem.casefold())
    try:
        paired = find_companion(source, recording, (*BODY_SUFFIXES, *FEATURE_SUFFIXES))
    except MienError:
        paired = None
    return sorted({*named, *filter(None, [paired])})


def _content(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_content, value))
    return content_of(str(value)) if isinstance(value, Path) or os.path.isabs(str(value)) else value  # noqa: PTH117


@lru_cache(maxsize=1)
def _model_stamps(model: str) -> list[Any]:
    folder = model_folder(model)
    # Each machine of a cluster has its own copy of a shipped model, with its own dates.
    files = [] if model in SHIPPED else sorted(folder.glob("*.onnx"))
    return [content_of(str(folder / "model.json")), *map(stamp, files)]
