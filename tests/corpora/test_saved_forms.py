"""A corpus's tables, saved again by a person, read as the published ones do, or the message says why not."""

import csv
import io
import re
from pathlib import PurePath

import pandas as pd
import pytest

from mien.errors import MienError

FER = "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF\n"
REACTIONS = "File_ID,Adoration,Amusement,Anxiety,Disgust,Empathic-Pain,Fear,Surprise\n"
FEATURES = "timestamp,segment_id,x\n0,1,0.5\n1000,1,0.25\n"
# The tables of each kind, and its other files.
CORPORA = {
    "affectnet": {"training.csv": "subDirectory_filePath,expression,valence,arousal\n1/a.jpg,6,-0.5,0.7\n"},
    "colbert": {"humor.csv": "text,humor\nA joke,True\nNews,False\n"},
    "crema-d": {
        "tabulatedVotes.csv": ",A,D,F,H,N,S,fileName\n100001,1,0,0,0,3,0,1001_IEO_NEU_XX\n",
        "VideoDemographics.csv": "ActorID,Age,Sex,Race\n1001,51,Male,Caucasian\n",
    },
    "ferplus": {"fer2013new.csv": FER + "Training,a,9,1,0,0,0,0,0,0,0,0\nPublicTest,b,0,0,0,0,0,0,7,0,2,1\n"},
    "meld": {
        "dev_sent_emo.csv": "Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID\n"
        "What?,Joey,joy,positive,10,1\n"
    },
    "mosei": {"label.csv": "video_id,clip_id,text,label,mode\n007,1,Good,1.5,train\n100178,2,Bad,-1,test\n"},
    "muse-humor": {
        "metadata/partition.csv": "id,partition\nbaum,train\n",
        "label_segments/baum/a.csv": "timestamp_start,timestamp_end,segment_id,value\n"
        "0,2000,1,0\n1000,3000,1,1\n",
    },
    "muse-reaction": {
        "partition.csv": "File_ID,Partition\n[01],train\n",
        "labels.csv": REACTIONS + "[01],0.1,0.2,0.3,0.4,0.5,0.6,0.7\n",
    },
    "muse-stress": {"metadata/partition.csv": "id,partition\n1,train\n"},
    "nemo": {"data.tsv": "file_id,gender,age\nEB0_anger_1.wav,female,27\n"},
    "ramas": {"data_Sad.csv": "ID,File,Start,End\n" + "".join(f"{n},10dec_D11_1,1,2.5\n" for n in range(4))},
    "stress-predict": {
        "All_Combined_hr_rsp_binary.csv": "Participant,HR,respr,Time(sec),Label\n2,80,12.5,1644227583,0\n"
    },
}
OTHERS = {
    "affectnet": {"1/a.jpg": ""},
    "crema-d": {"1001_IEO_NEU_XX.wav": ""},
    "ferplus": {"0.jpg": "a", "1.jpg": "b"},
    "goemotions": {"Labels.TXT": "Grief\nneutral\n", "dev.tsv": "So sad\t0, 1\ta\n"},
    "iemocap": {
        "EmoEvaluation/Ses01F_impro01.txt": "[6.2 - 8.2]\tSes01F_impro01_M000\tsad\t[4.0, 3.5, 2.5]\n",
        "transcriptions/Ses01F_impro01.txt": " Ses01F_impro01_M000\N{NO-BREAK SPACE}[6.2-8.2]: Oh.\n",
    },
    "meld": {"dev/dia10_utt1.mp4": ""},
    "mosei": {"007/1.mp4": "", "100178/2.mp4": ""},
    "muse-humor": {"feature_segments/ds/baum/a.csv": FEATURES},
    "muse-reaction": {"feats/FAU/01.csv": FEATURES},
    "muse-stress": {
        "label_segments/valence/1.CSV": "timestamp,value\n0,0.5\n1000,0.1\n",
        "feature_segments/ds/1.csv": FEATURES,
    },
    "nemo": {"EB0_anger_1.wav": ""},
    "ramas": {"10dec_D11_1_mic.wav": ""},
}


def files_of(kind):
    return CORPORA.get(kind, {}) | OTHERS.get(kind, {})


def resaved(text):
    """With a title, semicolons, names as words, columns reversed and one added, and 12 as 12,0."""
    header, *rows = csv.reader(io.StringIO(text))
    lines = [[re.sub(r"(?<=[a-z])(?=[A-Z(])|[_-]", " ", name).upper() for name in header]]
    lines += [
        [re.sub(r"^(-?(?:0|[1-9]\d*))(?:\.(\d+))?$", r"\1,\g<2>0", cell) for cell in row] for row in rows
    ]
    return "Our copy\r\n\r\n" + "".join(";".join([*reversed(line), "remarks"]) + "\r\n" for line in lines)


