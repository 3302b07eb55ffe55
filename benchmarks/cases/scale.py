"""Each feature at a usual size and at ten times that, through the command, Python and HTTP."""

import base64
import io
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pysubs2
from PIL import Image

import mien
from benchmarks import inputs
from benchmarks.bench import MIEN, Bench, Case, Row, Unmeasured, measure
from benchmarks.cases.training import RECIPE
from mien.media.decode import Recording
from mien.models.assets import models_folder
from mien.report.exports import EXPORTS
from tests.serving import served

# What is timed, and a call that does it. The next step is made only after that call.
Steps = Iterator[tuple[str, Callable[[], object]]]

SECONDS, CLIPS, LABELS, LIVE_SECONDS = 120, 300, 30, 30
TABLES = ",".join(kind for kind in EXPORTS if kind != "video")
BASELINE = RECIPE.format(features='set = "egemaps"', network='network = "svm"')


def at_both_sizes(steps: Callable[[Bench, int], Steps]) -> Case:
    def timed(bench: Bench, times: int) -> Iterator[tuple[str, float]]:
        for name, call in steps(bench, times):
            start = time.perf_counter()
            call()
            yield name, time.perf_counter() - start

    def case(bench: Bench) -> Iterator[Row]:
        usual = dict(timed(bench, 1))
        for name, seconds in timed(bench, 10):
            detail = f"{usual[name]:.2f} s, then {seconds:.2f} s"
            yield Row(name, seconds / usual[name], "times the time", detail, most=12)

    case.__doc__ = steps.__doc__
    return case


def episode(bench: Bench, seconds: int) -> tuple[Path, Path, Path]:
    """Join MUStARD's sitcom clips, which cut between many faces. Give a transcript and events too."""
    clips = inputs.joined(bench, bench.files("mustard/*.mp4"))
    form = ("-vf", "scale=640:360,setsar=1", "-ar", 48000, "-preset", "veryfast")
    video, folder = inputs.looped(inputs.made("sitcom.mp4", *clips, *form), seconds), bench.folder()
    lines, subtitles = pd.read_csv(bench.files("mustard/ratings.csv")[0])["SENTENCE"], pysubs2.SSAFile()
    for number, start in enumerate(range(0, 1000 * seconds, 5000)):
        subtitles.append(pysubs2.SSAEvent(start, start + 4500, text=lines[number % len(lines)]))
    subtitles.save(str(folder / "words.srt"))
    starts = np.arange(0, seconds, 20)
    events = {"event": np.resize(["rest", "task"], len(starts)), "start": starts, "end": starts + 20}
    pd.DataFrame(events).to_csv(folder / "events.csv", index=False)
    return video, folder / "words.srt", folder / "events.csv"


def command(bench: Bench, times: int) -> Steps:
    """The commands for recordings, on 2 and 20 minutes of a sitcom."""
    (video, words, events), out = episode(bench, SECONDS * times), bench.folder()
    for name, arguments in {
        "`analyze`": ("analyze", video, "--transcript", words, "-o", out),
        "`analyze`, a transcript alone": ("analyze", words, "-o", bench.folder()),
        "`--export`, all but video": ("analyze", "--export", TABLES, "-o", out),
        "`--events`": ("analyze", "--events", events, "--baseline", "rest", "-o", out),
        "`--calibrate`": ("analyze", "--calibrate", "rest", "-o", out),
        "`--shareable`": ("analyze", "--shareable", "-o", out),
        "`people --merge`": ("people", out / video.stem, "--merge", "person 2=person 1"),
        "`people --label`": ("people", out / video.stem, "--label", "person 1@0-100=anger"),
        "`corpus elan`": ("corpus", "elan", out, "--all-labels", "-o", bench.folder() / "a.csv"),
        "`--export video`": ("analyze", "--export", "video", "-o", out),
        "`analyze`, transcribing": ("analyze", video, "--use", "words", "-o", bench.folder()),
        "`features`": ("features", video, "--set", "egemaps,geometry", "-o", bench.folder()),
        "`remove`": ("remove", out, video.stem),
    }.items():
        yield name, lambda arguments=arguments: measure(*MIEN, *arguments)


def python(bench: Bench, times: int) -> Steps:
    """The same in Python, with arrays and text."""
    (video, words, events), out, results = episode(bench, SECONDS * times), bench.folder(), []
    samples = np.concatenate([sound.samples for sound in Recording(video).sounds()])
    text = " ".join(line.text for line in pysubs2.load(str(words)))
    mien.analyze(video, span=(0, 5), text="Load the model.")
    yield "`analyze`", lambda: results.append(mien.analyze(video, transcript=words))
    yield "`analyze`, an array", lambda: mien.analyze(samples, rate=16000)
    yield "`analyze`, text", lambda: mien.analyze(text=text)
    [result] = results
    yield "`save`", lambda: result.save(out, TABLES)
    yield "`save`, the video", lambda: result.save(bench.folder(), "video")
    yield "`analyze`, transcribing", lambda: mien.analyze(video, use="words")
    yield "`load`", lambda: mien.load(out)
    yield "`plot`", lambda: result.plot().savefig(io.BytesIO())
    yield "`merge`", lambda: result.merge({"person 2": "person 1"})
    yield "`calibrate`", lambda: mien.calibrate([result], events, "rest")
    yield "`extract`", lambda: mien.extract(video, ["egemaps", "geometry"])


