from types import SimpleNamespace

import av
import numpy as np
import pytest

import mien
from mien.extraction import transcription
from mien.media.decode import Recording
from mien.models.assets import asset
from mien.speech.whisper import Hypothesis, Word
from mien.windows import Span

RATE = 16_000
TURN = 3.0


@pytest.fixture(scope="module")
def clip(data, samples_of):
    """Give an actor's frames and sound, made to last one turn."""

    def read(name):
        path = next((data / "crema-d").rglob(f"{name}.mp4"))
        with Recording(path) as recording:
            frames = [frame.rgb() for frame in recording.frames()]
        length = round(TURN * RATE)
        return (frames + frames[-1:] * 15)[:15], np.pad(samples_of(path), (0, length))[:length]

    return read


def stream(pictures, samples):
    for step, picture in enumerate(pictures):
        sound = samples[step * RATE // 5 : (step + 1) * RATE // 5]
        yield mien.Sound(step / 5, sound, RATE, sound[None])
        yield mien.Frame.from_array(np.ascontiguousarray(picture), step / 5)


def speakers(found):
    return found.turns["person"].tolist()


def test_speech_goes_to_the_mouth_that_moves(analyzer, clip):
    (left, first), (right, second) = clip("1002_IEO_ANG_HI"), clip("1005_IEO_HAP_HI")
    pictures = map(np.hstack, zip(left[:1] * 15 + left, right + right[-1:] * 15, strict=True))
    found = analyzer.analyze(stream(pictures, np.r_[second, first]))
    assert speakers(found) == ["person 2", "person 1"]


def test_a_voice_off_screen_is_never_fused_with_the_listener(analyzer, clip):
    (face, own), (_, other) = clip("1002_IEO_ANG_HI"), clip("1005_IEO_HAP_HI")
    found = analyzer.analyze(stream(face + face[-1:] * 30, np.r_[own, np.zeros_like(own), other]))
    assert speakers(found) == ["person 1", "off-screen 1"]
    last = found.timeline[found.timeline["start"] >= 4]
    assert set(zip(last["person"], last["signals"], strict=True)) == {
        ("person 1", "face"),
        ("off-screen 1", "voice"),
    }


def test_a_lone_talker_is_one_person_with_both_signals(analyzer, data):
    for path in sorted((data / "crema-d").rglob("100[245]_IEO_*.mp4")):
        assert analyzer.analyze(path).summary["signals"].tolist() == ["voice+face"], path


@pytest.mark.parametrize("name", ["01-01-01_01", "02-01-02_01", "03-01-04_01"])
def test_a_brief_talker_keeps_their_voice_where_their_lips_show_no_correlation(analyzer, data, name):
    assert analyzer.analyze(data / "javanese" / f"{name}.mp4").summary["signals"].tolist() == ["voice+face"]


def test_the_listener_behind_a_speaker_gets_no_speech(address):
    assert sorted(address.summary["signals"]) == ["face", "voice+face"]


@pytest.mark.parametrize("leak", [0, 0.1])
def test_each_channel_of_a_call_is_a_person(analyzer, speech, wav, leak):
    turn, rest = speech[: 4 * RATE], np.zeros(5 * RATE)
    left, right = np.r_[turn, rest], np.r_[rest, turn]
    found = analyzer.analyze(wav([left + leak * right, right + leak * left]))
    spans = found.turns.groupby("person").agg({"start": "min", "end": "max"})
    assert spans.to_numpy() == pytest.approx(np.array([[0, 4], [5, 9]]), abs=0.6)


def test_a_window_holds_only_its_persons_speech(analyzer, speech, wav):
    own, other = np.r_[speech[: 3 * RATE], np.zeros(RATE)], speech[4 * RATE : 8 * RATE]
    apart, alone, mixed = (
        analyzer.analyze(wav(sound)).timeline.filter(like="emotion_").dropna().to_numpy()
        for sound in ([own, other], own, own + other)
    )
    assert len(apart) == 2
    assert np.abs(apart - alone).max(axis=1).min() < np.abs(mixed - alone).max() / 3


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (1, -1), (1, 0.2)])
def test_one_voice_in_stereo_is_one_person(analyzer, speech, wav, gains):
    assert len(analyzer.analyze(wav([gain * speech for gain in gains])).summary) == 1


def test_a_transcripts_speakers_are_believed(analyzer, speech, wav, tmp_path):
    (tmp_path / "talk.vtt").write_text(
        "WEBVTT\n\n00:00.000 --> 00:03.000\n<v A>Hello.\n\n00:05.000 --> 00:08.000\n<v B>Goodbye.\n"
    )
    turn = speech[: 3 * RATE]
    found = analyzer.analyze(wav(np.r_[turn, np.zeros(2 * RATE), turn]), transcript=tmp_path / "talk.vtt")
    assert found.turns[["person", "text"]].to_numpy().tolist() == [
        ["A", "Hello."],
        ["B", "Goodbye."],
    ]


