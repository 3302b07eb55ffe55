import numpy as np
import pytest

from mien.corpora import splits

CLIP = "Data/Audio/10dec_D11_1_mic.wav"


def marks(*rows):
    return "ID;File;Start;End\n" + "".join(f"{who};10dec_D11_1;{start};{end}\n" for who, start, end in rows)


def spans(table):
    return table[["start", "end", "emotion"]].to_numpy().tolist()


def test_four_different_annotators_must_agree_on_one_emotion(tree, load):
    angry = marks((1, -1, 9), (2, 0, 9), (3, 0, 9), (3, 0, 9), (4, "2,5", 6), (5, 5, 8))
    sad = marks(*((who, 7, 12) for who in range(4)))
    root = tree(CLIP, texts={"data_Angry.csv": angry, "data_Sad.csv": sad, "data_Domination.csv": angry})
    assert spans(load("ramas", root)) == [[2.5, 7, "anger"], [8, 12, "sadness"]]
    assert spans(load("ramas", root, agreement=5)) == [[5, 6, "anger"]]


def test_annotations_by_file(tree, load):
    rows = [f"{tick / 2},{int(2 <= tick < 6 - who // 3)},0,{who}\n" for tick in range(8) for who in range(5)]
    root = tree(CLIP, texts={"10dec_D11_1_ann.csv": "Time,Scared,Neutral,ID\n" + "".join(rows)})
    assert spans(load("ramas", root)) == [[1, 2.5, "fear"]]


@pytest.mark.parametrize("seed", range(5))
def test_agreement_matches_counting_second_by_second(tree, load, seed):
    random = np.random.default_rng(seed)
    rows = [(who % 5, *sorted(random.choice(40, 2, replace=False))) for who in range(15)]
    table = load("ramas", tree(CLIP, texts={"data_Happy.csv": marks(*rows)}))
    agreed = [at for at in range(40) if len({who for who, start, end in rows if start <= at < end}) >= 4]
    assert [at for start, end, _ in spans(table) for at in range(int(start), int(end))] == agreed


def test_the_miniature_is_split_by_day_and_neutral_is_the_zero_vector(miniature, load):
    table = splits.assign_splits(load("ramas", miniature("ramas")))
    assert table.groupby("split")["group"].nunique().tolist() == [1, 1, 1]
    assert "speakers are unknown" in splits.caveats(table)[0]
    assert (table.filter(like="emotion_").sum(axis=1) == (table["emotion"] != "neutral")).all()
    assert table["sentiment"].value_counts().to_dict() == {"negative": 12, "positive": 6, "neutral": 3}
    assert table["path"].str.endswith("_Video.mp4").all()
    assert table["audio"].str.endswith("_mic.wav").all()
