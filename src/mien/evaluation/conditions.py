"""Robustness: copies of a recording by telephone, in noise and so on, and how its answers change."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd

from mien import metrics
from mien.analysis.columns import task_columns
from mien.errors import MienError
from mien.evaluation.measures import Measure
from mien.evaluation.predictions import ALL
from mien.evaluation.scores import SLICE, compare, interval, resampled
from mien.media.decode import Recording
from mien.models.description import Task
from mien.options import parse_list
from mien.tracks import Array

SIGNAL_TO_NOISE = 10  # dB, over the whole clip
TELEPHONE_BAND = (300, 3400)
SEEN, HEARD, RECORDED = ("video", "photo"), ("audio",), ("audio", "video")


@dataclass(frozen=True)
class Condition:
    media: tuple[str, ...]  # the kinds of row that it applies to
    rate: int = 48_000
    codec: str = "pcm_s16le"
    suffix: str = ".mkv"
    gain: float = 1.0
    band: tuple[float, float] | None = None
    noisy: bool = False
    fps: int = 30
    mirrored: bool = False
    grey: bool = False


CONDITIONS = {
    "telephone": Condition(HEARD, rate=8000, codec="pcm_mulaw", suffix=".wav", band=TELEPHONE_BAND),
    "noise": Condition(HEARD, noisy=True),
    "quiet": Condition(RECORDED, gain=0.1),
    "22-khz": Condition(RECORDED, rate=22_050),
    "mp4": Condition(RECORDED, codec="aac", suffix=".mp4"),
    "12-fps": Condition(("video",), fps=12),
    "mirrored": Condition(SEEN, mirrored=True),
    "grey": Condition(SEEN, grey=True),
}


@contextmanager
def altered(row: Mapping[str, Any]) -> Iterator[str]:
    """Give the row's recording, or for the block a copy in the row's `condition` with its `noise` file."""
    if not row.get("condition"):
        yield row["path"]
        return
    condition = CONDITIONS[row["condition"]]
    with tempfile.TemporaryDirectory() as folder, Recording(row["path"]) as recording:
        copy = Path(folder, "copy").with_suffix(".png" if recording.is_photo else condition.suffix)
        if recording.is_photo:
            picture = _picture(next(iter(recording.frames())).rgb(), condition)
            av.VideoFrame.from_ndarray(picture, "rgb24").to_image().save(copy)
        else:
            _write(recording, condition, row.get("noise", ""), copy)
        yield str(copy)


def _write(recording: Recording, condition: Condition, noise: str, copy: Path) -> None:
    with av.open(copy, "w") as container:
        sound = recording.has_audio and container.add_stream(condition.codec, condition.rate, layout="mono")
        packets: list[Any] = []
        video: Any = None
        for frame in recording.frames(condition.fps) if recording.has_video else ():
            if not video:
                video = container.add_stream("libx264", condition.fps, {"preset": "ultrafast", "crf": "12"})
                encoder = video.codec_context
                encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv444p"
            picture = av.VideoFrame.from_ndarray(_picture(frame.rgb(), condition), "rgb24")
            picture.pts = round(frame.slot.start * condition.fps)
            packets += video.encode(picture)
        packets += video.encode() if video else []
        if isinstance(sound, av.AudioStream):
            samples = _sound(_samples(recording, condition.rate), condition, noise)
            block = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            block.rate, block.pts, block.time_base = condition.rate, 0, Fraction(1, condition.rate)
            packets += [*sound.encode(block), *sound.encode()]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))


def _samples(recording: Recording, rate: int) -> Array:
    sounds = list(recording.sounds((rate,)))
    if not sounds:
        raise MienError(f"{recording.path} has no sound. Leave it out of the manifest.")
    return np.concatenate([np.zeros(round(sounds[0].start * rate)), *(sound.samples for sound in sounds)])


def _sound(samples: Array, condition: Condition, noise: str) -> Array:
    if condition.band:
        pitches = np.fft.rfftfreq(len(samples), 1 / condition.rate)
        passed = (pitches >= condition.band[0]) & (pitches <= condition.band[1])
        samples = np.fft.irfft(np.fft.rfft(samples) * passed, len(samples))
    if condition.noisy:
        with Recording(noise) as recording:
            # Clips of noise are often padded with silence, which would leave the speech clean.
            din = np.resize(np.trim_zeros(_samples(recording, condition.rate).round(4)), len(samples))
        samples = samples + din * samples.std() / max(din.std(), 1e-9) / 10 ** (SIGNAL_TO_NOISE / 20)
    return (samples * condition.gain / max(1.0, np.abs(samples).max())).astype(np.float32)


def _picture(rgb: Array, condition: Condition) -> Array:
    if condition.grey:
        rgb = (rgb @ [0.299, 0.587, 0.114]).round().astype(np.uint8)[..., None].repeat(3, axis=-1)
    return np.ascontiguousarray(rgb[:, ::-1] if condition.mirrored else rgb)


def chosen_conditions(given: str | Iterable[str], noises: Sequence[str] | None) -> Sequence[str]:
    """Read a list of conditions, or "all". `noises` is None if no manifest of sounds was given."""
    names = parse_list(given)
    if names == ("all",):
        names = tuple(name for name in CONDITIONS if noises is not None or name != "noise")
    if unknown := [name for name in names if name not in CONDITIONS]:
        raise MienError(f"There is no condition '{unknown[0]}'. Use all, or any of: {', '.join(CONDITIONS)}.")
    if "noise" in names and not noises:
        raise MienError(
            "The condition 'noise' needs sounds that the model has not heard. Give --noise MANIFEST."
        )
    return names


def rows_under(rows: pd.DataFrame, condition: str, noises: Sequence[str] | None) -> pd.DataFrame:
    """Choose the rows that a condition applies to, and deal the noises out among them."""
    rows = rows[rows["media"].isin(CONDITIONS[condition].media) & (rows["audio"] == "")]
    dealt = np.random.default_rng(0).choice(np.array(noises or [""], object), len(rows))
    return rows.assign(condition=condition, noise=dealt)


def score_changes(
    copies: pd.DataFrame, clean: pd.DataFrame, tasks: Mapping[str, Task], draws: int
) -> pd.DataFrame:
    """Compare altered recordings with clean ones. `same_label` is the share that keep their label."""
    name, task = next(iter(tasks.items()))
    copies, clean = (table[table["signal"] == ALL] for table in (copies, clean))
    table = compare(copies, clean, {name: task}, draws)
    kept = []
    for key, part in copies.groupby(SLICE, sort=False) if task_columns(name, task)[0] else ():
        before = part["row"].map(clean.set_index("row")[f"predicted_{name}"]).to_numpy()
        after = part[f"predicted_{name}"].to_numpy()
        same = Measure("same_label", metrics.accuracy, np.ones(len(part), bool), before, after)
        figures = (same(), *interval(resampled(part, [same], draws)[0]), len(part), part["unit"].nunique())
        kept.append(dict(zip(table, (*key, "", name, same.name, *figures), strict=False)))
    table = pd.concat([table, pd.DataFrame(kept)], ignore_index=True)
    return table.rename(columns={"first": "altered", "second": "clean"})
