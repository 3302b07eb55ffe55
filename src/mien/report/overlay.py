"""The recording again, as an MP4 with the readings drawn on it, and people who were left out covered."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from PIL.ImageColor import getrgb

from mien.analysis.people import left_out
from mien.analysis.result import Result
from mien.intervals import contains, union
from mien.labels import BOX
from mien.media.colour import Colour
from mien.media.decode import Recording
from mien.media.frame import Frame
from mien.media.sound import Sound
from mien.report.legend import PLAIN, Paint, legends
from mien.report.stretches import Run, corrected_runs, runs
from mien.tracks import Array

SAMPLE_RATE = 48000
FASTEST = 60.0
AAC = {"aac_coder": "fast"}
# Frames further apart than this, in seconds, do not show one unbroken sighting.
SIGHTING = 0.5
# A cover reaches this share of a face beyond each side, and lasts this many seconds after the face is lost.
MARGIN, COVERED = 0.4, 2.0
FONT = cv2.FONT_HERSHEY_SIMPLEX
# What a video is converted to if its own colours are not of 8 bits and ordinary range.
BT709 = Colour(bits=8, full_range=False, matrix=1, transfer=1)

Point = Sequence[int]


class Canvas:
    """Draws on luma and chroma as the encoder takes them, since a round trip through RGB costs as much."""

    def __init__(self, planes: list[Array], colour: Colour) -> None:
        self.planes, self.colour = planes, colour
        self.height, self.width = planes[0].shape
        self.scale = max(0.4, min(self.height, self.width) / 1000)

    def rectangle(self, first: Point, last: Point, ink: str, weight: int = cv2.FILLED) -> None:
        for plane, level, step in zip(self.planes, _levels(ink, self.colour), (1, 2, 2), strict=True):
            corner, opposite = ((x // step, y // step) for x, y in (first, last))
            cv2.rectangle(plane, corner, opposite, level, weight // step)

    def label(self, text: str, at: Point, paint: Paint) -> int:
        """Write above a point, but inside the picture. Returns the label's top."""
        weight, margin = max(1, round(2 * self.scale)), round(10 * self.scale)
        (width, height), _ = cv2.getTextSize(text, FONT, self.scale, weight)
        left = max(0, min(at[0], self.width - width - 2 * margin))
        top = max(0, at[1] - height - 2 * margin)
        self.rectangle((left, top), (left + width + 2 * margin, top + height + 2 * margin), paint[0])
        origin, luma = (left + margin, top + height + margin // 2), _levels(paint[1], self.colour)[0]
        cv2.putText(self.planes[0], text, origin, FONT, self.scale, luma, weight, cv2.LINE_AA)
        return top

    def frame(self) -> av.VideoFrame:
        packed = np.concatenate(self.planes, axis=None).reshape(-1, self.width)
        return av.VideoFrame.from_numpy_buffer(packed, "yuv420p")


@cache
def _levels(ink: str, colour: Colour) -> list[tuple[int]]:
    return [(level,) for level in colour.yuv(np.array([[getrgb(ink)]], np.uint8)).ravel().tolist()]


class Painter:
    """Draws a box and a label on each face, and labels in the corner those who are only heard."""

    def __init__(self, result: Result) -> None:
        self.legend = legends(result.model.tasks)[0]
        self.runs = runs(result.timeline, self.legend)
        self.marks = corrected_runs(result.timeline, self.legend)
        self.faces = {
            person: (rows["time"].to_numpy(), rows[list(BOX)].to_numpy())
            for person, rows in result.frames.sort_values("time").groupby("person")
        }
        sightings = [np.array(known.faces) for known in left_out(result) if known.faces]
        self.covered = [(rows[:, 0], rows[:, 1:]) for rows in sightings]

    def draw(self, canvas: Canvas, time: float) -> None:
        height, width = canvas.height, canvas.width
        corner, marks = height - 4, dict(_texts_at(self.marks, time))
        for sightings in self.covered:
            if (box := _box(*sightings, time, COVERED)) is not None:
                corners = np.array([box[:2] - box[2:] * MARGIN, box[:2] + box[2:] * (1 + MARGIN)])
                first, last = (corners * (width, height)).round().astype(int).tolist()
                canvas.rectangle(first, last, "black")
        for person, text in _texts_at(self.runs, time):
            paint = self.legend.paints.get(text, PLAIN)
            text += f" ({marks[person]})" if person in marks else ""
            if person not in self.faces or (box := _box(*self.faces[person], time)) is None:
                corner = canvas.label(f"{person}: {text}", (4, corner), paint) - 4
                continue
            x, y, across, down = (box * (width, height, width, height)).round().astype(int).tolist()
            canvas.rectangle((x, y), (x + across, y + down), paint[0], round(4 * canvas.scale))
            canvas.label(f"{person}: {text}", (x, y), paint)


def _texts_at(runs: dict[str, list[Run]], time: float) -> Iterator[tuple[str, str]]:
    for person, found in runs.items():
        index = bisect_right(found, time, key=lambda run: run.start) - 1
        if index >= 0 and time <= found[index].end:
            yield person, found[index].text


def _box(times: Array, boxes: Array, time: float, reach: float = SIGHTING / 2) -> Array | None:
    """Place a face between two sightings, or at one that is within `reach` seconds."""
    after = int(np.searchsorted(times, time))
    near = slice(max(after - 1, 0), after + 1)
    times, boxes = times[near], boxes[near]
    if len(times) == 2 and times[1] - times[0] <= SIGHTING:
        return boxes[0] + (boxes[1] - boxes[0]) * (time - times[0]) / (times[1] - times[0])
    distances = np.abs(times - time)
    return boxes[distances.argmin()] if distances.min() <= reach else None


def write_overlay(
    result: Result, path: Path, progress: Callable[[float, float], object] | None = None
) -> None:
    """Write H.264 and AAC, upright and on the recording's own clock.

    `progress` is given the seconds done and the duration.
    """
    assert result.source and result.size
    painter = Painter(result)
    muted = union([span for known in left_out(result) for span in known.speech], SIGHTING)
    with (
        Recording(result.source) as recording,
        av.open(f"file:{path}", "w", "mp4", {"movflags": "faststart"}) as output,
    ):
        rate = Fraction(min(recording.frame_rate or 25, FASTEST)).limit_denominator(1001)
        # Coarser motion saves a fifth of the time, for a file up to a tenth larger and 0.7 dB of SSIM.
        video = output.add_stream("libx264", rate, options={"preset": "veryfast", "x264-params": "subme=1"})
        # 4:2:0 video needs even sides.
        encoder = video.codec_context
        encoder.width, encoder.height = (side + side % 2 for side in result.size)
        encoder.pix_fmt, encoder.thread_type = "yuv420p", "AUTO"
        with closing(recording.frames()) as frames:
            colour = _kept_colour(next(frames, None))
        encoder.colorspace = colour.matrix
        layout = "stereo" if recording.channels == 2 else "mono"
        audio = output.add_stream("aac", SAMPLE_RATE, AAC, layout=layout) if recording.has_audio else None
        for piece in recording.stream(fps=float(rate), rates=(SAMPLE_RATE,)):
            if not isinstance(piece, Sound):
                canvas = Canvas(piece.yuv420((encoder.width, encoder.height), colour), colour)
                painter.draw(canvas, piece.time)
                frame = canvas.frame()
                frame.pts, frame.time_base = round(piece.slot.start * rate), 1 / rate
                output.mux(video.encode(frame))
                if progress:
                    progress(piece.time, result.duration)
            elif audio:
                output.mux(audio.encode(_audio_frame(piece, layout, muted)))
        output.mux([*video.encode(None), *(audio.encode(None) if audio else ())])


def _kept_colour(frame: Frame | None) -> Colour:
    own = frame.colour if frame else None
    return own if own and own.bits == 8 and own.matrix and not (own.full_range or own.is_hdr) else BT709


def _audio_frame(sound: Sound, layout: str, muted: Array) -> av.AudioFrame:
    samples = sound.channels if layout == "stereo" else sound.samples[None]
    samples = samples * ~contains(muted, sound.start + np.arange(samples.shape[1]) / sound.rate)
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", layout)
    frame.sample_rate, frame.time_base = sound.rate, Fraction(1, sound.rate)
    frame.pts = round(sound.start * sound.rate)
    return frame
