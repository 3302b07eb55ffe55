import numpy as np
import onnx.parser
import pytest
import torch
from sklearn.metrics import roc_auc_score
from transformers import audio_utils

from mien.errors import MienError
from mien.media.decode import Recording
from mien.models.assets import asset
from mien.speech.embedding import ge2e_states, kaldi_filter_banks, load_embedder


def samples_of(path):
    with Recording(path) as recording:
        return np.concatenate([sound.samples for sound in recording.sounds()])


@pytest.fixture(scope="module")
def speech():
    return samples_of(asset("demo-speech"))


def test_ge2e_gives_what_its_checkpoint_does_in_torch(speech):
    network = torch.nn.ModuleDict({"lstm": torch.nn.LSTM(40, 256, 3), "linear": torch.nn.Linear(256, 256)})
    weights = torch.load(asset("speaker-embedding"), "cpu", weights_only=True)["model_state"]
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    bands = audio_utils.mel_filter_bank(201, 40, 0, 8000, 16000, "slaney", "slaney")
    pieces, hann = [speech[:30_000], speech[40_000:48_000], speech[50_000:70_000]], torch.hann_window(400)
    for piece, found in zip(pieces, ge2e_states(pieces), strict=True):
        power = torch.stft(
            torch.tensor(piece), 400, 160, window=hann, pad_mode="constant", return_complex=True
        )
        with torch.no_grad():
            states = network["lstm"](power.abs().T ** 2 @ torch.tensor(bands).float())[0]
            embedding = network["linear"](states[-1]).relu()
        assert found[512:] == pytest.approx(np.r_[states.mean(0), embedding / embedding.norm()], abs=1e-4)


def test_filter_banks_are_kaldis(speech):
    bands = audio_utils.mel_filter_bank(
        257, 80, 20, 8000, 16000, None, "kaldi", triangularize_in_mel_space=True
    )
    samples, window = speech[:16_000] * 32768, audio_utils.window_function(400, "povey", periodic=False)
    settings = {"center": False, "preemphasis": 0.97, "remove_dc_offset": True, "log_mel": "log"}
    settings["mel_floor"] = np.finfo(np.float32).eps
    wanted = audio_utils.spectrogram(samples, window, 400, 160, 512, power=2, mel_filters=bands, **settings)
    assert kaldi_filter_banks(samples, window) == pytest.approx(wanted.T, abs=0.01)


def test_new_actors_are_told_apart_across_emotions(data):
    """This also fails if the default model's voiceprint changes and the projection is not fitted again."""
    paths = [path for actor in range(1003, 1067, 7) for path in data.glob(f"crema-d/Audio/{actor}_TIE_*")]
    embeddings = np.array([one.voice for one in load_embedder()([samples_of(path) for path in paths])])
    actors, pairs = np.array([path.name[:4] for path in paths]), np.triu_indices(len(paths), 1)
    assert roc_auc_score((actors == actors[:, None])[pairs], (embeddings @ embeddings.T)[pairs]) > 0.88


def graph(path, bands):
    text = f"""<ir_version: 9, opset_import: ["": 17]>
    voice (float[B, T, {bands}] feats) => (float[B, {bands}] embs)
    {{ embs = ReduceMax<axes=[1], keepdims=0>(feats) }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return str(path)


def test_a_voice_model_gets_filter_banks_less_their_mean(speech, tmp_path):
    (found,) = load_embedder(graph(tmp_path / "voice.onnx", 80))([speech[:16_000]])
    banks = kaldi_filter_banks(speech[:16_000] * 32768, np.hamming(400))
    peaks = banks.max(axis=0) - banks.mean(axis=0)
    assert found.second_opinion == pytest.approx(peaks / np.linalg.norm(peaks), abs=1e-5)


def test_another_kind_of_model_or_a_missing_file_is_refused(tmp_path):
    with pytest.raises(MienError, match="WeSpeaker or 3D-Speaker"):
        load_embedder(graph(tmp_path / "other.onnx", 64))
    with pytest.raises(MienError, match="There is no file"):
        load_embedder("models/voice.onnx")
