import errno
import json
from pathlib import Path

import pandas as pd
import pytest
import torch
from filelock import FileLock

import mien
from mien.corpora.manifest import read_manifest
from mien.errors import MienError
from mien.evaluation import evaluate
from mien.models.description import read_description
from mien.models.model import Model
from mien.training import fit, network_stages

OWN_NETWORK = """
from torch import nn
from mien.networks.streams import Heads, masked_mean

class Mine(nn.Module):
    def __init__(self, shapes, tasks, width=2):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(shape[0], width) for shape in shapes.values())
        self.heads = Heads(width, tasks)

    def forward(self, streams):
        return self.heads(sum(layer(masked_mean(*s)) for layer, s in zip(self.layers, streams.values())))
"""
DROPOUT = "stages.head.settings.dropout = 0.3"


def same(first, second):
    return all(torch.equal(first[key], second[key]) for key in first)


def test_a_run_is_a_model_that_records_how_it_was_made(train, manifest):
    folder = train()
    training = read_description(folder).training
    assert training["speakers"] == {"train": ["p0", "p1", "p2", "p3"], "dev": ["p4"], "test": ["p5"]}
    assert torch.__version__.startswith(training["versions"]["torch"])
    assert json.loads((folder / "recipe.json").read_bytes())["stages"][0][0]["rate"] == 0.1
    assert pd.read_csv(folder / "history.csv")["epoch"].tolist() == [1, 2, 3, 4]
    assert (
        evaluate(folder, read_manifest(manifest), draws=0).scores.query("metric == 'uar'")["value"].min() == 1
    )


def test_ridge_is_solved_and_answers_from_its_graph(train, manifest):
    folder = train("stages.head.network = 'ridge'", "stages.head.settings = [{penalty = 0.1}]")
    scores = evaluate(folder, read_manifest(manifest), draws=0).scores.set_index("metric")["value"]
    assert scores["uar"].min() == 1 and scores["calibration_error"].max() < 0.05


def test_labels_that_a_stage_ignores_do_not_move_its_threshold(train, manifest):
    table = read_manifest(manifest)
    misled = table[table["split"] == "dev"].assign(corpus="odd", emotion="anger")
    changes = ["tasks.emotion = {kind = 'multilabel', threshold = 'dev'}", "stages.head.metric = 'accuracy'"]
    plain = read_description(train(*changes, out="a"))
    both = pd.concat([table, *[misled] * 8], ignore_index=True)
    ignoring = read_description(train(*changes, "stages.head.ignore = ['odd/emotion']", table=both, out="b"))
    assert ignoring.tasks == plain.tasks


def test_a_teacher_on_other_inputs_passes_on_its_answers_and_no_more(train, manifest):
    """The teacher's input leaves two labels alike, so its pupil gives each a half, though it sees more."""
    pupil = "stages.pupil = {like = 'head', inputs = ['other', 'good'], teachers = ['head'], distil = %s}"
    table, changes = read_manifest(manifest), ["stages.head.inputs = ['good']", "stages.head.epochs = 12"]
    shares = {}
    for distil in 0, 1:
        folder = train(*changes, pupil % distil, out=f"run-{distil}")
        rows = mien.evaluate(folder, table, table="predictions")
        shares[distil] = rows.filter(regex="^predicted_emotion_").to_numpy().max(axis=1)
    assert shares[0].mean() > 0.9 and 0.45 < shares[1].mean() < 0.65


def test_only_pictures_are_mirrored(train):
    with pytest.raises(MienError, match="only pictures"):
        train("stages.head.mirror = true")


def test_the_seed_alone_decides_the_result(train, weights):
    first, again = (weights(train(DROPOUT, out=out)) for out in "ab")
    other = weights(train(DROPOUT, "seed = 1", out="c"))
    assert same(first, again) and not same(first, other)
    assert same(other, weights(train(DROPOUT, "stages.head.trial = 1", out="d")))


def test_test_rows_have_no_say(train, weights, manifest):
    table = read_manifest(manifest)
    table.loc[table["split"] == "test", ["emotion", "features_good"]] = "fear", "missing.csv"
    assert same(weights(train(out="a")), weights(train(table=table, out="b")))


