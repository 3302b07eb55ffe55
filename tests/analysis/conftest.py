import wave

import numpy as np
import pytest

import mien
from mien.media.decode import Recording
from mien.models.assets import asset

RATE = 16_000


@pytest.fixture(scope="session")
def analyzer():
    return mien.Analyzer()


@pytest.fixture(scope="session")
def address(analyzer):
    """A real speech, with a listener behind the speaker."""
    return analyzer.analyze(asset("demo-speech"))


@pytest.fixture(scope="session")
def samples_of():
    def read(path):
        with Recording(path) as recording:
            return np.concatenate([sound.samples for sound in recording.sounds()])

    return read


@pytest.fixture(scope="session")
def speech(samples_of):
    return np.resize(samples_of(asset("demo-speech"))[RATE:], 8 * RATE + 800)


@pytest.fixture
def wav(tmp_path):
    def write(channels, name="talk.wav"):
        channels = np.atleast_2d(channels)
        with wave.open(str(tmp_path / name), "wb") as file:
            file.setparams((len(channels), 2, RATE, 0, "NONE", ""))
            file.writeframes((channels.T.clip(-1, 1) * 32767).astype("<i2").tobytes())
        return tmp_path / name

    return write