@pytest.mark.parametrize("kind", CORPORA)
def test_a_table_saved_again_reads_the_same(kind, tree, load):
    root = tree(texts=files_of(kind))
    published = load(kind, root)
    for name, text in CORPORA[kind].items():
        (root / name).unlink()
        tree(texts={str(PurePath(name).with_name(PurePath(name).name.upper())): resaved(text)})
    # MuSe's meta columns repeat the label file as it stands.
    pair = (table.filter(regex="^(?!meta_)") for table in (load(kind, root), published))
    pd.testing.assert_frame_equal(*pair)


def test_lists_and_lines_as_typed(tree, load):
    row = load("goemotions", tree(texts=files_of("goemotions"))).iloc[0]
    assert row[["emotion_sadness", "emotion_neutral", "emotion_anger"]].tolist() == [1, 1, 0]
    assert load("iemocap", tree(texts=files_of("iemocap")))["text"].tolist() == ["Oh."]


@pytest.mark.parametrize(
    ("kind", "name", "old", "new", "message"),
    [
        ("affectnet", "training.csv", ",6,", ",,", "row 2: expression '' is not a whole number"),
        ("colbert", "humor.csv", "False", "", "row 3: humor '' is empty"),
        ("crema-d", "Votes.csv", "100001", "1", "row 2: column_1 '1' is not a row id"),
        ("crema-d", "Votes.csv", "_XX", "_XX (2)", "row 2: filename .* is not a clip's name"),
        ("crema-d", "graphics.csv", "51", "about 51", "row 2: age 'about 51' is not a number"),
        ("crema-d", "graphics.csv", "1001,51,Male,Caucasian", "", "has no rows"),
        ("ferplus", "new.csv", "b,0", "b,n/a", "row 3: neutral 'n/a' is not a whole number"),
        (
            "ferplus",
            "new.csv",
            "Training",
            "PrivateTest",
            "row 3: usage 'PublicTest' is out of the published",
        ),
        ("goemotions", "Labels.TXT", "Grief", "Labels\nGrief", "row 1: label 'Labels' is not one of"),
        ("goemotions", "dev.tsv", "\t", ";", "has no tabs"),
        ("iemocap", "EmoEvaluation/Ses01F_impro01.txt", "4.0, ", "", "row 1: this turn's line"),
        ("meld", "emo.csv", "joy", "joy.", "row 2: emotion 'joy.' is not one of"),
        ("meld", "emo.csv", "10,1", "10,1\nTotal", "row 3: dialogue_id '' is not a whole number"),
        ("mosei", "label.csv", "1.5", "inf", "row 2: label 'inf' is not a number"),
        ("mosei", "label.csv", "text", "start", "row 2: start 'Good' is not a time"),
        ("muse-humor", "label_segments/baum/a.csv", "1000", "1.000", "row 3: .* may hold thousands"),
        ("muse-humor", "label_segments/baum/a.csv", "1,1", "1,2", "row 3: value '2' is not 0 or 1"),
        ("muse-reaction", "labels.csv", "[01]", "1", "row 2: file_id '1' is not in partition.csv"),
        ("muse-stress", "partition.csv", "train", "train\n1,test", "row 3: id '1' stands twice"),
        ("muse-stress", "ds/1.csv", "x\n0", "x\n,,-\n500", "row 2: timestamp .* is not a time"),
        ("muse-stress", "ds/1.csv", "segment_id,x", "x,segment_id", "does not start with the columns"),
        ("nemo", "data.tsv", "female", "f.", "row 2: gender 'f.' is not one of"),
        ("ramas", "Sad.csv", "\n0,", "\n,", "row 2: id '' is empty"),
        ("stress-predict", "binary.csv", "583", "583000", "row 2: .* is not a time in seconds"),
    ],
)
def test_a_wrong_cell_is_named(kind, name, old, new, message, tree, load):
    texts = {at: text.replace(old, new) if at.endswith(name) else text for at, text in files_of(kind).items()}
    with pytest.raises(MienError, match=rf"{re.escape(PurePath(name).name)},? {message}"):
        load(kind, tree(texts=texts))


def test_a_group_typed_in_two_ways_is_one(manifest):
    assert manifest("text,sex\na,Male\nb,MALE\nc,female\n")["sex"].tolist() == ["Male", "Male", "female"]
