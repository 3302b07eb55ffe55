import time

import cv2
import numpy as np
import pandas as pd
import pytest

import mien
from mien.extraction.video import SIGHTING
from mien.faces.eyes import measure_eye
from mien.faces.measures import against_rest


@pytest.fixture(scope="module")
def analyzer():
    return mien.Analyzer()


def film(pictures):
    return (mien.Frame.from_array(picture, step / 5) for step, picture in enumerate(pictures))


def test_happy_talk_smiles_and_other_talk_does_not(analyzer, clip):
    happy, angry, sad = (
        analyzer.analyze(film(clip(1013, one))).summary["smile"].item() for one in ("HAP", "ANG", "SAD")
    )
    assert happy > 0.5 and max(angry, sad) < 0.2


def test_a_face_that_looks_aside_faces_less(analyzer, data):
    ahead, aside = (
        analyzer.analyze(data / f"talks/{name}.mp4", span=(0, 2)).summary["facing"].item()
        for name in ("composed-speech", "restaurant")
    )
    assert ahead > 0.85 and aside < 0.8


def test_a_slow_iris_network_loses_no_frame_and_changes_no_measure(analyzer, clip, monkeypatch):
    pictures = list(clip(1013, "HAP")) * 8
    prompt = analyzer.analyze(film(pictures)).frames
    delays = np.random.default_rng(0)

    def slowly(view, right):
        time.sleep(delays.uniform(0, 0.02))
        return measure_eye(view, right)

    monkeypatch.setattr("mien.faces.measures.measure_eye", slowly)
    late = analyzer.analyze(film(pictures)).frames
    assert len(late) == len(pictures) and late["eyes_closed"].notna().any()
    pd.testing.assert_frame_equal(late, prompt)


@pytest.mark.parametrize("colour", [(30, 30, 30), (150, 190, 220), (245, 245, 245)])
def test_a_masked_face_gives_no_reading_and_says_why(analyzer, portrait, photo, colour):
    (face,) = photo(portrait)
    outline = face.landmarks[[5, 352, 288, 378, 152, 149, 58, 123], :2]
    found = analyzer.analyze(cv2.fillPoly(portrait.copy(), [outline.round().astype(np.int32)], colour))
    assert found.summary.empty
    assert found.gaps["reason"].tolist() == ["The face was covered."]


def test_brows_and_eyes_are_held_against_the_persons_own():
    seen = np.zeros(600, SIGHTING)
    seen["start"], seen["end"] = np.arange(600) / 5, np.arange(1, 601) / 5
    # High brows and narrow eyes, with one raise, one frown and one blink.
    seen["brow_raise"], seen["brow_lower"], seen["eyes_closed"] = 0.05, 0.05, 0.19
    seen["brow_raise"][10], seen["brow_lower"][20], seen["eyes_closed"][30] = 0.12, -0.02, 0.05
    done = against_rest(seen)
    for name, frame in ("brow_raise", 10), ("brow_lower", 20), ("eyes_closed", 30):
        np.testing.assert_allclose(done[name], np.arange(600) == frame, atol=0.01)


def test_a_stern_face_at_rest_and_a_composed_speaker_are_neutral(analyzer, data):
    still = analyzer.analyze(data / "faults/readings/resting-face-anger.jpg")
    assert still.timeline["emotion"].tolist() == still.frames["emotion"].tolist() == ["neutral"]
    talk = analyzer.analyze(data / "talks/composed-speech.mp4")
    assert set(talk.timeline["face_emotion"]) == {"neutral"}
    assert (talk.frames["emotion"] == "anger").mean() < 0.5
