"""Opening a media file, and reading one of its streams on the player's clock."""

import math
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard, Stream

from mien.errors import MienError
from mien.workers import pulse

# FFmpeg's readers of self-contained files. Playlists and the like would open other files and addresses.
FORMATS = (
    "aac,ac3,aiff,amr,asf,au,avi,caf,dv,eac3,flac,flv,gif,h264,hevc,ivf,live_flv,matroska,mov,mp3,mpeg,"
    "mpegts,mpegvideo,mxf,nistsphere,nut,ogg,w64,wav,wv,yuv4mpegpipe"
)
# Before version 19, which needs Python 3.12, PyAV refuses a file whose tags are not UTF-8.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
# Streams with no container, in which FFmpeg cannot seek.
BARE = ("h264", "hevc")
# These know the order in which frames are stored, but not when each is shown.
UNTIMED = ("avi", *BARE)
# FFmpeg seeks in these by the byte rate in the header, which may be rounded or wrong (libavformat/pcm.c).
BYTE_RATED = ("wav", "w64")
MOST_PIXELS = 70_000_000
# FFmpeg searches a WAV file's packets for a disguised codec, such as DTS. Its usual 32 take longer than
# decoding a clip does.
WAV_PROBES = 4
# In seconds. A clock that goes back further than this has restarted.
RESTART = 1.0
# In seconds. Gaps are filled with silence, so spoilt timestamps could make a small file last for years.
LONGEST_GAP, ALL_GAPS = 3600.0, 86400.0
# Decoders need this many seconds to settle after a seek.
RUN_UP = 2.0


def open_container(path: Path) -> InputContainer:
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "file", "max_pixels": str(MOST_PIXELS)}
    if path.suffix.lower() == ".wav":
        options["max_probe_packets"] = str(WAV_PROBES)
    try:
        with pulse:  # The prefix keeps a name with a colon from being taken for an address.
            return av.open(f"file:{path}", options=options, **LENIENT_TAGS)
    except OSError as error:
        raise MienError(f"{path} cannot be read ({error.strerror}). Check the file.") from error
    except av.FFmpegError as error:
        raise MienError(
            f"{path} is cut off, damaged, or not audio or video (mien follows no playlists). "
            "Copy it again, or save it as MP4 or WAV."
        ) from error


class StreamReader:
    """One stream of an open file. It reads on past damage where it can, and notes what it met."""

    def __init__(self, container: InputContainer, stream: Stream, start: float = 0.0) -> None:
        self.container, self.stream, self.start = container, stream, start
        self.origin = (container.start_time or 0) / av.time_base
        self.tick = float(stream.time_base or 0)
        self.timed = container.format.name not in UNTIMED
        self.end = start  # of the last packet
        self.decoded = 0
        self.opening = math.inf  # the stamp of the first whole frame, before which nothing counts as damage
        self.faults: list[float] = []  # when packets failed to decode
        self.broke = False

    def seconds(self, stamp: int) -> float:
        return stamp * self.tick - self.origin

    def packets(self) -> Iterator[av.Packet]:
        for other in self.container.streams:
            other.discard = Discard.default if other.index == self.stream.index else Discard.all
        restarts = self.container.format.flags & cast(int, Flags.ts_discont.value)
        gaps = 0.0
        try:
            self.seek()
            for packet in self.joined(self.demux()) if restarts else self.demux():
                stamp = packet.pts if self.timed and packet.pts is not None else packet.dts
                # A trimmed MP4 keeps what was cut off, in packets that are decoded but never shown.
                if stamp is not None and not packet.is_discard:
                    end = self.seconds(stamp + (packet.duration or 0))
                    gaps += max(0, end - self.end - RESTART)
                    if end - self.end > LONGEST_GAP or gaps > ALL_GAPS:
                        self.broke = True
                        return
                    self.end = max(self.end, end)
                self.broke = packet.is_corrupt  # This counts only if it is the last.
                yield packet
        except (av.FFmpegError, IndexError):  # PyAV cannot index a stream that appears midway.
            self.broke = True

    def joined(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """Carry the clock on where it restarts, as it does in broadcasts and in files joined end to end."""
        shift, expected = 0, None
        for packet in packets:
            if packet.dts is not None:
                if expected is not None and (expected - packet.dts - shift) * self.tick > RESTART:
                    shift = expected - packet.dts
                packet.dts += shift
                packet.pts = None if packet.pts is None else packet.pts + shift
                expected = packet.dts + (packet.duration or 0)
            yield packet

    def seek(self) -> None:
        """Go to before a key frame that precedes the start. Some formats seek with no regard to them."""
        run_up = RUN_UP
        if self.start <= run_up or not self.seeks_truly():
            return
        while run_up < self.start:
            self.go_to(self.start - run_up)
            early = takewhile(lambda packet: self.seconds(packet.pts or 0) <= self.start, self.demux())
            if any(packet.is_keyframe for packet in early):
                break
            run_up *= 4
        self.go_to(self.start - run_up)

    def seeks_truly(self) -> bool:
        if self.container.format.name not in BYTE_RATED:
            return self.container.format.name not in BARE
        decoder: Any = self.stream.codec_context
        first, bit_rate = next(self.demux(), av.Packet()), decoder.bit_rate or 0
        self.go_to(0)
        return math.isclose(8 * first.size, bit_rate * (first.duration or 0) * self.tick)

    def go_to(self, time: float) -> None:
        with pulse:
            self.container.seek(int(max(0, self.origin + time) / self.tick), stream=self.stream)

    def demux(self) -> Iterator[av.Packet]:
        packets = self.container.demux(self.stream)
        while True:
            with pulse:
                packet = next(packets, None)
            if packet is None:
                return
            if packet.size:
                yield packet

    def decode(self, packet: av.Packet | None) -> list[Any]:
        decoder: Any = self.stream.codec_context
        try:
            with pulse:
                frames = decode_unblocked(decoder, packet)
        except av.FFmpegError:
            # A broadcast or a seek starts in mid-stream, with packets that need earlier ones.
            if self.decoded:
                self.faults.append(self.end)
            return []
        whole = []
        for frame in frames:
            # Other decoders mend a frame whose predecessors are lost, but HEVC's builds it on grey.
            if decoder.name != "hevc" or not frame.is_corrupt:
                self.opening = min(self.opening, frame.pts or 0)
                whole.append(frame)
            elif (frame.pts or 0) >= self.opening:
                self.faults.append(self.end)
        self.decoded += len(whole)
        return whole


def decode_unblocked(decoder: Any, packet: av.Packet | None) -> list[Any]:
    """Start afresh at a key frame if faults have blocked the decoder, as they do VP9's and AV1's.

    It then takes no packet until its output is fetched, and PyAV fetches only after a packet was taken.
    """
    try:
        return decoder.decode(packet)
    except BlockingIOError:
        if packet is None or not packet.is_keyframe:
            raise
        decoder.flush_buffers()
        return decoder.decode(packet)
