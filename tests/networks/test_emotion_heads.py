import numpy as np
import torch
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from mien.networks.emotion_fusion import EmotionFusion
from mien.networks.pooled import ResidualHeads
from mien.networks.streams import Batch, Stream, TrainingData
from mien.networks.voice_heads import VoiceHeads

TASKS = {"emotion": 6, "sentiment": 3, "arousal": 1, "shown": 1}
KINDS = {"emotion": "multilabel", "sentiment": "classes", "arousal": "value", "shown": "binary"}


def layers(features, frames=62):
    """Follow the features with an encoder that has no opinion, and the number of frames."""
    values = torch.cat([features, torch.zeros(len(features), 6), torch.full((len(features), 1), frames)], -1)
    return {"layers": Stream(values[:, None], torch.ones(len(values), 1, dtype=torch.bool))}


def fitted():
    """Feature 0 tells fear from anger. Feature 1 marks the clips that are rated only as not neutral."""
    torch.manual_seed(0)
    features, group = 0.15 * torch.randn(200, 5), torch.arange(200) % 4  # neutral, anger, fear, unknown
    features[:, 0] += (group == 2).float() - (group == 1).float()
    features[:, 1] += group == 3
    features[:, 2] += (group == 1) | (group == 2)
    emotion = torch.zeros(200, 6)
    emotion[group == 1, 0], emotion[group == 2, 2], emotion[group == 3] = 1, 1, torch.nan
    targets = {"emotion": emotion, "shown": (group > 0).float()[:, None], "arousal": 0.3 * features[:, :1]}
    batch = Batch(layers(features), targets, torch.ones(200), torch.zeros(200, dtype=torch.long), group)
    network = VoiceHeads({"layers": (12,)}, TASKS, KINDS, penalty=0.1, sharpness=5)
    with torch.no_grad():
        network.fit_closed_form(TrainingData(lambda: [batch], list, list, None))
    return network, features, group


def _weights(sides):
    """Each side of 0 weighs the same."""
    return np.where(sides, 0.5 / sides.mean(), 0.5 / (1 - sides.mean()))


def test_speech_of_unknown_kind_teaches_that_an_emotion_is_shown():
    network, features, group = fitted()
    outputs = network(layers(features))
    emotions = outputs["emotion"].sigmoid()
    assert ((emotions.sum(-1) > 0.5) == (group > 0)).float().mean() > 0.95
    assert (emotions[group == 2].argmax(-1) == 2).all()
    torch.testing.assert_close(
        outputs["sentiment"].softmax(-1)[:, 1], 1 - emotions.sum(-1), atol=1e-4, rtol=0
    )
    rows, arousal = scale(features.double()), 0.3 * features[:, 0].numpy()
    expected = Ridge(0.1 * 200).fit(rows, arousal, _weights(arousal > 0)).predict(rows)
    np.testing.assert_allclose(outputs["arousal"][:, 0], expected, atol=1e-4)


def test_little_or_unfamiliar_speech_is_read_with_less_confidence():
    network, features, group = fitted()
    network.heads.layers["emotion"].weight[:, 4] = network.heads.layers["shown"].weight[:, 4] = 0
    angry = features[group == 1]
    strange = angry + torch.tensor([0, 0, 0, 0, 2.0])
    usual, *others = (
        network(one)["emotion"][:, 0] for one in (layers(angry), layers(angry, 15), layers(strange))
    )
    assert (usual > 0).sum() > 25 and all((other < usual)[usual > 0].all() for other in others)


