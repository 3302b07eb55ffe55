"""The default recipes' whole shape on tiny backbones with random weights, and `adapt` over the result."""

import shutil
import wave
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, ResNetConfig, ResNetModel, WhisperConfig, WhisperModel
from typer.testing import CliRunner

from mien import cli
from mien.analysis.analyzer import Analyzer
from mien.corpora.manifest import read_manifest
from mien.datasets.store import FeatureStore
from mien.errors import MienError
from mien.evaluation import EvaluationOptions, evaluate
from mien.features.catalogue import Request
from mien.media.decode import Recording
from mien.models.assets import asset
from mien.models.decisions import sigmoid
from mien.models.description import read_description, write_description
from mien.models.model import Model
from mien.networks.saved import load_network
from mien.networks.streams import Stream
from mien.tracks import Track, trim
from mien.training import run
from mien.training.recipe import Recipe, read_recipe
from mien.training.stages import read_record

LABELS = {"anger": "i hate it", "happiness": "i love it so", "neutral": "it is"}


def tiny_backbones(folder):
    """Save them, and give the changes that put them in the recipe."""
    torch.manual_seed(0)
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "decoder_layers": 0}
    tokens = {
        "vocab_size": 4,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 1,
        "decoder_start_token_id": 1,
    }
    whisper = WhisperConfig(d_model=16, encoder_layers=1, encoder_ffn_dim=16, **heads, **tokens)
    WhisperModel(whisper).save_pretrained(folder / "whisper")
    resnet = ResNetConfig(embedding_size=4, hidden_sizes=[8, 8], depths=[1, 1], layer_type="basic")
    ResNetModel(resnet).save_pretrained(folder / "resnet")
    words = ["[PAD]", "[UNK]", *sorted(set(" ".join(LABELS.values()).split()))]
    bert = BertConfig(
        vocab_size=len(words), hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
    )
    BertModel(bert).save_pretrained(folder / "bert")
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    voice = f"backbone = '{folder / 'whisper'}', layers = 1, width = 8"
    face = f"backbone = '{folder / 'resnet'}', size = 32"
    settings = {
        **dict.fromkeys(["voice-teacher", "first-prosody", "prosody"], voice),
        **dict.fromkeys(["text-teacher", "text"], f"backbone = '{folder / 'bert'}', layers = 1"),
        "voiceprint": "channels = 4",
        **dict.fromkeys(["face-teacher", "first-expression", "expression"], face),
        "faceprint": face,
    }
    return [
        f"features.tokens.options.tokenizer = '{folder / 'tokenizer.json'}'",
        *(
            f"stages.{name} = {{settings = [{{{given}}}], epochs = 1, batch = 4}}"
            for name, given in settings.items()
        ),
        *(f"stages.{name}.epochs = 2" for name in ("voice", "fusion")),
        "stages.fusion.pairs = 32",
    ]


