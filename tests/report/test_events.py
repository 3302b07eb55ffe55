import math

import pytest

from mien.errors import MienError
from mien.report.events import assign_events, find_baseline, read_events

RECORDINGS = ["study/p01/talk.mp4", "study/p02/talk.mp4", "study/Zoe\u0308.WAV"]


@pytest.fixture
def events_of(tmp_path):
    def read(text):
        (tmp_path / "events.csv").write_text(text, "utf-8")
        return read_events(tmp_path / "events.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "event,start,end\nrest,0,4.5\nrest,60,90\n",
        "\ufeffStudy 4\r\n\r\nCondition;Start;End\r\nrest;0;4,5\r\nRest;1:00;0:01:30\r\n",
        "onset\tduration\ttrial_type\n0\t4.5\trest\n60\t30\trest\n",
    ],
)
def test_tables_as_people_save_them_read_alike(events_of, text):
    assert events_of(text).to_numpy().tolist() == [
        ["", "", "", "rest", "", 0, 4.5],
        ["", "", "", "rest", "", 60, 90],
    ]


def test_a_row_without_times_is_the_whole_recording(events_of):
    assert events_of("file,group\na.wav,007\n").to_numpy().tolist() == [
        ["a.wav", "", "", "all", "007", 0, math.inf]
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("event,start,end\nrest,5,2\n", "row 2: end '2' leaves the event no time"),
        ("event,start,end\nrest,soon,2\n", "row 2: start 'soon' is not a time"),
        ("event,start,end\n,1,2\n", "row 2: event '' is empty"),
        ("event,start\nrest,5\n", "not when they end"),
        ("event,start (ms),end (ms)\nrest,5,9\n", "none named start"),
        ("session,group\na,x\nb,y\n", "which recording each group has"),
        ("event,start,end\n", "lists no events"),
        ("a,b\n1,2\n", "no column named event"),
    ],
)
def test_unclear_tables_are_refused(events_of, text, cause):
    with pytest.raises(MienError, match=cause):
        events_of(text)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("p01/talk.mp4", [0]),
        ("P02\\talk", [1]),
        ("zoë", [2]),
        ("/data/study/p01/talk.mp4", [0]),
        ("", [0, 1, 2]),
    ],
)
def test_recordings_are_found_by_the_end_of_their_path(events_of, name, found):
    assigned, unknown = assign_events(events_of(f"recording,event\n{name},rest\nlost.mp4,rest\n"), RECORDINGS)
    assert assigned["recording"].tolist() == [RECORDINGS[index] for index in found]
    assert unknown == ["lost.mp4"]


def test_a_name_that_fits_two_recordings_is_refused(events_of):
    with pytest.raises(MienError, match=r"row 2: recording 'talk.mp4' fits both"):
        assign_events(events_of("recording,event\ntalk.mp4,rest\n"), RECORDINGS)


def test_a_baseline_must_be_an_event(events_of):
    events = events_of("event,start,end\nRest,0,4\n")
    assert find_baseline(events, "rest") == "Rest"
    with pytest.raises(MienError, match="all, Rest"):
        find_baseline(events, "calm")
