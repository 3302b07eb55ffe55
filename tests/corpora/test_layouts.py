"""Readers against small copies of their publishers' layouts."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mien.corpora.catalogue import CORPORA
from mien.errors import MienError


def names(column):
    return [Path(path).name for path in column]


@pytest.mark.parametrize("kind", CORPORA)
def test_a_folder_of_something_else_is_refused(kind, tree, load):
    with pytest.raises(MienError, match=r"corpus (does not look like|has no)"):
        load(kind, tree("notes.txt"))


def test_a_misspelt_kind_and_a_foreign_option_are_refused(tree, load):
    with pytest.raises(MienError, match="Did you mean 'crema-d'"):
        load("CremaD", tree("a"))
    with pytest.raises(MienError, match="takes no --media"):
        load("emodb", tree("a"), media=Path())


def test_crema_d_as_published_has_each_clip_once(tree, load):
    clip = "1091_IEO_FEA_HI"
    root = tree(f"AudioMP3/{clip}.mp3", f"AudioWAV/{clip}.wav", f"VideoFlash/{clip}.flv", f"x/._{clip}.jpg")
    table = load("crema-d", root)
    assert names(table["path"]) == [f"{clip}.wav", f"{clip}.flv"]
    assert table.iloc[0][["speaker", "emotion", "sentiment"]].tolist() == ["crema-d/1091", "fear", "negative"]


@pytest.mark.parametrize(
    ("kind", "name", "cells"),
    [
        ("aesdd", "fear/f10 (01).wav", {"speaker": "aesdd/1", "emotion": "fear"}),
        ("banglaser", "03-01-02-02-03-01-04.wav", {"speaker": "banglaser/04", "emotion": "sadness"}),
        ("emotiontts", "ema00100.wav", {"speaker": "emotiontts/ema", "emotion": "neutral"}),
        ("emotiontts", "nea00201.wav", {"speaker": "emotiontts/nea", "emotion": "sadness"}),
        ("baved", "1/47-m-20-1-2-427.wav", {"speaker": "baved/47", "emotion": "", "arousal": 0.7}),
        ("emogator", "000315-02-2.mp3", {"class": "amusement", "laughter": 1, "voice_crop": 1}),
        ("emogator", "000315-24-2.mp3", {"class": "sadness", "laughter": 0, "emotion": ""}),
        ("speechocean", "SPEAKER0594/005940283.WAV", {"speaker": "speechocean/0594", "emotion": "neutral"}),
        ("javanese", "02-01-06_01.mp4", {"speaker": "javanese/02", "emotion": "anger"}),
        ("ravdess", "03-01-05-02-01-01-17.wav", {"emotion": "anger", "intensity": 1}),
        (
            "coraa-ser",
            "bfamcv04_segment131_non-neutral-female.wav",
            {"group": "coraa-ser/bfamcv04", "emotion": "non-neutral", "sentiment": ""},
        ),
    ],
)
def test_labels_in_file_names(kind, name, cells, tree, load):
    assert load(kind, tree(name)).iloc[0][list(cells)].to_dict() == cells


def test_meetings_have_a_row_for_each_turn_that_can_be_read(tree, load):
    turn = "SPEAKER a 1 {} {} <NA> <NA> {} <NA> <NA>\n".format
    table = load("meetings", tree("a.wav", texts={"a.rttm": turn(1.5, 2, "ann") + turn(4, 0.1, "bo")}))
    assert table[["start", "end", "speaker"]].to_numpy().tolist() == [[1.5, 3.5, "meetings/ann"]]


def test_facial_expressions_keeps_named_people_whose_raters_agree(tree, load):
    legend = (
        "user.id,image,emotion\n1,Ann_Lee_0001.jpg,HAPPINESS\n2,Ann_Lee_0002.jpg,neutral\n"
        "3,Ann_Lee_0002.jpg,anger\n1,Bo_0001.jpg,neutral\n2,Bo_0001.jpg,NEUTRAL\n1,faces.jpg,anger\n"
    )
    photos = ("Ann_Lee_0001", "Ann_Lee_0002", "Ann_Lee_0003", "Bo_0001", "faces")
    root = tree(*(f"images/{name}.jpg" for name in photos), texts={"data/legend.csv": legend})
    assert load("facial-expressions", root)[["speaker", "emotion"]].to_numpy().tolist() == [
        ["facial-expressions/ann_lee", "happiness"],
        ["facial-expressions/bo", "neutral"],
    ]


def test_esc_10_as_published(tree, load):
    root = tree("001 - Dog bark/1-100032-A.ogg", "audio/2-100648-A-41.wav", "audio/1-100038-A-14.wav")
    assert load("esc-10", root)["class"].tolist() == ["dog-bark", "chainsaw"]


def test_ferplus_from_the_table_of_pixels(tree, load, tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "cache"))
    pixels = "".join(f"0,{' '.join([str(grey)] * 48 * 48)},x\n" for grey in (10, 20, 10, 30))
    votes = (
        "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF\n"
        "Training,a,5,5,0,0,0,0,0,0,0,0\nTraining,,1,3,0,0,0,0,0,6,0,0\n"
        "PublicTest,c,9,1,0,0,0,0,0,0,0,0\nPublicTest,d,0,0,0,0,0,0,7,0,2,1\n"
    )
    root = tree(texts={"fer2013.csv": "emotion,pixels,Usage\n" + pixels, "fer2013new.csv": votes})
    table = load("ferplus", root)
    assert [np.asarray(Image.open(path)).mean() for path in table["path"]] == [10, 20, 30]
    assert table["emotion"].tolist() == ["", "", "fear"]
    assert table["votes_happiness"].tolist() == [0.5, 0.75, 0]
    assert table["face_crop"].all()


def test_goemotions_as_published_is_grouped_into_ekman_classes(tree, load):
    texts = {"emotions.txt": "grief\npride\nneutral\n", "train.tsv": "So sad, so proud\t0,1\ta\nHm\t2\tb\n"}
    table = load("goemotions", tree(texts=texts))
    columns = ["emotion_sadness", "emotion_happiness", "emotion_anger", "emotion_neutral"]
    assert table[columns].to_numpy().tolist() == [[1, 1, 0, 0], [0, 0, 0, 1]]


def test_meld_matches_clips_within_their_split(tree, load):
    header = "Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID\n"
    lines = header + "1,It\x92s,Joey,joy,positive,0,0\n2,No,Ross,anger,negative,125,3\n"
    clips = ["train_splits/dia0_utt0.mp4", "train_splits/dia125_utt3.mp4"]
    clips += ["output_repeated_splits_test/dia0_utt0.mp4", "output_repeated_splits_test/._dia125_utt3.mp4"]
    table = load("meld", tree(*clips, texts={"train_sent_emo.csv": lines, "test_sent_emo.csv": lines}))
    assert [Path(path).parent.name for path in table["path"]] == [clips[0][:12], "", clips[2][:27], ""]
    assert table.iloc[0][["text", "emotion"]].tolist() == ["It\N{RIGHT SINGLE QUOTATION MARK}s", "happiness"]


def test_iemocap_takes_the_speaker_from_the_turn(tree, load):
    ratings = (
        "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n\n"
        "[6.2901 - 8.2357]\tSes01F_script01_2b_M000\texc\t[4.0000, 3.5000, 2.5000]\nC-E2:\tExcited;\t()\n\n"
        "[10.01 - 11.39]\tSes01F_script01_2b_F000\txxx\t[2.5000, 2.5000, 2.5000]\n"
    )
    words = (
        "Ses01F_script01_2b_M000 [006.2901-008.2357]: Guess what?\nM: Hm.\nSes01F_script01_2b_FXX0 [1-2]: x\n"
    )
    texts = {
        "Session1/dialog/EmoEvaluation/Ses01F_script01_2b.txt": ratings,
        "Session1/dialog/transcriptions/Ses01F_script01_2b.txt": words,
    }
    clips = [f"Session1/sentences/wav/Ses01F_script01_2b/Ses01F_script01_2b_{sex}000.wav" for sex in "FM"]
    table = load("iemocap", tree(*clips, texts=texts))
    assert table[["speaker", "emotion", "text", "arousal"]].to_numpy().tolist() == [
        ["iemocap/Ses01M", "excitement", "Guess what?", 3.5],
        ["iemocap/Ses01F", "", "", 2.5],
    ]


def test_affectnet_from_its_lists(tree, load):
    header = "subDirectory_filePath,face_x,expression,valence,arousal\n"
    texts = {
        "training.csv": header + "1/a.jpg,5,6,-0.5,0.7\n1/b.jpg,NULL,10,-2,-2\n",
        "validation.csv": header + "2/a.jpg,5,1,0.9,0.1\n",
    }
    table = load("affectnet", tree("Images/1/a.jpg", "Images/1/b.jpg", "Images/2/a.jpg", texts=texts))
    assert table[["split", "emotion", "valence"]].to_numpy().tolist() == [
        ["train", "anger", -0.5],
        ["test", "happiness", 0.9],
    ]


def test_affectnet_from_its_crops(tree, load):
    root = tree("val_set/images/3.jpg", "val_set/annotations/3_exp.npy")
    np.save(root / "val_set/annotations/3_exp.npy", "4")
    assert load("affectnet", root).iloc[0][["split", "emotion", "face_crop"]].tolist() == [
        "test",
        "fear",
        True,
    ]


def test_folders_find_the_class_under_splits_and_people(tree, load):
    root = tree("Train/anna/Angry/1.WAV", "Train/anna/Bored/2.wav", "val/007/joy/1.png", "val/read me.txt")
    table = load("folders", root, speaker="^[^/]+/([^/]+)")
    assert table[["split", "speaker", "emotion"]].to_numpy().tolist() == [
        ["train", "anna", "anger"],
        ["train", "anna", "bored"],
        ["dev", "007", "happiness"],
    ]
    with pytest.raises(MienError, match="finds no speaker"):
        load("folders", root, speaker="anna")


def test_folders_of_sentiments(tree, load):
    assert load("folders", tree("neg/a.wav", "neutral/b.wav"))["sentiment"].tolist() == [
        "negative",
        "neutral",
    ]
