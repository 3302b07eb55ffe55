"""Runs and tables made from the default model's embeddings outlast a release that replaces an encoder."""

import shutil

import numpy as np
import pandas as pd
import pytest
from miniatures import save_speech
from typer.testing import CliRunner

import mien
from mien.cli import build
from mien.errors import MienError
from mien.features.requests import requests_of
from mien.models.model import Model

pytestmark = pytest.mark.usefixtures("cached_apart")

RECIPE = """
tasks.emotion.kind = "classes"
features.voice-embedding = { set = "voice-embedding", supplied = true }
features.said.set = "words-embedding"
stages.head = { inputs = ["voice-embedding", "said"], tasks = ["emotion"], network = "logistic" }
"""


@pytest.fixture
def clips(tmp_path):
    random, rows = np.random.default_rng(0), []
    for number, split in enumerate(["train"] * 4 + ["dev"] * 2):
        save_speech(path := tmp_path / f"{number}.wav", random)
        emotion, text = [("anger", "I hate it."), ("happiness", "I love it.")][number % 2]
        rows.append({"path": path, "speaker": f"p{number}", "split": split, "emotion": emotion, "text": text})
    pd.DataFrame(rows).to_csv(tmp_path / "clips.csv", index=False)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    return tmp_path / "clips.csv"


def train(manifest, folder):
    return mien.train(folder / "recipe.toml", manifest, folder / "run", jobs=1).folder


def test_a_run_reads_its_own_copy_of_the_encoders_and_one_of_0_3_0_is_given_it(clips, tmp_path):
    run = train(clips, tmp_path)
    assert {one.options["model"] for one in requests_of(Model(run), "").values()} == {str(run / "encoders")}
    before = mien.analyze(tmp_path / "0.wav", text="I love it.", model=run).timeline
    assert before["signals"][0] == "voice+words"

    shutil.rmtree(run / "encoders")
    with pytest.raises(MienError, match=r"voice-embedding of mien 0\.3\.0.*run.encoders"):
        mien.analyze(tmp_path / "0.wav", model=run)
    shutil.copytree(Model().folder, run / "encoders")
    after = mien.analyze(tmp_path / "0.wav", text="I love it.", model=run).timeline
    pd.testing.assert_frame_equal(after, before)


def test_tables_of_an_earlier_encoder_are_kept_and_never_taken_for_todays(clips, tmp_path):
    command = ["features", str(clips), "--set", "voice-embedding", "-o", str(out := tmp_path / "out")]
    assert CliRunner().invoke(build(), command, catch_exceptions=False).exit_code == 0
    origin = Model(train(out / "manifest.csv", tmp_path)).description.inputs["voice-embedding"].origin
    assert (origin["set"], origin["options"]) == ("voice-embedding", {})
    assert (tmp_path / "run" / "encoders" / "prosody.onnx").is_file()

    ledger = out / ".tables.jsonl"
    ledger.write_text(ledger.read_text().replace(', "encoder_version": 1', ""))
    assert not Model(train(out / "manifest.csv", tmp_path)).description.inputs["voice-embedding"].origin
    refusal = CliRunner().invoke(build(), command)
    assert "holds tables made with other settings" in f"{refusal.output}{refusal.exception}"
