"""What was said and when, from SRT, WebVTT and Praat TextGrid files."""

import html
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

from mien.errors import MienError

SUFFIXES = (".srt", ".vtt", ".textgrid")
PAUSE = 1.0  # seconds between two words that end an utterance
LONGEST_UTTERANCE = 20.0
LISTING_LASTS = 10.0  # seconds

# Chinese and Japanese put no spaces between words, so each character stands for one.
UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’»)]*$")  # noqa: RUF001
LANGUAGE = re.compile(r"\.(?:[a-z]{2,3}(?:[-_][a-z]+)?|transcript)$")
MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}")
NOT_SPOKEN = re.compile(r"\[[^\[\]]*\]|[♪♫]|^\s*(?:- ?|>>)|^\([^()]*\)$", re.MULTILINE)
VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
NAME_PREFIX = re.compile(r"([^:.!?]{1,40}): +(.+)")
WORD_TIER = re.compile(r"[\s_-]*\b(?:words?|ort(?:-mau)?)$", re.IGNORECASE)
TEXT_TIER = re.compile(r"[\s_-]*\b(?:text|transcript(?:ion)?|utterances?|sentences?)$", re.IGNORECASE)
OTHER_TIER = re.compile(r"\b(?:phon\w*|syll\w*|mau|emotions?|sentiment|notes?|comments?)$", re.IGNORECASE)
SILENCES = {"sil", "sp", "spn", "#", "_"}


@dataclass(frozen=True)
class Cue:
    """An utterance, or one word of it."""

    start: float
    end: float
    text: str
    speaker: str = ""
    words: tuple["Cue", ...] = ()  # where each word's own time is known


def timed_words(cues: Iterable[Cue]) -> list[Cue]:
    """Split cues into words. Words with no time of their own share the cue's by their length."""
    words: list[Cue] = []
    for cue in cues:
        if cue.words:
            words += [replace(word, speaker=cue.speaker) for word in cue.words]
        elif texts := WORD.findall(cue.text):
            letters = [0, *accumulate(len(text) + 1 for text in texts)]
            times = [cue.start + (cue.end - cue.start) * count / letters[-1] for count in letters]
            words += [
                Cue(*span, text, cue.speaker) for span, text in zip(pairwise(times), texts, strict=True)
            ]
    return words


def spoken_text(cues: Iterable[Cue]) -> str:
    return re.sub(rf"(?<=[{UNSPACED}]) (?=[{UNSPACED}])", "", " ".join(cue.text for cue in cues))


def utterances(words: Iterable[Cue]) -> list[Cue]:
    """Gather words up to the end of a sentence, a pause or a change of speaker."""
    runs: list[list[Cue]] = []
    for word in words:
        run = runs[-1] if runs else []
        if (
            run
            and word.speaker == run[-1].speaker
            and word.start - run[-1].end < PAUSE
            and word.end - run[0].start <= LONGEST_UTTERANCE
            and not SENTENCE_END.search(run[-1].text)
        ):
            run.append(word)
        else:
            runs.append([word])
    return [Cue(run[0].start, run[-1].end, spoken_text(run), run[0].speaker, tuple(run)) for run in runs]