def test_a_speaker_in_two_splits_is_refused_before_any_work(train, manifest, tmp_path):
    table = read_manifest(manifest)
    table.loc[0, "split"] = "test"
    with pytest.raises(MienError, match="p0 is in train and test"):
        train(table=table)
    assert not (tmp_path / "run").exists()


def test_too_few_speakers_are_named_as_the_cause(train, manifest):
    with pytest.raises(MienError, match="three speakers or more"):
        train(table=read_manifest(manifest).assign(speaker="me", split=""))


def test_a_search_keeps_the_best_on_dev_and_lists_all(train):
    folder = train("stages.head.inputs = [['noise'], ['good', 'other'], ['good']]")
    table = pd.read_csv(folder / "search.csv")
    assert [json.loads(cell)["inputs"] for cell in table["candidate"]] == [
        ["noise"],
        ["good", "other"],
        ["good"],
    ]
    assert table["dev"].idxmax() == 1
    assert list(read_description(folder).inputs) == ["good", "other"]


def test_patience_stops_a_stage_that_no_longer_gains(train):
    history = pd.read_csv(train("stages.head = {epochs = 50, patience = 2}") / "history.csv")
    assert len(history) == history["dev"].idxmax() + 3 < 50


def test_a_rerun_redoes_only_the_stages_that_changed(train, manifest, monkeypatch):
    later = "stages.tail = {like = 'head', inputs = ['head']}"
    train(later)
    fitted = []
    monkeypatch.setattr(
        network_stages, "fit", lambda *given: fitted.append(given[1].recipe.name) or fit.fit(*given)
    )
    train(later)
    assert fitted == []
    train(later, "stages.tail.epochs = 1")
    assert fitted == ["tail"]
    table = read_manifest(manifest)
    table.loc[0, "emotion"] = "fear"
    train(later, "stages.tail.epochs = 1", table=table)
    assert fitted == ["tail", "head", "tail"]


def test_the_network_may_be_the_users_own_class(train, manifest, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_NETWORK)
    folder = train(f"stages.head = {{network = '{tmp_path / 'mine.py'}:Mine', settings = [{{width = 5}}]}}")
    (tmp_path / "mine.py").unlink()
    assert Model(folder).graphs["head"].session.get_outputs()[0].shape[1] == 5
    assert (
        evaluate(folder, read_manifest(manifest), draws=0).scores.query("metric == 'uar'")["value"].min() == 1
    )


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch only emulates bfloat16")
@pytest.mark.parametrize(
    ("instructions", "mixed"),
    [({"avx2": True, "avx512_bf16": False}, False), ({"avx512_bf16": True}, True), ({"bf16": True}, True)],
)
def test_bfloat16_is_never_emulated(train, weights, monkeypatch, instructions, mixed):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: instructions)
    plain, asked = weights(train(out="plain")), weights(train("stages.head.bfloat16 = true"))
    assert same(plain, asked) != mixed


def test_one_folder_takes_one_run_at_a_time(train, tmp_path):
    with FileLock(tmp_path / "run" / ".lock-0"), pytest.raises(MienError, match="another process"):
        train()


@pytest.mark.parametrize(
    "writer", ["numpy.savez", "torch.save", "mien.training.network_stages.save_file", "torch.onnx.export"]
)
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_stops_halfway_leaves_nothing_that_is_taken_for_whole(
    train, weights, tmp_path, monkeypatch, writer, fault
):
    def halfway(*given, **_):
        open(next(path for path in given if isinstance(path, str | Path)), "w").close()  # noqa: PTH123
        raise fault

    expected = weights(train(DROPOUT, out="whole"))
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    if writer == "numpy.savez":
        monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "cache"))
    with monkeypatch.context() as broken, pytest.raises(type(fault)):
        broken.setattr(writer, halfway)
        train(DROPOUT)
    with pytest.raises(MienError, match="is not a model"):
        Model(tmp_path / "run")
    assert same(expected, weights(train(DROPOUT)))
    assert not [*tmp_path.rglob(".draft-*"), *tmp_path.rglob("*.checkpoint")]
