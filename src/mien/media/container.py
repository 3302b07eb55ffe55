"""Opening a media file, and reading one of its streams on the player's clock."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from mien.errors import MienError
from mien.workers import pulse

# FFmpeg's readers of self-contained files. Playlists and the like would open other files and addresses.
FORMATS = (
    "aac,ac3,aiff,amr,asf,au,avi,caf,dv,eac3,flac,flv,gif,h264,hevc,ivf,live_flv,matroska,mov,mp3,mpeg,"
    "mpegts,mpegvideo,mxf,nistsphere,nut,ogg,w64,wav,wv,yuv4mpegpipe"
)
MOST_PIXELS = 70_000_000
# In seconds. A clock that goes back further than this has restarted, as in files joined end to end.
RESTART = 1.0
LONGEST_GAP = 3600.0
# Decoders need this many seconds to settle after a seek, and some formats seek only roughly.
RUN_UP = 2.0


def open_container(path: Path) -> InputContainer:
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "file", "max_pixels": str(MOST_PIXELS)}
    try:
        with pulse:  # The prefix keeps a name with a colon from being taken for an address.
            return av.open(f"file:{path}", options=options, metadata_errors="replace")
    except OSError as error:
        raise MienError(f"{path} cannot be read ({error.strerror}). Check the file.") from error
    except av.FFmpegError as error:
        raise MienError(
            f"{path} is cut off, damaged, or not audio or video (mien follows no playlists). "
            "Copy it again, or save it as MP4 or WAV."
        ) from error


class Reader:
    """One stream of an open file. It reads on past damage where it can, and notes what it met."""

    def __init__(self, container: InputContainer, stream: Stream, start: float = 0.0) -> None:
        self.container, self.stream, self.start = container, stream, start
        self.origin = (container.start_time or 0) / av.time_base
        self.tick = float(stream.time_base or 0)
        self.end = start  # of the last packet
        self.decoded = 0
        self.faults: list[float] = []  # when packets failed to decode
        self.broke = False

    def seconds(self, stamp: int) -> float:
        return stamp * self.tick - self.origin

    def packets(self) -> Iterator[av.Packet]:
        for other in self.container.streams:
            other.discard = Discard.default if other.index == self.stream.index else Discard.all
        shift, expected = 0, None
        try:
            for packet in self.demux():
                if not packet.size:
                    continue
                stamp = packet.pts if packet.dts is None else packet.dts
                if stamp is not None:
                    if expected is not None and (expected - stamp - shift) * self.tick > RESTART:
                        shift = expected - stamp
                    if shift:
                        packet.pts, packet.dts = (packet.pts or stamp) + shift, stamp + shift
                    expected = stamp + shift + (packet.duration or 0)
                    end = self.seconds(
                        expected if packet.pts is None else packet.pts + (packet.duration or 0)
                    )
                    if end - self.end > LONGEST_GAP:
                        self.broke = True
                        return
                    self.end = max(self.end, end)
                self.broke = packet.is_corrupt  # This counts only if it is the last.
                yield packet
        except (av.FFmpegError, IndexError):  # PyAV cannot index a stream that appears midway.
            self.broke = True

    def demux(self) -> Iterator[av.Packet]:
        if self.start > RUN_UP:
            with pulse:
                self.container.seek(int((self.origin + self.start - RUN_UP) / self.tick), stream=self.stream)
        packets = self.container.demux(self.stream)
        while True:
            with pulse:
                packet = next(packets, None)
            if packet is None:
                return
            yield packet

    def decode(self, packet: av.Packet | None) -> list[Any]:
        try:
            with pulse:
                frames = self.stream.codec_context.decode(packet)  # type: ignore[attr-defined]
        except av.FFmpegError:
            # A broadcast or a seek starts in mid-stream, with packets that need earlier ones.
            if self.decoded:
                self.faults.append(self.end)
            return []
        self.decoded += len(frames)
        return frames
