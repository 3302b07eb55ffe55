"""Slips that a newcomer makes at the command line cost nothing, and get an answer that helps."""

from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mien.cli import build
from mien.corpora.manifest import read_manifest
from mien.errors import MienError


def mien(command):
    return CliRunner().invoke(build(), command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("jokes").mkdir()
    Path("jokes/humor.csv").write_text("text,humor,note\nA joke,True,mine\n")


def test_the_version_is_shown():
    assert mien("--version").stdout == f"mien {version('mien')}\n"


@pytest.mark.parametrize(
    "command", ["analyze a.wav", "features a.wav --set mfcc", "train adapt --corpus a", "evaluate default a"]
)
def test_a_file_is_no_output_folder(command):
    assert "is a file" in mien(f"{command} -o jokes/humor.csv").stderr


def test_a_mistyped_recording_leaves_the_summary_of_a_study():
    Path("jokes/summary.csv").write_text("rows")
    with pytest.raises(MienError, match=r"tlak\.mp4 does not exist"):
        mien("analyze tlak.mp4 -o jokes")
    assert Path("jokes/summary.csv").read_text() == "rows"


def test_a_manifest_takes_the_place_only_of_a_manifest_within_its_corpus():
    with pytest.raises(MienError, match="would be lost"):
        mien("corpus colbert jokes -o jokes/humor.csv")
    assert [mien("corpus colbert jokes -o jokes/all.csv").exit_code for _ in range(2)] == [0, 0]


def test_a_manifest_is_no_workbook_and_no_folder():
    with pytest.raises(MienError, match=r"Name it all\.csv"):
        mien("corpus colbert jokes -o all.xlsx")
    with pytest.raises(MienError, match="Write one for it with `mien corpus`"):
        read_manifest("jokes")
