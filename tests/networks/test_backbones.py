"""Pretrained encoders answer as transformers' own do, however they are padded."""

import pytest
import torch
import transformers

from mien.errors import MienError
from mien.networks.picture import PictureNetwork
from mien.networks.speech_encoders import SpeechEncoder
from mien.networks.streams import Stream
from mien.networks.text import TextNetwork
from mien.networks.voice import VoiceNetwork

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}


@pytest.fixture
def wav2vec2(tmp_path):
    """Like wav2vec2-base, it normalises its first convolution over time."""
    config = transformers.Wav2Vec2Config(**SMALL, conv_dim=(4,) * 7, feat_extract_norm="group")
    (model := transformers.Wav2Vec2Model(config).eval()).save_pretrained(tmp_path)
    return model


@torch.no_grad()
def test_padding_does_not_change_wav2vec2s_states(wav2vec2, tmp_path):
    samples = torch.randn(1, 4000)
    expected = wav2vec2((samples - samples.mean()) / samples.std(correction=0)).last_hidden_state
    states, mask = SpeechEncoder(str(tmp_path)).eval()(torch.nn.functional.pad(samples, (0, 8000)))
    torch.testing.assert_close(states[-1][mask], expected[0], atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_whispers_states_are_the_same_with_either_kind_of_attention(tmp_path):
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    transformers.WhisperModel(transformers.WhisperConfig(d_model=16, **heads)).save_pretrained(tmp_path)
    samples = torch.randn(2, 8000) * (torch.arange(8000) < torch.tensor([[8000], [3000]]))
    short, long = (SpeechEncoder(str(tmp_path), 2, longest=longest).eval() for longest in (8000, 480_000))
    torch.testing.assert_close(short(samples), long(samples), atol=1e-5, rtol=1e-4)


def test_a_vision_transformer_trains_with_all_its_layers(tmp_path):
    """DINOv2 small learnt without stochastic depth, and forgets what it knows if tuned with it."""
    transformers.Dinov2Model(transformers.Dinov2Config(**SMALL)).save_pretrained(tmp_path)
    backbone = PictureNetwork({}, {"emotion": 2}, str(tmp_path)).backbone
    pictures = torch.randn(32, 3, 28, 28)
    torch.testing.assert_close(backbone.train()(pictures)[0], backbone.eval()(pictures)[0])


def test_no_layer_is_made_up(wav2vec2, tmp_path):
    assert VoiceNetwork({"speech": (4000,)}, {"emotion": 2}, str(tmp_path)).backbone.depth == 2
    with pytest.raises(MienError, match="has 2 layers"):
        VoiceNetwork({"speech": (4000,)}, {"emotion": 2}, str(tmp_path), layers=6)


@torch.no_grad()
@pytest.mark.parametrize(("kind", "start"), [("bert", 2), ("distilbert", 2), ("roberta", 0)])
def test_a_text_network_averages_its_backbones_tokens(kind, start, tmp_path):
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, vocab_size=9, **SMALL)
    ).eval()
    model.save_pretrained(tmp_path)
    network, ids = (
        TextNetwork({"tokens": (5,)}, {"emotion": 2}, str(tmp_path), frozen=1).eval(),
        torch.tensor([[start, 7, 3, 0, 0]]),
    )
    tuned = [name for name, weights in network.backbone.named_parameters() if weights.requires_grad]
    assert len(tuned) == 16 and all(".1." in name for name in tuned)
    found = network({"tokens": Stream(ids[:, None], None)})["features"]
    torch.testing.assert_close(found, network.norm(model(ids[:, :3])[0].mean(1)), atol=1e-4, rtol=1e-4)
