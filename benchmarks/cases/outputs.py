"""Feature tables, reports, exports and scores."""

import time
from collections.abc import Iterator
from functools import partial

from benchmarks import inputs
from benchmarks.bench import MIEN, Bench, Row, Unmeasured, measure
from mien.analysis.analyzer import Analyzer
from mien.features.catalogue import FEATURE_SETS, feature_set
from mien.report.exports import EXPORTS, export
from mien.report.page import write_report

CUE = "00:{0:02}:{1:02},000 --> 00:{0:02}:{1:02},900\nKids are talking by the door, number {2}.\n\n"


def features(bench: Bench) -> Iterator[Row]:
    """Each set that reads a recording or its transcript, on two minutes of 720p."""
    transcript = bench.folder() / "talk.srt"
    cues = (f"{number + 1}\n{CUE.format(*divmod(2 * number, 60), number)}" for number in range(60))
    transcript.write_text("".join(cues))
    for name in FEATURE_SETS:
        if (chosen := feature_set(name)).reads == "file":
            continue
        options = ("--set", name, *(("--transcript", transcript) if chosen.signal == "words" else ()))
        try:
            bench.mien("features", inputs.video(bench, 3), *options)  # Weights are fetched once.
            cost = bench.mien("features", inputs.video(bench), *options)
        except Unmeasured as reason:
            yield Row(f"`{name}`", None, "", str(reason))
        else:
            yield Row(f"`{name}`", 120 / cost.seconds, "times real time", str(cost))


def exports(bench: Bench) -> Iterator[Row]:
    """The report and each export of two minutes of 720p, once it is analysed."""
    findings = Analyzer().analyze(inputs.video(bench))
    writers = {kind: partial(export, findings, kind) for kind in EXPORTS}
    for name, write in {"report": partial(write_report, findings), **writers}.items():
        start = time.perf_counter()
        write(bench.folder())
        yield Row(name, 1000 * (time.perf_counter() - start), "ms")


def evaluate(bench: Bench) -> Iterator[Row]:
    """Scoring the default model on its CREMA-D test actors."""
    manifest = bench.folder() / "crema-d.csv"
    measure(*MIEN, "corpus", "crema-d", bench.data / "crema-d", "-o", manifest)
    cost = bench.mien("evaluate", "default", manifest)
    yield Row("`mien evaluate` on CREMA-D", cost.seconds, "s", str(cost))


CASES = {case.__name__: case for case in (features, exports, evaluate)}
