import io

import librosa
import numpy as np
import opensmile
import pytest
import soundfile
import soxr
import torch
from huggingface_hub import hf_hub_download
from matplotlib.cbook import get_sample_data
from PIL import Image
from safetensors.numpy import load_file
from torch.nn import functional
from transformers import Wav2Vec2Config, Wav2Vec2Model

import mien
from mien.errors import MienError
from mien.features.catalogue import load_extractor
from mien.features.deepspectrum import picture
from mien.networks.cnn14 import Cnn14
from mien.networks.densenet import DenseNet121

RATE = 16_000


@pytest.fixture(scope="module")
def wav(data, tmp_path_factory):
    """Three seconds of speech as 16-bit WAV, which mien and the libraries decode alike."""
    path = tmp_path_factory.mktemp("speech") / "speech.wav"
    samples, rate = soundfile.read(min((data / "librispeech").rglob("*.opus")), dtype="float32")
    soundfile.write(path, librosa.resample(samples, orig_sr=rate, target_sr=RATE)[: 3 * RATE], RATE)
    return path


@pytest.fixture(scope="module")
def samples(wav):
    return soundfile.read(wav, dtype="float32")[0]


def features(table):
    return table.drop(columns=["start", "end"]).to_numpy()


@pytest.mark.parametrize(
    ("name", "theirs", "width"),
    [("egemaps", "eGeMAPSv02", 88), ("is09", "IS09", 384), ("is13", "IS13", 6373)],
)
def test_opensmile_sets_equal_its_own_output(wav, name, theirs, width):
    smile, table = opensmile.Smile(opensmile.FeatureSet[theirs]), mien.extract(wav, name, window=2, hop=1)
    assert list(table) == ["start", "end", *smile.feature_names] and table.shape == (2, width + 2)
    expected = [smile.process_file(wav, start=start, end=start + 2).iloc[0] for start in (0, 1)]
    np.testing.assert_array_equal(features(table), expected)


def test_full_scale_samples_do_not_wrap_round(samples):
    loud, compute = np.clip(50 * samples[:RATE], -1, 1), load_extractor("is09", {}).compute
    np.testing.assert_array_equal(compute([loud]), compute([np.minimum(loud, 32767 / 32768)]))


def test_the_shifted_set_is_egemaps_of_librosas_shift(wav, samples):
    shifted = librosa.effects.pitch_shift(samples, sr=RATE, n_steps=-3)
    expected = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02).process_signal(shifted, RATE)
    np.testing.assert_array_equal(features(mien.extract(wav, "egemaps-shifted", semitones=-3)), expected)


def test_mfccs_equal_librosas(wav, samples):
    for start, row in enumerate(features(mien.extract(wav, "mfcc", window=1))):
        mfcc = librosa.feature.mfcc(y=samples[start * RATE : (start + 1) * RATE], sr=RATE, n_mfcc=40)
        expected = np.vstack([mfcc, librosa.feature.delta(mfcc), librosa.feature.delta(mfcc, order=2)])
        np.testing.assert_allclose(row, expected.mean(axis=1), atol=1e-3)
    assert start == 2


@pytest.mark.parametrize("name", ["egemaps", "egemaps-shifted", "mfcc", "deepspectrum"])
def test_a_window_is_valued_alone_and_silence_not_at_all(samples, name):
    compute, window = load_extractor(name, {}).compute, samples[RATE : 2 * RATE]
    values = compute([100 * samples[:RATE], window, np.zeros(RATE, np.float32), window[:100]])
    np.testing.assert_allclose(values[1], compute([window])[0], atol=1e-3, equal_nan=False)
    assert np.isnan(values[2:]).all()


def test_densenet_with_imagenet_weights_knows_a_uniform():
    weights = load_file(hf_hub_download("timm/densenet121.tv_in1k", "model.safetensors"))
    network = DenseNet121().eval()
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    with torch.no_grad():
        photo = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).resize((224, 224))
        pooled = network(torch.tensor(np.array(photo))[None]).numpy()
    military_uniform = 652
    assert (pooled @ weights["classifier.weight"].T + weights["classifier.bias"]).argmax() == military_uniform