def find_transcript(source: Path, recording: Path) -> Path | None:
    """Give `source` if it is a file, or else the transcript in that folder that is named like the recording.

    `talk.mp4` matches `talk.srt`, `talk.mp4.srt` and `talk.en.srt`. Of several, the one whose folders
    are named like the recording's wins.
    """
    if source.is_file():
        return source
    if not source.is_dir():
        raise MienError(f"There is no transcript file or folder {source}. Check the path.")

    def likeness(path: Path) -> tuple[int, bool]:
        folders = zip(
            reversed(path.absolute().parent.parts), reversed(recording.absolute().parent.parts), strict=False
        )
        shared = sum(accumulate((ours == theirs for ours, theirs in folders), min))
        return shared, path.stem.casefold() in (recording.stem.casefold(), recording.name.casefold())

    named = _by_name(source.absolute(), source.stat().st_mtime_ns, time.monotonic() // LISTING_LASTS)
    found = {
        source / path for name in (recording.stem, recording.name) for path in named.get(name.casefold(), ())
    }
    likest = max(map(likeness, found), default=None)
    best = sorted(path for path in found if likeness(path) == likest)
    # One transcript is often saved in several formats.
    if len({path.with_suffix("") for path in best}) > 1:
        raise MienError(
            f"{recording} matches several transcripts: {', '.join(map(str, best))}. Keep only one."
        )
    return best[0] if best else None


@lru_cache(maxsize=1)
def _by_name(folder: Path, *version: float) -> dict[str, list[Path]]:
    """List a folder once for many recordings, and again when `version` changes."""
    named = defaultdict(list)
    for path in folder.rglob("*"):
        if path.suffix.lower() in SUFFIXES:
            for name in {path.stem.casefold(), LANGUAGE.sub("", path.stem.casefold())}:
                named[name].append(path.relative_to(folder))
    return named


def read_transcript(path: Path) -> list[Cue]:
    """Read the utterances of a transcript, in order of start."""
    from mien.tables import read_text

    if path.suffix.lower() not in SUFFIXES:
        raise MienError(f"{path} is not a transcript with times. Give an .srt, .vtt or .TextGrid file.")
    text = read_text(path)
    cues = _read_textgrid(path, text) if path.suffix.lower() == ".textgrid" else _read_subtitles(path, text)
    for cue in cues:
        if cue.end < cue.start:
            raise MienError(f'{path}: "{cue.text}" at {cue.start:g} s ends before it starts. Mend its times.')
    return sorted(cues, key=lambda cue: cue.start)


def _spoken(text: str) -> str:
    """Leave out markup and descriptions of sound, such as [music]."""
    return " ".join(NOT_SPOKEN.sub(" ", html.unescape(MARKUP.sub("", text))).split())


def _read_subtitles(path: Path, text: str) -> list[Cue]:
    import pysubs2

    is_vtt = text.lstrip().startswith("WEBVTT")
    if is_vtt:
        # pysubs2 would read notes, cue names and times within a cue as text or as new cues.
        text = re.sub(r"\n\n(?:(?!.*-->).*\n?)*", "\n\n", re.sub(r"<[\d:.]+>", "", text))
    # It drops a last line of digits as the next cue's number, so every cue is given one to drop.
    numbered = re.sub(r"\n\n+(?=.*-->)", "\n\n0\n", text) + "\n\n0"
    try:
        events = pysubs2.SSAFile.from_string(numbered, "vtt" if is_vtt else "srt", keep_html_tags=True)
    except ValueError:  # It takes some broken times for times.
        events = pysubs2.SSAFile()
    if len(events) < text.count("-->") or (not events and not is_vtt and text.strip()):
        raise MienError(
            f"{path} has cues without readable times. Write them as 00:01:02,500 --> 00:01:04,000."
        )
    # Automatic captions roll: each cue repeats the last line of the one before.
    rolling, shown = "<c>" in text, ""
    cues = []
    for event in events:
        lines = [line for line in event.text.split(r"\N") if line.strip()]
        fresh = lines[1:] if rolling and lines and _spoken(lines[0]) == shown else lines
        shown = _spoken(lines[-1]) if lines else ""
        unnamed, *voices = VOICE_TAG.split("\n".join(fresh))
        for speaker, said in [("", unnamed), *zip(voices[::2], voices[1::2], strict=True)]:
            if said := _spoken(said):
                cues.append(Cue(event.start / 1000, event.end / 1000, said, html.unescape(speaker).strip()))
    return _with_named_speakers(cues)


def _with_named_speakers(cues: list[Cue]) -> list[Cue]:
    """Take the speakers out of "Name: words", where most cues are written so, as in meeting exports."""
    matches = [None if cue.speaker else NAME_PREFIX.fullmatch(cue.text) for cue in cues]
    if sum(map(bool, matches)) <= max(1, len(cues) / 2):
        return cues
    return [
        replace(cue, speaker=match[1], text=match[2]) if match else cue
        for cue, match in zip(cues, matches, strict=True)
    ]


def _read_textgrid(path: Path, text: str) -> list[Cue]:
    from praatio.utilities import errors, textgrid_io

    try:
        grid = textgrid_io.parseTextgridStr(text, includeEmptyIntervals=False)
        tiers = [
            (tier["name"], [(float(start), float(end), said) for start, end, said in tier["entries"]])
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier" and tier["entries"] and not OTHER_TIER.search(tier["name"])
        ]
    except (errors.PraatioException, ValueError, LookupError, TypeError) as error:
        raise MienError(f"{path} is not a readable TextGrid. Save it from Praat as a text file.") from error
    for kind in (WORD_TIER, TEXT_TIER):
        if named := [(kind.sub("", name), entries) for name, entries in tiers if kind.search(name)]:
            tiers = named
            break
    return [cue for name, entries in tiers for cue in _tier_cues(name, entries)]


def _tier_cues(speaker: str, intervals: Sequence[tuple[float, float, str]]) -> list[Cue]:
    cues = [Cue(start, end, _spoken(said), speaker) for start, end, said in intervals]
    cues = [cue for cue in cues if cue.text and cue.text not in SILENCES]
    return cues if any(" " in cue.text for cue in cues) else utterances(cues)
