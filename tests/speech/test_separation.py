import json

import numpy as np
import pytest
import soundfile
import torch
from demucs.hdemucs import HDemucs
from safetensors.torch import save_file

import mien
from mien.errors import MienError
from mien.media.sound import Sound
from mien.speech import separation
from mien.speech.separation import Separation, load_separator

SETTINGS = {"sources": ["drums", "bass", "other", "vocals"], "channels": 4, "segment": 2}


@pytest.fixture(scope="module")
def demucs(tmp_path_factory):
    """Demucs's architecture with random weights, in a file laid out as its makers' are."""
    torch.manual_seed(0)
    network, path = HDemucs(**SETTINGS).eval(), tmp_path_factory.mktemp("demucs") / "small.safetensors"
    save_file(
        network.state_dict(),
        path,
        {"klass": "demucs.hdemucs.HDemucs", "args": "[]", "kwargs": json.dumps(SETTINGS)},
    )
    return network, str(path)


def noise(seconds, rate):
    return np.random.default_rng(0).normal(0, 0.1, round(seconds * rate)).astype(np.float32)


def test_the_voice_is_the_networks_vocals(demucs):
    network, path = demucs
    samples = noise(1, 44_100)
    with torch.no_grad():
        stems = network(torch.from_numpy((samples - samples.mean()) / samples.std()).expand(1, 2, -1))
    np.testing.assert_allclose(
        load_separator(path)(samples, 44_100), samples.std() * stems[0, 3].mean(0), atol=1e-5
    )


def test_a_feature_set_hears_the_separated_sound(demucs, tmp_path):
    samples = noise(1, 16_000)
    soundfile.write(tmp_path / "mix.wav", samples, 16_000, "FLOAT")
    soundfile.write(tmp_path / "voice.wav", load_separator(demucs[1])(samples, 16_000), 16_000, "FLOAT")
    separated = mien.extract(tmp_path / "mix.wav", "is09", separate=demucs[1])
    np.testing.assert_allclose(separated, mien.extract(tmp_path / "voice.wav", "is09"), rtol=1e-4)
    assert not np.allclose(separated, mien.extract(tmp_path / "mix.wav", "is09"))


def test_separation_stays_on_the_cpu_if_asked_though_there_is_a_gpu(tmp_path, monkeypatch):
    places = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        separation, "load_separator", lambda _, at: places.append(at) or (lambda same, _: same)
    )
    soundfile.write(tmp_path / "mix.wav", noise(1, 16_000), 16_000)
    for device in "cpu", "":
        mien.extract(tmp_path / "mix.wav", "is09", separate="htdemucs", device=device)
    assert places == ["cpu", "cuda"]


def test_blocks_join_without_a_gap_or_an_overlap(monkeypatch):
    monkeypatch.setattr(separation, "load_separator", lambda *_: lambda samples, rate: -samples)
    samples = noise(50.3, 1000)
    pieces = ((7 + first / 1000, samples[first : first + 900]) for first in range(0, len(samples), 900))
    sounds = list(Separation().voice(Sound(start, piece, 1000, piece[None]) for start, piece in pieces))
    assert [sound.start for sound in sounds] == [7, 28, 49]
    np.testing.assert_array_equal(np.concatenate([sound.samples for sound in sounds]), -samples)


def test_other_files_are_refused(tmp_path):
    save_file(
        {}, tmp_path / "other.safetensors", {"klass": "torch.nn.Identity", "args": "[]", "kwargs": "{}"}
    )
    with pytest.raises(MienError, match="not a Demucs model"):
        load_separator(str(tmp_path / "other.safetensors"))
    with pytest.raises(MienError, match="cannot be loaded"):
        load_separator(str(tmp_path / "missing.safetensors"))