def test_acted_speech_leans_to_emotion_and_to_the_encoders_own_answer():
    """Feature 0 marks acted speech, and nothing marks an emotion."""
    features, acted = torch.randn(200, 2, generator=torch.manual_seed(0)), torch.arange(200) < 100
    features[:, 0], shown = acted.float(), (torch.arange(200) % 2).float()[:, None]
    targets = {"emotion": shown * torch.eye(6)[torch.arange(200) // 2 % 6], "shown": shown}
    targets["style"] = torch.stack([acted, ~acted], -1).float()
    batch = Batch(layers(features), targets, torch.ones(200), acted.long(), acted.long())
    tasks = {"emotion": 6, "shown": 1, "style": 2}
    kinds = {"emotion": "multilabel", "shown": "binary", "style": "classes"}
    network = VoiceHeads({"layers": (9,)}, tasks, kinds, penalty=0.1)
    with torch.no_grad():
        network.fit_closed_form(TrainingData(lambda: [batch], list, list, None))
    given = layers(torch.tensor([[1.0, 0], [0, 0]]))
    given["layers"].values[..., 2:8] = torch.tensor([-4.0, -4, 0, -4, -4, -4])
    on_stage, everyday = network(given)["emotion"].sigmoid()
    assert on_stage.sum() > everyday.sum() + 0.1
    assert on_stage[2] / on_stage.sum() > everyday[2] / everyday.sum() + 0.1


def stream(rows):
    values = torch.tensor(rows)[:, None]
    return Stream(values.nan_to_num(), ~values[..., 0].isnan())


def test_fusion_keeps_doubt_about_which_emotion_apart_from_whether_one_is_shown():
    shapes = {
        f"{signal}.{task}": (size,) for signal in "vf" for task, size in (("emotion", 2), ("arousal", 1))
    }
    fusion = EmotionFusion(shapes, {"emotion": 2, "arousal": 1}, KINDS)
    logit = lambda rows: torch.tensor(rows).logit().tolist()  # noqa: E731
    outputs = fusion(
        {
            "v.emotion": stream(logit([[0.9, 0.02], [0.9, 0.05], [0.45, 0.04]])),
            "f.emotion": stream(logit([[0.02, 0.9], [0.001, 0.1], [0.45, 0.04]])),
            "v.arousal": stream([[0.8], [0.8], [0.0]]),
            "f.arousal": stream([[0.2], [np.nan], [0.0]]),
        }
    )
    disagreeing, resting, calm = outputs["emotion"].sigmoid()
    assert calm.sum() < 0.5
    assert disagreeing.sum() > 0.9 and disagreeing.max() < 0.51
    assert resting[0] > resting[1]
    torch.testing.assert_close(outputs["arousal"], torch.tensor([[0.5], [0.8], [0.0]]))


def test_a_faint_expression_settles_what_a_voice_leaves_in_doubt():
    fusion = EmotionFusion({"v.emotion": (2,), "f.emotion": (2,)}, {"emotion": 2}, KINDS)
    voice, face = (stream(torch.tensor([shares]).logit().tolist()) for shares in ([0.6, 0.35], [0.04, 0.16]))
    [(first, second)] = fusion({"v.emotion": voice, "f.emotion": face})["emotion"]
    assert second > first


def test_plain_words_leave_a_voice_as_it_reads_alone():
    fusion = EmotionFusion({"v.emotion": (2,), "w.emotion": (2,)}, {"emotion": 2}, KINDS, one_sided=["w"])
    words = stream([[np.nan, np.nan], [-4, -1.0], [-4, 3.0]])
    alone, plain, vivid = fusion({"v.emotion": stream([[0.5, -2.0]] * 3), "w.emotion": words})["emotion"]
    torch.testing.assert_close(plain, alone)
    assert vivid[1] > alone[1]


def test_words_tip_a_calm_face_only_to_their_own_emotion():
    fusion = EmotionFusion({"f.emotion": (2,), "w.emotion": (2,)}, {"emotion": 2}, KINDS, one_sided=["w"])
    stern = stream([torch.tensor([0.48, 0.001]).logit().tolist()] * 2)
    fused = fusion({"f.emotion": stern, "w.emotion": stream([[-3, 1.5], [1.5, -3]])})["emotion"]
    kind, angry = fused.sigmoid()
    assert kind.sum() < 0.5 < angry[0]


def test_a_blank_face_on_video_is_less_surely_neutral_and_a_still_is_left_alone():
    def shown(logit, frames, **settings):
        face = Stream(torch.full((1, frames, 1), logit), torch.ones(1, frames, dtype=torch.bool))
        fusion = EmotionFusion({"f.emotion": (1,)}, {"emotion": 1}, KINDS, **settings)
        return fusion({"f.emotion": face})["emotion"].item()

    settings = {"video_trust": 0.5, "video_calm_trust": 0.25}
    found = [shown(logit, frames, **settings) for frames in (1, 20) for logit in (2.0, -2.0)]
    np.testing.assert_allclose(found, [2, -2, 1, -0.5], atol=1e-4)


def read_window(logits, mask=None, **settings):
    values = torch.tensor([logits], dtype=torch.float32)
    mask = torch.tensor([mask or [True] * len(logits)])
    labels = values.shape[-1]
    fusion = EmotionFusion({"f.emotion": (labels,)}, {"emotion": labels}, KINDS, **settings)
    return fusion({"f.emotion": Stream(values * mask[..., None], mask)})["emotion"][0].detach()


def test_an_expression_that_is_held_counts_for_more_than_the_same_frames_in_flicker():
    held, flickering = [[-1], [-1], [-1], [3], [3], [3]], [[-1], [3], [-1], [3], [-1], [3]]
    found = [read_window(frames, flicker=0.5).item() for frames in (held, flickering, [[1]])]
    np.testing.assert_allclose(found, [1 - 0.5 * 4 / 5, 1 - 0.5 * 4, 1], atol=1e-4)
    padded = read_window([[3], [3], [0]], [True, True, False], flicker=0.5)
    assert abs(padded.item() - 3) < 1e-4


def test_blank_frames_do_not_choose_which_emotion_it_is():
    assert read_window([[2, -3], [-12, -4], [-12, -4]]).argmax() == 0


def test_residual_heads_start_as_the_encoder_that_they_correct():
    values = torch.randn(5, 1, 4 + 2 + 3 + 1, generator=torch.Generator().manual_seed(0))
    heads = ResidualHeads({"face.layers": (10,)}, {"emotion": 2, "sentiment": 3})
    outputs = heads({"face.layers": Stream(values, torch.ones(5, 1, dtype=torch.bool))})
    torch.testing.assert_close(torch.cat([outputs["emotion"], outputs["sentiment"]], -1), values[:, 0, 4:9])


def test_emotions_on_either_side_of_neutral_are_both_noticed():
    group = torch.arange(300) % 3  # sadness, neutral, anger
    kinds = {"emotion": "multilabel", "shown": "binary"}
    features = (group - 1.0)[:, None] + 0.1 * torch.randn(300, 2, generator=torch.manual_seed(0))
    emotion = torch.zeros(300, 6)
    emotion[group == 0, 4] = emotion[group == 2, 0] = 1
    targets = {"emotion": emotion, "shown": emotion.sum(-1, keepdim=True)}
    batch = Batch(layers(features), targets, torch.ones(300), torch.zeros(300, dtype=torch.long), group)
    network = VoiceHeads({"layers": (9,)}, {"emotion": 6, "shown": 1}, kinds, penalty=0.1)
    with torch.no_grad():
        network.fit_closed_form(TrainingData(lambda: [batch], list, list, None))
    assert ((network(layers(features))["shown"][:, 0] > 0) == (group != 1)).all()
