"""Miniature corpora in their publishers' layouts. The labels are made up: they test mechanics only."""

import shutil
import wave
from functools import cache

import av
import numpy as np
import pandas as pd
import pytest

from mien.media.decode import Recording
from mien.models.assets import asset

REACTIONS = ["Adoration", "Amusement", "Anxiety", "Disgust", "Empathic-Pain", "Fear", "Surprise"]
PARTITIONS = ["train", "train", "devel", "test"]


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    """Give the folder of a miniature corpus, by its kind. Tests share it, so they must not change it."""

    @cache
    def build(kind):
        root = tmp_path_factory.mktemp(kind)
        BUILDERS[kind](root, np.random.default_rng(0))
        return root

    return build


def new(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save(columns, path):
    pd.DataFrame(columns).to_csv(new(path), index=False)


@cache
def speech():
    with Recording(asset("demo-speech")) as recording:
        return np.concatenate([sound.samples for sound in recording.stream(video=False)])


def save_speech(path, random):
    with wave.open(str(new(path)), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((speech() * random.uniform(10_000, 25_000)).astype("<i2").tobytes())


def save_silent_video(path):
    with av.open(asset("demo-speech")) as source, av.open(new(path), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                copy.mux(packet)


def features(stamps, segment, signal, random, width=4):
    """A table in MuSe's layout whose features follow the signal."""
    values = np.reshape(signal, (-1, 1)) + random.normal(0, 0.1, (len(stamps), width))
    return {"timestamp": stamps, "segment_id": segment} | dict(enumerate(values.round(4).T))


def ramas(root, random):
    """Three days of one recording each, with seven agreed intervals of 1.2 s in all but their edges."""
    names = ["10dec_D11_1", "15dec_K21_2", "22dec_N16_2"]
    for name in names:
        save_speech(root / "Data/Audio" / f"{name}_mic.wav", random)
        save_silent_video(root / "Data/Video_close" / f"{name}_Video.mp4")
    labels = ["Angry", "Disgusted", "Happy", "Neutral", "Sad", "Scared", "Surprised", "Domination"]
    for place, label in enumerate(labels):
        start = 1.2 * (place % 7)
        marks = [
            {"ID": rater, "File": name, "Start": start + rater / 100, "End": start + 1.2, "emotion": label}
            for name in names
            for rater in range(5)
        ]
        save(marks, root / "Annotations_by_emotions" / f"data_{label}.csv")


def mosei(root, random):
    """The raw release, with the labels in three tables."""
    videos = {"Train": ["-3g5yACwYnA", "_0efYOjQYRc_"], "Val": ["007"], "Test": ["100178"]}
    texts = ["I loved it", "It was awful", "It is a ___ film"]
    for split, names in videos.items():
        rows = []
        for video in names:
            shutil.copy(asset("demo-speech"), new(root / "Raw/Videos/Full/Combined" / f"{video}.mp4"))
            save_speech(root / "Raw/Audio/Full/WAV_16000" / f"{video}.wav", random)
            spans = [(-0.2, 2.5), (2.5, 5.0), (5.0, 8.0)]
            lines = [f"{video}___{n}___{a}___{b}___{texts[n]}\n" for n, (a, b) in enumerate(spans)]
            new(root / "Raw/Transcript/Segmented/Combined" / f"{video}.txt").write_text("".join(lines))
            for clip in (2, 0, 1):
                emotions = ["happy", "sad", "anger", "surprise", "disgust", "fear"]
                rows.append(
                    {"video": video, "start_time": spans[clip][0], "end_time": spans[clip][1]}
                    | {"sentiment": [2, -5 / 3, 0][clip]}
                    | {name: 2 / 3 * (place % 3 == clip) for place, name in enumerate(emotions)}
                    | {"text": texts[clip], "ASR": texts[clip].upper()}
                )
        save(rows, root / "Labels" / f"Data_{split}_modified.csv")


def muse_humor(root, random):
    """Four coaches with two segments each. The test labels are unreleased."""
    root /= "c1_muse_humor"
    coaches = ["baum", "breitenreiter", "hecking", "kovac"]
    save({"id": coaches, "partition": PARTITIONS}, root / "metadata/partition.csv")
    stamps, starts = np.arange(0, 8000, 500), np.arange(0, 7000, 1000)
    for coach, part in zip(coaches, PARTITIONS, strict=True):
        for segment in (f"{coach}_01_01", f"{coach}_01_02"):
            labels = {"timestamp_start": starts, "timestamp_end": starts + 2000, "segment_id": segment}
            labels["value"] = np.nan if part == "test" else (starts >= 4000).astype(int)
            save(labels, root / "label_segments" / coach / f"{segment}.csv")
            for name in ("egemaps", "ds", "faus", "vggface2", "bert-4-sentence-level"):
                table = features(stamps, segment, stamps >= 4500, random)
                save(table, root / "feature_segments" / name / coach / f"{segment}.csv")
            shutil.copy(asset("demo-speech"), new(root / "raw/videos" / coach / f"{segment}.mp4"))


def muse_reaction(root, random):
    """Sixteen clips of different lengths. The test labels are unreleased."""
    root /= "c2_muse_reaction"
    names = [f"{number:05}" for number in range(16)]
    ids, parts, strengths = [f"[{name}]" for name in names], PARTITIONS * 4, random.random(16).round(3)
    save({"File_ID": ids, "Partition": parts}, root / "partition.csv")
    released = np.where(np.array(parts) == "test", np.nan, strengths)
    labels = {name: abs(place % 2 - released).round(3) for place, name in enumerate(REACTIONS)}
    save({"File_ID": ids} | labels, root / "labels.csv")
    for name, strength in zip(names, strengths, strict=True):
        stamps = np.arange(random.integers(6, 16)) * 500
        for folder in ("VGGFace2", "DeepSpectrum", "eGeMAPS", "FAU"):
            save(features(stamps, 1, strength, random), root / "feats" / folder / f"{name}.csv")
        shutil.copy(asset("demo-speech"), new(root / "raw/mp4" / f"{name}.mp4"))


def muse_stress(root, random):
    """Four subjects. Two feature sets start a step before the labels, and the test labels are unreleased."""
    root /= "c3_muse_stress_2022"
    save({"id": [1, 2, 10, 11], "partition": PARTITIONS}, root / "metadata/partition.csv")
    stamps = np.arange(1, 17) * 500
    for subject, part in zip([1, 2, 10, 11], PARTITIONS, strict=True):
        curve = (0.8 * np.sin(stamps / 1000 + subject)).round(4)
        for target, values in (("valence", curve), ("physio-arousal", -curve)):
            labels = {"timestamp": stamps, "segment_id": 1, "value": np.nan if part == "test" else values}
            save(labels, root / "label_segments" / target / f"{subject}.csv")
        for name in ("egemaps", "ds", "faus", "vggface2", "bert-4", "biosignals"):
            table = features(stamps - 500 * (name in ("ds", "faus")), 1, curve, random)
            save(table, root / "feature_segments" / name / f"{subject}.csv")
        save_speech(root / "raw/audio" / f"{subject}.wav", random)


BUILDERS = {
    "ramas": ramas,
    "mosei": mosei,
    "muse-humor": muse_humor,
    "muse-reaction": muse_reaction,
    "muse-stress": muse_stress,
}
