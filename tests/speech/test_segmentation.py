import numpy as np
import pytest

from mien.evaluation.conditions import altered
from mien.extraction import extract_tracks
from mien.features.catalogue import Request
from mien.media.decode import Recording
from mien.models.assets import asset
from mien.models.graph import open_session
from mien.speech.activity import RATE, SILERO_GRAPH, cut_frames
from mien.speech.segmentation import GRAPH, segment_speech


@pytest.fixture(scope="module")
def speech():
    with Recording(asset("demo-speech")) as recording:
        return np.concatenate([sound.samples for sound in recording.sounds()])


def test_the_int8_graph_answers_as_its_makers_does(speech):
    sound = np.stack([speech[: 10 * RATE], speech[-10 * RATE :]])[:, None]
    sound, makers = sound / sound.std(), asset("speaker-segmentation")
    expected = np.exp(open_session(makers).run(None, {"input_values": sound})[0])
    found = open_session(GRAPH, weights=makers).run(None, {"sound": sound})[0]
    assert len(set(expected.argmax(-1).ravel())) > 1
    assert np.abs(found - expected).sum(-1).mean() < 0.02
    assert np.mean(found.argmax(-1) == expected.argmax(-1)) > 0.99


@pytest.mark.parametrize("count", [1, 100])
def test_sileros_graph_answers_as_its_makers_does(speech, count):
    frames, state = cut_frames(speech[RATE:])[:count], np.zeros((1, 1, 128), np.float32)
    makers = asset("voice-activity")
    (expected,) = open_session(makers).run(["speech_probs"], {"input": frames, "h": state, "c": state})
    (found,) = open_session(SILERO_GRAPH, weights=makers).run(None, {"sound": frames})
    np.testing.assert_allclose(found, expected, atol=1e-4)


def find_speech(samples, start=0.0):
    return [segment.span for segment in segment_speech(samples, start)]


def has_speech(path):
    return bool(extract_tracks(path, {"speech": Request("speech")})["speech"])


def test_speech_is_found_where_it_is_in_short_stretches(speech):
    silence = np.zeros(3 * RATE, np.float32)
    spans = np.array(find_speech(np.r_[silence, speech, silence], start=100))
    assert spans.min() > 102.9 and spans.max() < 103.3 + len(speech) / RATE
    assert np.diff(spans).sum() > 0.6 * len(speech) / RATE
    assert np.diff(spans).max() < 2.0


def test_level_makes_no_difference(speech):
    assert find_speech(speech / 256) == find_speech(speech)


@pytest.mark.parametrize("length", [0, 1, 500, 5 * RATE])
@pytest.mark.parametrize("level", [0, 1e-5, 0.3])
def test_silence_and_hiss_are_not_speech(length, level):
    assert not find_speech(np.random.default_rng(0).normal(0, level, length).astype(np.float32))


def test_screams_and_murmurs_are_speech(data):
    names = "1055_IEO_ANG_HI", "1055_WSI_FEA_XX", "1013_IOM_ANG_XX", "1020_IEO_SAD_LO", "1034_IEO_SAD_HI"
    assert [name for name in names if not has_speech(data / "crema-d" / "Audio" / f"{name}.opus")] == []


@pytest.mark.parametrize("name", ["room", "whispered"])
def test_distant_and_whispered_speech_is_found(data, name):
    assert has_speech(data / "faults" / "speakers" / f"{name}.wav")


def test_speech_is_found_in_a_telephones_band(data):
    heard = []
    for path in sorted((data / "crema-d" / "Audio").glob("100[12]_*_[DS][IA][SD]_XX.opus")):
        with altered({"path": path, "condition": "telephone"}) as copy:
            heard.append(has_speech(copy))
    assert len(heard) > 40
    assert np.mean(heard) >= 0.95


def test_sounds_that_are_not_a_person(data):
    paths = [
        path for path in (data / "esc-10").glob("*.opus") if not path.name.startswith(("baby", "person"))
    ]
    assert np.mean([not has_speech(path) for path in paths]) >= 0.97
