"""One real clip, saved as people save it, gives one reading through `mien analyze` and the shipped model."""

import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest

import mien
from mien.media.decode import Recording
from mien.models.assets import asset

SECONDS, FPS = 8.5, 12
TIMES = np.arange(SECONDS * FPS) / FPS


@pytest.fixture(scope="module")
def clip():
    """The pictures and the 48 kHz sound of a speaker beside a listener."""
    with av.open(asset("demo-speech")) as source:
        pictures = [frame.to_ndarray(format="rgb24") for frame in source.decode(video=0)][: len(TIMES)]
    with Recording(asset("demo-speech")) as recording:
        sound = np.concatenate([block.samples for block in recording.sounds([48000])])
    return np.array(pictures), sound[: int(SECONDS * 48000)]


@pytest.fixture(scope="module")
def results(film, clip, tmp_path_factory):
    """Give the result of each form, by its name."""
    (pictures, sound), folder = clip, tmp_path_factory.mktemp("forms")
    uneven = [at for at in range(len(TIMES)) if at < FPS or at % 3]
    squeezed = [av.VideoFrame.from_ndarray(picture).reformat(240, 240) for picture in pictures]
    centre = np.outer([0, 0, 1, 0, 0, 0], sound)
    one_side = {"codec": "libopus", "channels": centre[1:3], "layout": "stereo"}
    # What differs from the clean file, in its video and in its audio.
    forms = {
        "clean.mp4": ({}, {}),
        "Zoë 话 sideways.MOV": ({"pictures": np.rot90(pictures, -1, (1, 2)).copy()}, {}),
        "uneven.mkv": ({"pictures": pictures[uneven], "times": TIMES[uneven]}, {}),
        "late.mkv": ({"times": TIMES + 10}, {"start": 10}),
        "ten-bit.mp4": ({"pix_fmt": "yuv420p10le"}, {"channels": centre, "layout": "5.1"}),
        "squeezed.mp4": ({"pictures": squeezed, "sample_aspect_ratio": Fraction(4, 3)}, {}),
        "old.avi": ({"codec": "mpeg4"}, {"codec": "pcm_mulaw"}),
        "quiet.flv": ({}, {"channels": sound / 30}),
        "phase.ts": ({}, {"channels": [sound, -sound], "layout": "stereo"}),
        "one-side.mkv": ({}, one_side),
        "browser.webm": ({"codec": "libvpx"}, one_side),
    }
    for name, (video, audio) in forms.items():
        with film(folder / name) as file:
            stream = file.video(**{"pictures": pictures, "rate": FPS} | video)
            if "sideways" in name:
                stream.set_display_rotation(90)
            file.audio(**{"channels": sound, "rate": 48000, "codec": "aac", "layout": "mono"} | audio)
    command = [sys.executable, "-m", "mien", "analyze", ".", "-o", "out", "--jobs", "1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return {name: mien.load(folder / "out" / name.rpartition(".")[0]) for name in forms}


def assert_alike(ours, clean, name):
    assert clean.summary["signals"].tolist() == ["face", "voice+face"]
    for table, columns in (("summary", "^(person|signals|emotion_|seconds|start|end)"), ("turns", ".")):
        pair = (getattr(result, table).filter(regex=columns) for result in (ours, clean))
        pd.testing.assert_frame_equal(*pair, atol=0.25, obj=f"{name}'s {table}")


def test_each_form_gives_the_reading_and_times_of_the_clean_file(results):
    for name in results:
        assert_alike(results[name], results["clean.mp4"], name)