def save_sound(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((samples * 20_000).astype("<i2").tobytes())


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Four people, each with a stretch of speech, a picture and a text for each label."""
    folder, random, rows = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0), []
    with Recording(asset("demo-speech")) as recording:
        speech = np.concatenate([sound.samples for sound in recording.stream(video=False)])
    for person, split in enumerate(["train", "train", "dev", "test"]):
        for place, (label, text) in enumerate(LABELS.items()):
            name, start = f"{person}-{label}", 16_000 * (1 + 2 * place)
            save_sound(folder / f"{name}.wav", speech[start : start + 32_000] * (1 - person / 10))
            Image.fromarray(random.integers(0, 80 * place + 60, (48, 48), np.uint8)).save(
                folder / f"{name}.png"
            )
            row = {"speaker": f"p{person}", "split": split, "emotion": label}
            rows.append(row | {"corpus": "crema-d", "path": f"{name}.wav"})
            rows.append(row | {"corpus": "ravdess", "path": f"{name}.png", "face_crop": True})
            rows.append(row | {"corpus": "goemotions", "text": text})
    rows += [row | {"corpus": name} for name in ("meld", "mosei") for row in rows if "text" in row]
    save_sound(folder / "rain.wav", random.uniform(-1, 1, 16_000))
    rows.append({"corpus": "esc-10", "path": "rain.wav", "split": "train"})
    pd.DataFrame(rows).to_csv(folder / "all.csv", index=False)
    return folder / "all.csv"


@pytest.fixture(scope="module")
def tiny(corpus, own_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in own_cache.items():
            patch.setenv(name, value)
        run.train(
            read_recipe("default-encoders", tiny_backbones(folder)),
            read_manifest(corpus),
            folder / "run",
            "cpu",
            1,
        )
    return folder / "run"


def test_the_shipped_heads_come_from_the_recipe_as_written():
    stored = Recipe.model_validate_json((Model().folder / "recipe.json").read_bytes())
    written = read_recipe("default")
    assert (stored.stages, stored.tasks, stored.subsets) == (written.stages, written.tasks, written.subsets)


def test_the_voice_encoder_is_tuned_on_from_part_of_the_way_back(tiny, corpus, cached_apart, tmp_path):
    backbone = tiny.parent / "whisper"
    changes = [
        f"base = '{tiny}'",
        "base_stages = ['expression']",
        "extras = []",
        f"stages.prosody.settings = {{backbone = '{backbone}', layers = 1, frozen = 1, width = 8}}",
        f"stages.prosody.start_from = '{tiny / 'prosody'}'",
        "stages.prosody = {epochs = 1, batch = 4, rewind = 0.25}",
    ]
    run.train(read_recipe("default-voice", changes), read_manifest(corpus), tmp_path / "run", "cpu", 1)
    pretrained = WhisperModel.from_pretrained(backbone).encoder.layers[0].fc1.weight
    tuned, rewound = (
        load_network(folder / "stages" / "prosody").backbone.encoder.layers[0].fc1.weight
        for folder in (tiny, tmp_path / "run")
    )
    assert (tuned - pretrained).abs().max() > 1e-5
    torch.testing.assert_close(rewound, 0.75 * tuned + 0.25 * pretrained, atol=1e-7, rtol=0)


def test_the_faceprint_is_trained_anew_and_the_other_encoders_are_kept(tiny, corpus, cached_apart, tmp_path):
    changes = [
        f"base = '{tiny}'",
        "base_stages = ['prosody', 'expression']",
        "extras = ['faceprint', 'prosody']",
        f"stages.faceprint.settings = {{backbone = '{tiny.parent / 'resnet'}', size = 32, width = 5}}",
        "stages.faceprint = {epochs = 1, batch = 4}",
    ]
    run.train(read_recipe("default-faceprint", changes), read_manifest(corpus), tmp_path / "run", "cpu", 1)
    assert Model(tmp_path / "run").embed("faceprint", np.zeros((2, 96, 96), np.uint8)).shape == (2, 5)
    for kept in "prosody.onnx", "expression.onnx":
        assert (tmp_path / "run" / kept).read_bytes() == (tiny / kept).read_bytes()


def test_heads_are_trained_over_the_inner_layers_of_frozen_encoders(tiny, corpus, cached_apart, tmp_path):
    changes = [
        f"base = '{tiny}'",
        "base_stages = ['prosody', 'expression']",
        "extras = []",
        "base_layers.prosody = ['/network/LayerNormalization_output_0', 'emotion']",
        "split = {dev_speakers = [], test_speakers = []}",
        "stages.fusion = {inputs = ['voice.emotion', 'face.emotion'], tasks = ['emotion'], pairs = 32}",
        *(f"stages.{name}.epochs = 1" for name in ("face-heads", "face-affect", "face", "fusion")),
    ]
    run.train(read_recipe("default", changes), read_manifest(corpus), tmp_path / "run", "cpu", 1)
    model = Model(tmp_path / "run")
    assert model.readings == {"voice": "voice", "face": "face"}
    assert (tmp_path / "run" / "prosody.onnx").read_bytes() == (tiny / "prosody.onnx").read_bytes()
    speech = Track(
        np.zeros(1), np.ones(1), np.random.default_rng(0).normal(0, 0.1, (1, 16_000)), np.ones(1, bool)
    )
    tracks = model.encode("speech", speech)
    assert "prosody.layers" not in tracks
    shown = sigmoid(tracks["voice.shown"].values)
    np.testing.assert_allclose(sigmoid(tracks["voice.emotion"].values).sum(), shown.item(), atol=1e-4)


@pytest.mark.parametrize(
    ("row", "given", "encoder", "signal"),
    [
        (27, "speech", "prosody", "voice"),
        (28, "face-crops", "expression", "face"),
        (29, "tokens", "text", "words"),
    ],
)
def test_a_clip_scores_the_same_in_training_and_in_analysis(
    tiny, corpus, cached_apart, row, given, encoder, signal
):
    table, model = read_manifest(corpus), Model(tiny)
    (tracks,) = FeatureStore(table, {given: Request(given, model.options(given))}, 1).tracks(
        [given], [row], model
    )
    values = tracks[given].values[None]
    mask = torch.ones(1, 1, dtype=torch.bool)
    with torch.no_grad():
        logits = load_network(tiny / "stages" / encoder)(
            {given: Stream(torch.tensor(trim(values)).float(), mask)}
        )
        streams = {
            f"{encoder}.{task}": Stream(logits[task][:, None], mask) for task in ("emotion", "sentiment")
        }
        trained = load_network(tiny / "stages" / signal)(streams)["emotion"].sigmoid()[0]
    analyzer = Analyzer(tiny, face_crops=True)
    summary = analyzer.analyze(table["path"][row] or None, text=table["text"][row] or None).summary
    # The graphs are int8, and the networks that they came from are not.
    np.testing.assert_allclose(summary.filter(regex="^emotion_").iloc[0], trained, atol=0.01)


def test_a_probe_answers_as_scikit_learns_ridge_on_the_layers_statistics(corpus, cached_apart, tmp_path):
    tiny_backbones(tmp_path)
    (tmp_path / "probed.toml").write_text(f"""
        tasks.emotion.kind = "classes"
        features.speech.set = "speech"
        [stages.voice]
        inputs = ["speech"]
        tasks = ["emotion"]
        unit = "step"
        network = "voice"
        settings = {{backbone = '{tmp_path / "whisper"}', layers = 1, probe = 1, probe_share = 1}}
        epochs = 1
        batch = 4
    """)
    table = read_manifest(corpus).query("corpus == 'crema-d'").reset_index(drop=True)
    run.train(read_recipe(tmp_path / "probed.toml"), table, tmp_path / "run", "cpu", 1)
    model, network = Model(tmp_path / "run"), load_network(tmp_path / "run" / "stages" / "voice")
    found = FeatureStore(table, {"speech": Request("speech")}, 1).tracks(
        ["speech", "voice.emotion"], range(6), model
    )
    with torch.no_grad():
        speech = (torch.tensor(trim(tracks["speech"].values[None])).float() for tracks in found)
        frames = [network.encoded({"speech": Stream(values, None)})[0][0][0] for values in speech]
    rows = scale([torch.cat([own.mean(0), own.std(0, False)]).tolist() for own in frames])
    expected = Ridge(10 * rows.shape[1]).fit(rows, pd.get_dummies(table["emotion"][:6])).predict(rows)
    logits = np.concatenate([tracks["voice.emotion"].values for tracks in found])
    # Dev sets one factor for all scores.
    np.testing.assert_allclose(logits / logits.sum(1, keepdims=True), expected, atol=1e-3)
    assert np.ptp(expected) > 0.05


def test_a_corpus_head_is_tuned_at_the_threshold_that_the_model_ends_with(tiny, corpus, cached_apart):
    rows = read_manifest(corpus).query("corpus == 'mosei'")
    scores = evaluate(
        tiny, rows, "dev", settings=EvaluationOptions(jobs=1, corpus_heads=True), draws=0
    ).scores
    (score,) = scores.query("metric == 'mwa'")["value"]
    assert score == pytest.approx(read_record(tiny / "stages" / "words@mosei").dev)


def adapt(tiny, table, corpus, out):
    table.to_csv(mine := corpus.with_name(f"{out.parent.name}.csv"), index=False)
    changes = ["--set", f"base = '{tiny}'"]
    given = ["train", "adapt", "--corpus", mine, "-o", out, "--jobs", "1", *changes]
    return CliRunner().invoke(cli.build(), [*map(str, given)], catch_exceptions=False).stdout


def test_adapt_learns_the_users_own_labels_and_prints_the_gain(tiny, corpus, cached_apart, tmp_path):
    table = pd.read_csv(corpus).query("corpus == 'crema-d'")
    own = table["emotion"].map({"anger": "tense", "happiness": "keen", "neutral": "bored"})
    printed = adapt(
        tiny, table[["path"]].assign(speaker=table["speaker"] + "-new", emotion=own), corpus, tmp_path / "run"
    )
    assert "on 12 clips of 4 speakers, in 4 folds by speaker:" in printed
    assert "before 0.0%, after 100.0%" in printed and "The adapted model is better." in printed
    adapted = read_description(tmp_path / "run")
    assert {name: task.labels for name, task in adapted.tasks.items()} == {
        "emotion": ("bored", "keen", "tense")
    }
    assert {"voiceprint", "faceprint"} < {stage.name for stage in adapted.stages}
    assert (tmp_path / "run" / "prosody.onnx").read_bytes() == (tiny / "prosody.onnx").read_bytes()
    assert Analyzer(tmp_path / "run").analyze(corpus.with_name("3-anger.wav")).summary[
        "emotion"
    ].tolist() == ["tense"]


def test_adapt_takes_sentiment_alone_and_every_signal_and_scores_nobody_that_the_base_has_met(
    tiny, corpus, cached_apart, tmp_path
):
    table = pd.read_csv(corpus).query("corpus != 'esc-10'")
    table["sentiment"] = table.pop("emotion").map({"anger": "neg", "happiness": "pos", "neutral": "neutral"})
    table["split"] = table["speaker"].map({"p0": "test", "p1": "train", "p2": "dev", "p3": "train"})
    assert "Nobody is held out" in adapt(tiny, table, corpus, tmp_path / "run")
    adapted = read_description(tmp_path / "run")
    assert (list(adapted.tasks), list(adapted.readings)) == (["sentiment"], ["voice", "face", "words"])


def test_adapt_takes_a_base_that_reads_only_the_voice(tiny, corpus, cached_apart, tmp_path):
    shutil.copytree(tiny, base := tmp_path / "base")
    whole = read_description(base)
    stages = tuple(whole.leading_to(["voice", "voiceprint", "faceprint"]))
    write_description(replace(whole, stages=stages, readings={"voice": "voice"}, output="voice"), base)
    adapt(base, pd.read_csv(corpus).query("corpus == 'crema-d'"), corpus, tmp_path / "run")
    assert list(read_description(tmp_path / "run").readings) == ["voice"]


def test_adapt_says_how_to_name_another_column(tiny, corpus, cached_apart, tmp_path):
    with pytest.raises(MienError, match=r"tasks\.emotion\.column"):
        adapt(tiny, pd.read_csv(corpus).rename(columns={"emotion": "mood"}), corpus, tmp_path / "run")