def whisper_that_hears(words):
    return SimpleNamespace(language="en", transcribe=lambda samples, prior: Hypothesis(words(samples), "en"))


def test_only_speech_is_transcribed_and_each_word_goes_to_its_speaker(speech, wav, monkeypatch):
    heard = []

    def words(samples):
        heard.append(len(samples) / RATE)
        return [Word(at, at + 0.2, "word") for at in np.arange(0, heard[-1] - 0.2, 0.25)]

    # A folder with no transcript keeps the real Whisper from being loaded up front.
    turn, rest = speech[: 3 * RATE], np.zeros(20 * RATE)
    path = wav([np.r_[turn, rest], np.r_[rest, turn]])
    analyzer = mien.Analyzer(use="voice,words", transcript=path.parent)
    monkeypatch.setattr(transcription, "load_whisper", lambda *_: whisper_that_hears(words))
    turns = analyzer.analyze(path).turns
    assert turns["person"].tolist() == ["person 1", "person 2"]
    assert turns["text"].str.startswith("word word").all()
    assert turns["end"][0] < 4 and turns["start"][1] > 19
    assert sum(heard) < 8


def test_people_who_talk_at_once_on_a_call_keep_their_own_words(speech, wav, monkeypatch):
    def words(samples):
        return [Word(1.5, len(samples) / RATE - 1, "loud" if samples.std() > 0.75 * turn.std() else "soft")]

    turn, rest = speech[: 4 * RATE], np.zeros(3 * RATE)
    path = wav([np.r_[turn, rest], np.r_[rest, turn] / 2])
    analyzer = mien.Analyzer(use="voice,words", transcript=path.parent)
    monkeypatch.setattr(transcription, "load_whisper", lambda *_: whisper_that_hears(words))
    turns = analyzer.analyze(path).turns.query("text != ''")
    assert turns[["person", "text"]].to_numpy().tolist() == [["person 1", "loud"], ["person 2", "soft"]]


def test_a_word_put_in_belongs_to_whom_the_transcript_names(analyzer, speech, wav, tmp_path):
    (tmp_path / "talk.vtt").write_text(
        "WEBVTT\n\n00:00.000 --> 00:04.000\n<v A>Hello.\n\n00:02.000 --> 00:02.200\n<v B>Yes.\n\n"
        "00:04.000 --> 00:08.000\n<v B>Goodbye.\n"
    )
    turns = analyzer.analyze(wav(speech[: 8 * RATE]), transcript=tmp_path / "talk.vtt").turns
    assert turns.groupby("person")["text"].sum().tolist() == ["Hello.", "Yes.Goodbye."]


def test_someone_who_only_talks_over_another_has_their_talk_and_no_emotion(speech, wav, tmp_path):
    path = wav(speech[: 8 * RATE])
    lines = [
        f"SPEAKER {path.stem} 1 {span} <NA> <NA> {name} <NA> <NA>"
        for name, span in [("A", "0 8"), ("B", "5 2")]
    ]
    (tmp_path / "turns.rttm").write_text("\n".join(lines))
    summary = mien.analyze(path, turns=tmp_path / "turns.rttm").summary.set_index("person")
    assert summary.loc["B", ["seconds", "talk_seconds", "overlap_seconds"]].tolist() == [2, 2, 2]
    assert not summary.loc["B", "emotion"] and summary.loc["A", "emotion"]


def test_frames_between_slots_leave_the_others_as_they_were():
    with Recording(asset("demo-speech")) as recording:
        plain, more = (
            [(frame.time, frame.between) for frame in recording.frames(span=Span(0, 3), between=between)]
            for between in (False, True)
        )
    assert [(time, between) for time, between in more if not between] == plain
    assert 1.5 * len(plain) < len(more) <= 2 * len(plain)
    assert more == sorted(more)


def test_a_talker_filmed_once_a_second_keeps_their_speech(analyzer, clip, tmp_path):
    pictures, samples = clip("1002_IEO_ANG_HI")
    with av.open(str(tmp_path / "slow.mp4"), "w") as file:
        video, audio = file.add_stream("libx264", 1), file.add_stream("aac", RATE, layout="mono")
        video.height, video.width = pictures[0].shape[:2]
        sound = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        sound.rate, sound.pts = RATE, 0
        for picture in [*map(av.VideoFrame.from_ndarray, pictures[::5]), None]:
            file.mux(video.encode(picture))
        file.mux([*audio.encode(sound), *audio.encode()])
    assert analyzer.analyze(tmp_path / "slow.mp4").summary["signals"].tolist() == ["voice+face"]
