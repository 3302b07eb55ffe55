from pathlib import Path

import numpy as np
import pytest
from praatio import textgrid

from mien.errors import MienError
from mien.speech.transcript import Cue, find_transcript, read_transcript, spoken_text, timed_words, utterances

SRT = """1
00:00:01,500 --> 00:00:03,000
<i>I can't</i>
believe it!

2
00:01:02,000 --> 00:01:04,250
{\\an8}Tom &amp; Zoë [door slams] left.

3
00:01:05,000 --> 00:01:06,000
♪ [music] ♪
"""
VTT = """WEBVTT - an interview

NOTE typed up in 2024

opening
00:01.500 --> 00:03.000 align:start
I can't <00:02.000>believe <00:02.500>it!

NOTE not spoken

9f2c-41/2
00:01:02.000 --> 00:01:04.250
Tom &amp; Zoë left.
"""
SAID = [Cue(1.5, 3.0, "I can't believe it!"), Cue(62.0, 64.25, "Tom & Zoë left.")]


def read(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_transcript(folder / name)


@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.VTT", VTT), ("misnamed.srt", VTT)])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_subtitles_give_only_what_was_said(tmp_path, name, text, encoding, newline):
    assert read(tmp_path, name, text.replace("\n", newline), encoding) == SAID


@pytest.mark.parametrize("line", ["<v {}>{}</v>", "{}: {}"])
def test_speakers_are_taken_out_of_the_text(tmp_path, line):
    said = [("Ann Lee", "Hello."), ("Bo", "Note: it rains.")]
    cues = (f"00:0{at}.000 --> 00:0{at + 1}.000\n{line.format(*turn)}\n" for at, turn in enumerate(said))
    assert [
        (cue.speaker, cue.text) for cue in read(tmp_path, "a.vtt", "\n".join(["WEBVTT\n", *cues]))
    ] == said


def test_rolling_captions_say_each_line_once(tmp_path):
    text = (
        "WEBVTT\n\n00:00.000 --> 00:02.000\n \nso<00:00.500><c> glad</c>\n\n"
        "00:02.000 --> 00:02.010\nso glad\n \n\n"
        "00:02.010 --> 00:04.000\nso glad\nyou<00:03.000><c> came</c>\n"
    )
    assert spoken_text(read(tmp_path, "a.vtt", text)) == "so glad you came"


def test_a_last_line_that_is_a_number_is_kept(tmp_path):
    text = "1\n00:00:01,000 --> 00:00:02,000\nIt was in\n1984\n\n2\n00:00:03,000 --> 00:00:04,000\nor\n1985\n"
    vtt = "WEBVTT\n\n" + text.replace(",", ".")
    assert spoken_text(read(tmp_path, "a.srt", text)) == "It was in 1984 or 1985"
    assert read(tmp_path, "a.vtt", vtt) == read(tmp_path, "a.srt", text)


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_an_aligners_words_become_utterances(tmp_path, form):
    grid = textgrid.Textgrid(0, 9)
    words = [(0.5, 1, "so"), (1, 1.2, "sp"), (1.2, 2, "glad"), (5, 6, "bye")]
    grid.addTier(textgrid.IntervalTier("Ann - words", words, 0, 9))
    grid.addTier(textgrid.IntervalTier("Ann - phones", [(0.5, 1, "S")], 0, 9))
    grid.addTier(textgrid.IntervalTier("Bo - words", [(3, 4, "yes")], 0, 9))
    grid.save(str(tmp_path / "a.TextGrid"), form, includeBlankSpaces=True)
    cues = read_transcript(tmp_path / "a.TextGrid")
    assert [(cue.start, cue.end, cue.text, cue.speaker) for cue in cues] == [
        (0.5, 2, "so glad", "Ann"),
        (3, 4, "yes", "Bo"),
        (5, 6, "bye", "Ann"),
    ]
    assert timed_words(cues)[1] == Cue(1.2, 2, "glad", "Ann")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.srt", "Just some words.", "readable times"),
        ("a.srt", SRT.replace("00:01:02,000", "1 min"), "readable times"),
        ("a.srt", SRT.replace("00:00:03", "00:00:01"), "ends before it starts"),
        ("a.TextGrid", "Just some words.", "not a readable TextGrid"),
        ("a.docx", "", "not a transcript"),
    ],
)
def test_a_bad_transcript_is_refused(tmp_path, name, text, cause):
    with pytest.raises(MienError, match=cause):
        read(tmp_path, name, text)


def test_a_folder_is_matched_by_name(tmp_path):
    for name in ("TALK.en.srt", "talk2.srt", "day1/a.vtt", "day2/a.vtt", "b[1].mp4.TextGrid"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_transcript(tmp_path, Path("talk.mp4")) == tmp_path / "TALK.en.srt"
    assert find_transcript(tmp_path, Path("b[1].mp4")) == tmp_path / "b[1].mp4.TextGrid"
    assert find_transcript(tmp_path, Path("videos/day2/a.mp4")) == tmp_path / "day2/a.vtt"
    assert find_transcript(tmp_path, Path("tal.mp4")) is None
    with pytest.raises(MienError, match="several transcripts"):
        find_transcript(tmp_path, Path("a.mp4"))


@pytest.mark.parametrize("text", ["Well, that went badly", "今日は晴れです"])
def test_words_fill_their_cue_and_gather_back_into_it(text):
    words = timed_words([Cue(2, 5, text, "Ann")])
    assert len(words) > 3
    np.testing.assert_allclose([2, *(word.end for word in words)], [*(word.start for word in words), 5])
    assert utterances(words) == [Cue(2, 5, text, "Ann", tuple(words))]
