import shutil
import subprocess
import sys
import wave

import pytest

from mien.media.decode import Recording
from mien.models.assets import asset


@pytest.fixture(scope="session")
def speech_file(tmp_path_factory):
    with Recording(asset("demo-speech")) as recording:
        blocks = [(sound.samples.clip(-1, 1) * 32767).astype("<i2") for sound in recording.sounds()]
    with wave.open(str(path := tmp_path_factory.mktemp("speech") / "speech.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(b"".join(blocks[:3]))
    return path


@pytest.fixture
def talks(tmp_path, monkeypatch, speech_file):
    """Put 3 s of real speech under each name, in a new working folder."""
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(speech_file, tmp_path / name)

    return make


@pytest.fixture
def mien():
    """Start the command, and kill what is left of it after the test."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "mien", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, text=True, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