def http(bench: Bench, times: int) -> Steps:
    """The same over HTTP, in a study and as jobs of their own."""
    video, _, events = episode(bench, SECONDS * times)
    study = "/api/studies/pilot"
    recording = f"{study}/recordings/{video.name}"
    with served(bench.folder()) as server:

        def call(method: str, path: str, file: Path | None = None, **fields: object) -> None:
            """Send the fields in the query beside a file, and else as JSON."""
            if file:
                sent = {"params": {"name": file.name, **fields}, "content": file.read_bytes()}
            else:
                sent = {"json": fields or None}
            answer = server.request(method, path, **sent).raise_for_status()
            if answer.status_code == 202:
                server.wait(answer.json(), "done")

        call("POST", "/api/studies", name="pilot")
        yield "A recording", lambda: call("POST", f"{study}/recordings", video)
        yield "Its report", lambda: call("GET", f"{recording}/files/report.html")
        yield "Events", lambda: call("POST", f"{study}/events", events)
        yield "Calibration", lambda: call("PATCH", study, calibrate="rest")
        merge = {"kind": "merge", "person": "person 2", "to": "person 1"}
        yield "A correction", lambda: call("POST", f"{recording}/corrections", **merge)
        yield "`results.zip`", lambda: call("GET", f"{study}/files/results.zip")
        yield "A job, transcribing", lambda: call("POST", "/api/jobs", video, use="words")
        yield "A job, with `export=video`", lambda: call("POST", "/api/jobs", video, export="video")


def teach(bench: Bench, times: int) -> Steps:
    """Teaching the model over HTTP, from 30 and 300 labelled clips of CREMA-D in a study."""
    table = pd.read_csv(inputs.manifest(bench, "crema-d", "Audio")).sample(LABELS * times, random_state=0)
    out, study = bench.folder() / "pilot", "/api/studies/pilot"
    measure(*MIEN, "analyze", *table["path"], "-o", out)
    emotions = table.set_index("path")["emotion"]
    with served(bench.folder(), out) as server:
        for recording in server.get(study).json()["recordings"]:
            label = {"kind": "label", "person": "person 1", "start": 0, "end": 9}
            address = f"{study}/recordings/{recording['id']}/corrections"
            server.post(address, json=label | {"label": emotions[recording["name"]]}).raise_for_status()
        yield "Teach", lambda: server.wait(server.post(f"{study}/adaptation").json(), "done")


def live(bench: Bench, times: int) -> Steps:
    """Half a minute and five minutes through the live socket, five messages a second of recording."""
    from websockets.sync.client import connect

    recording = Recording(episode(bench, LIVE_SECONDS * times)[0])
    samples, messages = np.concatenate([sound.samples for sound in recording.sounds()]), []
    for number, frame in enumerate(recording.frames()):
        Image.fromarray(frame.rgb()).save(picture := io.BytesIO(), "JPEG")
        parts = {"sound": samples[3200 * number :][:3200].tobytes(), "picture": picture.getvalue()}
        messages.append(
            {"time": number / 5} | {key: base64.b64encode(raw).decode() for key, raw in parts.items()}
        )
    with served(bench.folder()) as server:
        address = str(server.base_url.copy_with(scheme="ws", path="/api/live"))
        with connect(
            address, additional_headers={"authorization": server.headers["authorization"]}
        ) as socket:

            def send(*batch: dict[str, object]) -> None:
                for message in batch:
                    socket.send(json.dumps(message))
                    if "error" in (answer := json.loads(socket.recv())):
                        raise Unmeasured(answer["error"])

            socket.recv()
            yield "The session", lambda: send(*messages)
            yield "Saving it", lambda: send({"save": "session"})


def corpora(bench: Bench, times: int) -> Steps:
    """The commands for corpora, on 300 and 3,000 CREMA-D clips and from an empty cache."""
    folder = bench.folder()
    table = pd.read_csv(inputs.manifest(bench, "crema-d", "Audio")).sample(CLIPS * times, random_state=0)
    table[["path", "speaker", "emotion"]].to_csv(mine := folder / "mine.csv", index=False)
    (recipe := folder / "svm.toml").write_text(BASELINE)
    places = {"MIEN_CACHE": str(folder / "cache"), "MIEN_MODELS": str(models_folder())}
    for name, arguments in {
        "`corpus check`": ("corpus", "check", mine, "-o", folder / "findings.csv"),
        "`features`": ("features", mine, "--set", "egemaps", "-o", folder / "tables"),
        "`train`, an SVM": ("train", recipe, "--corpus", mine, "-o", folder / "svm"),
        "`experiment`, five folds of it": (
            "experiment",
            recipe,
            "--corpus",
            mine,
            "--folds",
            5,
            "-o",
            folder / "folds",
        ),
        "`train adapt`": ("train", "adapt", "--corpus", mine, "-o", folder / "adapted"),
        "`evaluate`": ("evaluate", "default", mine, "--split", "all", "-o", folder / "scores"),
    }.items():
        yield name, lambda arguments=arguments: measure(*MIEN, *arguments, **places)
    with patch.dict(os.environ, places):
        yield "`mien.train`, the SVM, cached", lambda: mien.train(recipe, mine, bench.folder())
        yield "`mien.experiment`, five folds", lambda: mien.experiment(recipe, mine, bench.folder(), folds=5)
        yield "`mien.evaluate`, the SVM", lambda: mien.evaluate(folder / "svm", mine, bench.folder())


CASES = {
    f"scale-{steps.__name__}": at_both_sizes(steps) for steps in (command, python, http, teach, live, corpora)
}
