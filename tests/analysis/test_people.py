import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import mien
from mien.cli import build


def test_naming_changes_nothing_else(address):
    named = address.rename({"person 1": "person 2", "person 2": "Speaker"})
    assert named.summary["person"].tolist() == ["person 2", "Speaker"]
    assert named.thumbnails["Speaker"] == address.thumbnails["person 2"]
    for table in "timeline", "summary", "frames", "turns":
        before, after = (getattr(found, table).drop(columns="person") for found in (address, named))
        pd.testing.assert_frame_equal(after, before, atol=1e-5)


def test_merging_gives_one_row_a_window_and_counts_time_once(address):
    merged = address.merge({"person 2": "person 1"})
    assert merged.timeline["start"].tolist() == sorted(set(address.timeline["start"]))
    assert merged.summary[["person", "signals"]].to_numpy().tolist() == [["person 1", "voice+face"]]
    assert merged.summary["seconds"].item() <= address.duration
    first = address.timeline[address.timeline["start"] == 0]
    expected = np.average(first["emotion_anger"], weights=first["seconds"])
    assert merged.timeline["emotion_anger"][0] == pytest.approx(expected, abs=1e-5)


def test_leaving_everyone_out_leaves_a_gap(address):
    empty = address.leave_out("person 1", "person 2")
    assert empty.timeline.empty and empty.frames.empty and not empty.thumbnails
    assert empty.gaps[["start", "end"]].to_numpy().tolist() == [[0, address.duration]]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"person 9": "A"}, "has no 'person 9'"),
        ({"person 1": "person 2"}, "merge"),
        ({"person 1": " "}, "empty"),
    ],
)
def test_wrong_names_are_refused(address, names, message):
    with pytest.raises(mien.MienError, match=message):
        address.rename(names)


def test_the_command_rewrites_everything_and_a_rerun_keeps_it(speech, wav, tmp_path):
    def run(*arguments):
        done = CliRunner().invoke(build(), list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    turn, rest, out = speech[:48_000], np.zeros(64_000), tmp_path / "out"
    paths = wav([np.r_[turn, rest], np.r_[rest, turn]], "call.wav"), wav(turn, "solo.wav")
    run("analyze", *paths, "-o", out, "--export", "vtt", "--jobs", 1)
    before = pd.read_csv(out / "summary.csv")
    with pytest.raises(mien.MienError, match="numbered apart"):
        run("people", out, "--leave-out", "person 1")
    assert "Guest (voice" in run(
        "people", out / "call", "--leave-out", "person 1", "--name", "person 2=Guest"
    )
    after = pd.read_csv(out / "summary.csv")
    assert after["person"].tolist() == ["Guest", "person 1"]
    assert after["emotion_anger"].tolist() == pytest.approx(before["emotion_anger"][1:].tolist(), abs=1e-5)
    assert "Guest" in (out / "index.html").read_text()
    for path in (out / "call").glob("[!.]*"):
        assert "Guest" in path.read_text() and "person 1" not in path.read_text(), path
    run("analyze", *paths, "-o", out, "--export", "vtt", "--jobs", 1)
    pd.testing.assert_frame_equal(pd.read_csv(out / "summary.csv"), after)
    assert not list(out.rglob("*-edited-*"))
    run("analyze", *paths, "-o", out, "--speakers", 2, "--jobs", 1)
    kept = json.loads(next((out / "call").glob("analysis-edited-*.json")).read_text())
    assert kept["summary"]["rows"][0][1] == "Guest"