def test_the_spectrogram_is_drawn_upright_in_viridis():
    drawn = picture(np.array([[0.0, 0.0], [-80.0, -80.0]]))
    assert drawn[-1, 0].tolist() == [253, 231, 37] and drawn[0, 0].tolist() == [68, 1, 84]


def cnn14_by_the_paper(samples, weights):
    def normalise(maps, name):
        return functional.batch_norm(
            maps, *(weights[f"{name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        )

    mel = librosa.feature.melspectrogram(
        y=samples, sr=RATE, n_fft=512, hop_length=160, n_mels=64, fmin=50, pad_mode="reflect"
    )
    maps = normalise(torch.tensor(librosa.power_to_db(mel, top_db=None))[None], "bn0").mT[None]
    for block in range(1, 7):
        for layer in (1, 2):
            maps = functional.conv2d(maps, weights[f"conv_block{block}.conv{layer}.weight"], padding=1)
            maps = normalise(maps, f"conv_block{block}.bn{layer}").relu()
        maps = functional.avg_pool2d(maps, 2 if block < 6 else 1)
    return functional.linear(
        maps.mean(3).amax(2) + maps.mean((2, 3)), weights["fc1.weight"], weights["fc1.bias"]
    ).relu()


def test_cnn14_loads_a_checkpoint_laid_out_as_its_makers(samples, tmp_path):
    torch.manual_seed(0)
    weights = Cnn14().state_dict() | {"fc_audioset.bias": torch.zeros(527)}
    for name, values in weights.items():
        # The default start would shrink the signal to nothing over twelve layers.
        values *= 6**0.5 if ".conv" in name else 1
    weights["bn0.running_mean"] = torch.linspace(-20, -50, 64)
    weights["logmel_extractor.melW"] = torch.tensor(
        librosa.filters.mel(sr=RATE, n_fft=512, n_mels=64, fmin=50).T
    )
    file = io.BytesIO()
    sampler = {"indexes": np.arange(3), "pointer": np.int64(1)}
    torch.save({"model": weights, "sampler": sampler}, file, _use_new_zipfile_serialization=False)
    (tmp_path / "cnn14.pth").write_bytes(file.getvalue().replace(b"numpy._core", b"numpy.core"))
    values = load_extractor("cnn14", {"weights": str(tmp_path / "cnn14.pth")}).compute([samples[:RATE]])
    (tmp_path / "cnn14.pth").unlink()
    expected = cnn14_by_the_paper(samples[:RATE], weights)
    np.testing.assert_allclose(values, expected, atol=1e-3 * float(expected.max()))


def test_cnn14_says_where_to_get_its_weights(tmp_path):
    torch.save({"model": {}}, tmp_path / "other.pth")
    (tmp_path / "page.pth").write_text("<html>")
    for weights in ("", str(tmp_path / "other.pth"), str(tmp_path / "page.pth")):
        with pytest.raises(MienError, match="zenodo"):
            load_extractor("cnn14", {"weights": weights})


def test_the_encoder_set_gives_the_layers_asked_for(samples, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
    model = Wav2Vec2Model(Wav2Vec2Config(conv_dim=[8] * 7, feat_extract_norm="layer", **sizes)).eval()
    model.save_pretrained(tmp_path)
    window = samples[RATE : 2 * RATE]
    with torch.no_grad():
        states = model(
            torch.tensor((window - window.mean()) / window.std())[None], output_hidden_states=True
        ).hidden_states
    layers = torch.cat(states[1:3], dim=-1)[0].numpy()

    options = {"model": str(tmp_path), "layer": 2, "layers": 2}
    pooled = load_extractor("encoder", options).compute([samples, window])[1]
    np.testing.assert_allclose(pooled, np.concatenate([layers.mean(0), layers.std(0)]), atol=1e-3)
    (frames,) = load_extractor("encoder", options | {"frames": True}).compute([window])
    np.testing.assert_allclose(frames, np.pad(layers, ((0, 200 - len(layers)), (0, 0))), atol=1e-2)
    (copies,) = load_extractor("encoder", options | {"speeds": [1, 2]}).compute([window])
    (doubled,) = load_extractor("encoder", options).compute([soxr.resample(window, 2, 1)])
    np.testing.assert_allclose(copies, [pooled, doubled], atol=1e-2)
    with pytest.raises(MienError, match="layers 1 to 3"):
        load_extractor("encoder", options | {"layer": 4})
