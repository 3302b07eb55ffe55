from pathlib import Path

import h5py
import numpy as np
import pytest

from mien.corpora.mosei_labels import label_tables
from mien.errors import MienError

TRANSCRIPT = {
    "Raw/Transcript/Combined/_a_.txt": "_a____0___-0.1___2.0___Hello\n_a____1___2.5___6.0___So ___ good\n"
}
EMOTIONS = "happy,sad,anger,surprise,disgust,fear"


def save_csd(path, entries):
    with h5py.File(path, "w") as file:
        for video, (intervals, features) in entries.items():
            file[f"All Labels/data/{video}/intervals"] = intervals
            file[f"All Labels/data/{video}/features"] = features


def test_the_raw_release(miniature, load):
    table = load("mosei", miniature("mosei"))
    assert table.groupby("split")["speaker"].unique().map(list).to_dict() == {
        "train": ["mosei/-3g5yACwYnA", "mosei/_0efYOjQYRc_"],
        "dev": ["mosei/007"],
        "test": ["mosei/100178"],
    }
    row = table.query("speaker == 'mosei/007' and start == 0").iloc[0]
    assert row[["text", "sentiment", "sentiment_score", "end"]].tolist() == ["I loved it", "positive", 2, 2.5]
    assert row[["emotion_happiness", "emotion_anger"]].tolist() == pytest.approx([2 / 3, 0])
    assert [Path(row[name]).name for name in ("path", "audio")] == ["007.mp4", "007.wav"]


@pytest.mark.parametrize(
    ("name", "labels", "split", "score"),
    [
        ("label.csv", "video_id,clip_id,text,label,annotation,mode\n_a_,1,,1.0,Positive,valid\n", "dev", 1),
        (
            "CMU_MOSEI_Labels.csv",
            ",file,index,start,end,label2a,label2b,label6,label7,split\n"
            "0,_a_,0,2.5,6.0,1,1,0,1,2\n1,b,0,0,1,1,1,0,1,3\n",
            "test",
            1,
        ),
        (
            "mosei_labels.csv",
            f"video_name,subset,start_time,end_time,sentiment,neutral,{EMOTIONS}\n_a_,dev,2.5,6,1,0,1,0,0,0,0,0\n",
            "dev",
            None,
        ),
        (
            "Labels/batch.csv",
            "Input.VIDEO_ID,Input.CLIP,Answer.happiness,Answer.sentiment\n_a_,1,0,0\n_a_,1,1,1\n_a_,1,1,2\n",
            "",
            1,
        ),
    ],
)
def test_each_form_of_labels_finds_its_words_and_video(tree, load, name, labels, split, score):
    (row,) = load("mosei", tree("Raw/_a_.mp4", texts=TRANSCRIPT | {name: labels})).to_dict("records")
    assert [row[key] for key in ("start", "end", "text", "sentiment")] == [2.5, 6, "So ___ good", "positive"]
    assert (row["split"], row.get("sentiment_score"), Path(row["path"]).name) == (split, score, "_a_.mp4")


@pytest.mark.parametrize(
    "clip", ["Raw/_a_/1.mp4", "Segmented/_a__1.mp4", "Audio_chunk/_a__2.5000_6.0000.wav"]
)
def test_clips_that_are_already_cut_are_read_whole(tree, load, clip):
    labels = {"Data_Train_modified.csv": "video,start_time,end_time,sentiment\n_a_,2.5,6,-1\n"}
    root = tree(clip, texts=TRANSCRIPT | labels)
    row = load("mosei", root).iloc[0]
    assert Path(row["path"]) == root / clip
    assert np.isnan(row["start"])


def test_the_sdk_files_take_their_split_from_a_table_beside_them(tree, load):
    root = tree(texts={"label.csv": "video_id,clip_id,label,mode\n007,3,1,test\n"})
    save_csd(root / "CMU_MOSEI_Labels.csd", {"007[0]": ([[1.0, 3.0]], [[-1, 0, 2, 0, 0, 0, 1]])})
    words = ([[0, 1], [1, 2], [2, 2.2], [2.2, 3]], [[b"before"], [b"too"], [b"sp"], [b"bad"]])
    save_csd(root / "CMU_MOSEI_TimestampedWords.csd", {"007": words})
    save_csd(root / "CMU_MOSEI_COVAREP.csd", {"007": ([[1.0, 2.0]], [[0.5]])})
    row = load("mosei", root).iloc[0]
    assert row[["text", "split", "sentiment_score"]].tolist() == ["too bad", "test", -1]
    assert row[["emotion_sadness", "emotion_fear", "emotion_anger"]].tolist() == [2, 1, 0]
    assert row["features_covarep"].endswith("CMU_MOSEI_COVAREP.csd#007")


def test_a_real_label_file_of_the_sdk(data):
    (table,) = label_tables(data / "formats" / "CMU_MOSI_Opinion_Labels.csd")
    assert (len(table), table["video"].nunique()) == (2199, 93)


def test_a_damaged_sdk_file_is_named(tree, load):
    with pytest.raises(MienError, match=r"Labels\.csd is not a whole"):
        load("mosei", tree(texts={"CMU_MOSEI_Labels.csd": "<html>"}))
