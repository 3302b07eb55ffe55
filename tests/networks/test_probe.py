import torch

from mien.networks.probe import Probe

TASKS, KINDS = {"emotion": 3, "sentiment": 2}, {"emotion": "multilabel", "sentiment": "classes"}


def given():
    torch.manual_seed(0)
    outputs = {"features": torch.randn(5, 7), "emotion": torch.randn(5, 3), "sentiment": torch.randn(5, 2)}
    return outputs, list(torch.randn(3, 5, 6, 4)), torch.arange(6) < torch.arange(2, 7)[:, None]


def test_it_says_nothing_until_it_is_solved():
    outputs, states, mask = given()
    assert Probe(2, 4, TASKS, KINDS, 0.25)(outputs, states, mask) is outputs


def test_its_share_of_each_logit_is_the_odds_of_a_label_against_the_others_and_none():
    outputs, states, mask = given()
    probe = Probe(2, 4, TASKS, KINDS, 0.25).eval()
    probe.solved.fill_(True)
    clips = [[state[clip, mask[clip]] for state in states[:2]] for clip in range(5)]
    pooled = torch.stack(
        [
            torch.cat([part for frames in clip for part in (frames.mean(0), frames.std(0, False))])
            for clip in clips
        ]
    )
    scores = probe.ridge.heads(pooled)
    expected = {
        "features": outputs["features"],
        "emotion": outputs["emotion"].lerp(scores["emotion"].softmax(-1)[:, :3].logit(), 0.25),
        "sentiment": outputs["sentiment"].lerp(scores["sentiment"], 0.25),
    }
    torch.testing.assert_close(probe(outputs, states, mask), expected, atol=1e-4, rtol=0)


def test_no_label_is_a_class_and_unknown_labels_stay_unknown():
    labels = torch.tensor([[0, 0, 0], [0, 1, 0], [1, 0, 1], [0.25, 0, 0.5], [torch.nan, 0, 0]])
    classes = Probe(1, 4, TASKS, KINDS, 0.5).as_classes({"emotion": labels})["emotion"]
    assert classes[:4].tolist() == [[0, 0, 0, 1], [0, 1, 0, 0], [0.5, 0, 0.5, 0], [0.25, 0, 0.5, 0.25]]
    assert classes[4].isnan().any()


def test_a_task_without_labels_keeps_the_networks_answer():
    outputs, states, mask = given()
    probe = Probe(2, 4, TASKS, KINDS | {"emotion": "intensities"}, 0.5).eval()
    probe.solved.fill_(True)
    assert probe(outputs, states, mask)["emotion"] is outputs["emotion"]
