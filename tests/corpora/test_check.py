import wave

import numpy as np
import pytest
from typer.testing import CliRunner

from mien.cli import build


@pytest.fixture
def check(tmp_path):
    for name, seed, seconds in (("a", 0, 1), ("b", 1, 1), ("copy", 0, 1), ("click", 2, 0.05)):
        with wave.open(str(tmp_path / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(np.random.default_rng(seed).bytes(int(16000 * seconds)))
    (tmp_path / "broken.wav").write_text("not sound")

    def check(rows):
        (tmp_path / "mine.csv").write_text("path,speaker,split,emotion,end\n" + rows)
        result = CliRunner().invoke(build(), ["corpus", "check", str(tmp_path / "mine.csv")])
        return result.exit_code, " ".join(result.output.replace(str(tmp_path), "").replace("\\", "/").split())

    return check


def test_a_sound_manifest_passes_with_its_counts(check):
    status, output = check("a.wav,anna,train,sad\nb.wav,ben,test,angry\n")
    assert status == 0
    assert "all train test rows 2 1 1 speakers 2 1 1" in output
    assert "emotion: anger 1 0 1" in output


def test_every_kind_of_fault_is_named(check):
    status, output = check(
        "a.wav,anna,train,sad\ncopy.wav,ben,test,fear\nb.wav,anna,dev,sad,9\n"
        "click.wav,cy,train,sad\nbroken.wav,cy,train,sad\ngone.wav,cy,train,sad\n"
    )
    assert status == 1
    for finding in (
        "missing: 1 /gone.wav",
        "broken: 1 /broken.wav",
        "anna is in train and dev",
        "/a.wav = /copy.wav, in test and train, labelled fear and sadness",
        "/b.wav lasts 1.00 s, but a row is for 0 to 9 s",
        "odd duration: 1 /click.wav",
    ):
        assert finding in output
