from dataclasses import replace

import numpy as np
import pytest
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

import mien
from mien.extraction import diarization
from mien.extraction.diarization import Diarizer
from mien.media.decode import Recording
from mien.models.assets import asset
from mien.options import Options
from mien.speech.buffer import AudioBuffer
from mien.speech.segments import SpeechSegment, own_speech
from mien.windows import Span

RATE = 16_000


def diarized(path, block=diarization.BLOCK, lag=0, **options):
    diarizer = Diarizer(Options(**options), block=block)
    with Recording(path) as recording:
        for sound in recording.sounds():
            diarizer.audio.append(sound)
            while diarizer.overdue >= lag:
                diarizer.settle()
                diarizer.audio.forget(diarizer.needed_from)
            diarizer.begin()
    while diarizer.ready:
        diarizer.settle()
    diarizer.settle(last=True)
    return Annotation.from_records(
        (Segment(*one.span), one.number, one.speaker) for one in diarizer.labelled()
    ).support()


@pytest.mark.parametrize(
    ("block", "speakers"), [(diarization.BLOCK, None), (6.0, None), (diarization.BLOCK, 3)]
)
def test_a_real_call_has_two_people_who_sometimes_talk_at_once(data, block, speakers):
    found = diarized(data / "meetings" / "call.opus", block, speakers=speakers)
    truth = load_rttm(data / "meetings" / "turns.rttm")["call"]
    assert len(found.labels()) == 2
    assert found.get_overlap().duration() > 1
    assert DiarizationErrorRate()(truth, found, uem=Timeline([Segment(0, 30)])) < 0.2


@pytest.mark.parametrize(
    "name", ["repeated-speech.opus", "rain-starts.flac", "music-starts.flac", "talker-moves-stereo.opus"]
)
def test_one_person_stays_one(data, name):
    assert len(diarized(data / "faults" / "speakers" / name).labels()) == 1


def test_a_short_clip_needs_no_embedding(data, monkeypatch):
    monkeypatch.delattr(diarization, "load_embedder")
    assert len(diarized(data / "crema-d" / "Audio" / "1001_DFA_FEA_XX.opus").labels()) == 1


def test_a_voice_is_cut_only_from_speech_that_is_its_own():
    audio, times = AudioBuffer(RATE), np.arange(4 * RATE) / RATE
    audio.append(mien.Sound(0.0, times, RATE, times[None]))
    first, second = [SpeechSegment(0.5, 3.0)], [SpeechSegment(1.0, 2.0)]
    heard = own_speech(audio, Span(0, 4), first, second)
    assert heard == pytest.approx(np.r_[times[4_800:16_000], times[32_000:51_200]])
    assert own_speech(audio, Span(0, 4), second, first) is None


def test_given_turns_take_the_place_of_diarization(tmp_path, monkeypatch):
    monkeypatch.delattr(diarization, "segment_speech")
    path, turns = asset("demo-speech"), [("Host", 1.0, 3.5), ("1", 4.0, 3.5)]
    lines = (
        f"SPEAKER {path.stem} 1 {start} {seconds} <NA> <NA> {name} <NA> <NA>"
        for name, start, seconds in turns
    )
    (tmp_path / "all.rttm").write_text("\n".join(lines))
    found = mien.analyze(path, use="voice", turns=tmp_path / "all.rttm")
    assert found.presence[["person", "start", "end"]].to_numpy().tolist() == [["Host", 1, 4.5], ["1", 4, 7.5]]
    assert set(found.timeline["person"]) == {"Host", "1"}


def test_blocks_that_are_diarized_in_the_background_come_out_the_same(data):
    call = data / "meetings" / "call.opus"
    assert diarized(call, 6.0, lag=8) == diarized(call, 6.0)


def test_the_speaker_cache_stays_small_and_keeps_who_arrived_when(data, monkeypatch):
    monkeypatch.setattr(diarization, "UNCACHED", 6)
    monkeypatch.setattr(diarization, "CACHED", 12)
    with Recording(data / "meetings" / "call.opus") as recording:
        sounds = list(recording.sounds())
    diarizer, sizes = Diarizer(Options(), block=6.0), []
    for repeat in range(5):
        for sound in sounds:
            diarizer.audio.append(replace(sound, start=sound.start + repeat * sounds[-1].end))
            if diarizer.ready:
                diarizer.settle()
                peeked = diarizer.peek(diarizer.audio.end)
                diarizer.update_cache(peeked)
                sizes.append(len(peeked))
    everything = diarizer.labelled()
    assert max(sizes) < 35 < len(everything) / 1.5

    def arrivals(segments):
        """Give each segment the number of its speaker's first."""
        firsts = {}
        return {one.number: firsts.setdefault(one.speaker, one.number) for one in segments}

    cached, whole = arrivals(peeked), arrivals(everything)
    assert len(set(whole.values())) == 2
    assert set(cached.values()) == set(whole.values())
    assert np.mean([cached[number] == whole[number] for number in cached.keys() & whole.keys()]) > 0.85
