from fractions import Fraction

import av
import numpy as np
import pytest

from mien.media.decode import Recording

MILLISECOND = Fraction(1, 1000)


class Film:
    """Writes a media file. Add every stream first; leaving the block encodes them."""

    def __init__(self, path, **options):
        self.container = av.open(f"file:{path}", "w", **options)
        self.work = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        packets = [
            p for stream, frames in self.work for frame in [*frames, None] for p in stream.encode(frame)
        ]
        self.container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
        self.container.close()

    def video(self, pictures, times=None, codec="libx264", pix_fmt="yuv420p", rate=25, **settings):
        """Pictures are RGB arrays, or frames that are converted already."""
        frames = [av.VideoFrame.from_ndarray(p) if isinstance(p, np.ndarray) else p for p in pictures]
        stream = self.container.add_stream(codec, rate)
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, pix_fmt
        stream.bit_rate = 2_000_000
        tick = stream.codec_context.time_base = Fraction(1, rate) if times is None else MILLISECOND
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = index if times is None else round(times[index] * 1000), tick
        self.work.append((stream, frames))
        return stream

    def audio(self, channels, rate=16000, codec="pcm_s16le", layout=None, start=0.0, without=(0, 0)):
        channels = np.atleast_2d(channels).astype(np.float32)
        layout = layout or f"{len(channels)}c"
        stream = self.container.add_stream(codec, rate, layout=layout)
        frames = []
        for at in range(0, channels.shape[1], rate // 50):
            packed = channels[:, at : at + rate // 50].T.reshape(1, -1).copy()
            frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
            frame.rate, frame.pts, frame.time_base = rate, at + round(start * rate), Fraction(1, rate)
            if not without[0] <= at / rate < without[1]:
                frames.append(frame)
        self.work.append((stream, frames))
        return stream


@pytest.fixture(scope="session")
def film():
    return Film


@pytest.fixture
def scene():
    """Four muted colours, so that any turn, mirror or wrong matrix shows."""
    corners = np.array([[[200, 150, 120], [60, 120, 60]], [[50, 60, 170], [130, 130, 130]]], np.uint8)
    return corners.repeat(48, axis=0).repeat(64, axis=1)


@pytest.fixture
def clock():
    """Make pictures that tell their time: their middle is 20 + 40 t bright."""

    def pictures(times):
        noise = np.random.default_rng(0).integers(0, 255, (64, 64, 1), np.uint8).repeat(3, axis=2)
        for index, time in enumerate(times):
            picture = np.roll(noise, index, axis=1)
            picture[16:48] = round(20 + 40 * time)
            yield picture

    return pictures


@pytest.fixture
def beep():
    """Make a 440 Hz tone that sounds only between two times."""

    def samples(length, start=0.0, end=np.inf, rate=16000):
        times = np.arange(round(length * rate)) / rate
        return 0.3 * np.sin(2 * np.pi * 440 * times) * ((times >= start) & (times < end))

    return samples


@pytest.fixture
def read():
    """Read a file to its end, giving the recording, its mono samples and its frames."""

    def whole(path, span=None):
        with Recording(path) as recording:
            pieces = list(recording.stream(span=span))
        sounds = [piece for piece in pieces if hasattr(piece, "samples")]
        frames = [piece for piece in pieces if not hasattr(piece, "samples")]
        starts = [piece.start if hasattr(piece, "samples") else piece.slot.start for piece in pieces]
        assert starts == sorted(starts)
        assert [sound.start for sound in sounds[1:]] == pytest.approx([sound.end for sound in sounds[:-1]])
        return recording, np.concatenate([[], *(sound.samples for sound in sounds)]), frames

    return whole
