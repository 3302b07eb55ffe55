import socket
from contextlib import suppress

import av
import numpy as np
import pytest

from mien.errors import MienError

SOUND = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "opus": "libopus", "aiff": "pcm_s16be"}
FILM = {"mp4": "aac", "mkv": "aac", "avi": "libmp3lame", "flv": "aac", "ts": "aac"}


@pytest.fixture
def make(tmp_path, film, clock):
    def five_seconds(suffix):
        options = {"movflags": "faststart"} if suffix == "mp4" else {}
        with film(path := tmp_path / f"a.{suffix}", options=options) as made:
            if suffix in FILM:
                made.video(clock(np.arange(125) / 25))
            made.audio(np.random.default_rng(0).normal(0, 0.1, 240000), 48000, (SOUND | FILM)[suffix])
        return path

    return five_seconds


@pytest.mark.parametrize("suffix", [*SOUND, *FILM])
def test_a_cut_off_file_keeps_what_was_read_and_says_where_it_stops(make, read, suffix):
    path = make(suffix)
    recording, whole, _ = read(path)
    assert recording.damage is None
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.7) | 1])
    recording, samples, _ = read(path)
    assert 2.5 < recording.end < 4
    assert f"{path} is cut off" in recording.damage
    assert float(recording.damage.split("stops at ")[1].split()[0]) == pytest.approx(recording.end, abs=0.5)
    np.testing.assert_allclose(samples[:32000], whole[:32000], atol=1e-4)


def test_damage_in_the_middle_is_told_and_the_rest_is_read(make, read):
    path = make("mp4")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) * 6 // 10] = bytes(len(content) * 6 // 10 - len(content) // 2)
    path.write_bytes(content)
    recording, samples, _ = read(path)
    assert "damaged" in recording.damage
    assert len(samples) / 16000 == pytest.approx(5, abs=0.05)


@pytest.mark.parametrize("cores", ["1", "4"])
@pytest.mark.parametrize(
    ("codec", "lost", "options"),
    [
        # Hidden frames share a packet with the next, and two faults in one packet block the decoder.
        (
            "libvpx-vp9",
            0,
            {"deadline": "realtime", "cpu-used": "6", "lag-in-frames": "25", "auto-alt-ref": "1"},
        ),
        ("libx265", 30, {"x265-params": "bframes=0:scenecut=0:log-level=0"}),
    ],
)
def test_reading_goes_on_at_the_key_frame_after_a_lost_frame(
    tmp_path, film, clock, read, monkeypatch, cores, codec, lost, options
):
    monkeypatch.setenv("MIEN_CORES", cores)
    with film(whole := tmp_path / "whole.mkv") as made:
        made.video(clock(np.arange(125) / 25), codec=codec, gop_size=100, options=options)
    with av.open(whole) as source, av.open(path := tmp_path / "a.mkv", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for index, packet in enumerate(source.demux()):
            if packet.size and index != lost:
                packet.stream = stream
                copy.mux(packet)
    recording, _, frames = read(path)
    assert frames[-1].rgb()[24:40].mean() == pytest.approx(20 + 40 * 4.8, abs=4)
    assert "damaged video" in recording.damage if lost else recording.damage is None


@pytest.mark.parametrize(("step", "reached"), [(4000, 0), (3000, 84000)])
def test_reading_stops_where_timestamps_run_away(tmp_path, film, scene, read, step, reached):
    with film(path := tmp_path / "a.mkv") as made:
        made.video([scene] * 40, step * np.arange(40), codec="ffv1")
    recording = read(path)[0]
    assert f"stops at {reached}." in recording.damage


def test_a_wav_written_to_a_pipe_is_whole(make, read):
    path = make("wav")
    content = bytearray(path.read_bytes())
    for at in (4, content.index(b"data") + 4):
        content[at : at + 4] = b"\xff" * 4
    path.write_bytes(content)
    recording, samples, _ = read(path)
    assert (recording.damage, len(samples)) == (None, 80000)


@pytest.mark.parametrize("suffix", ["mp4", "wav", "mp3", "jpg"])
@pytest.mark.parametrize(
    ("content", "cause"), [(None, "not exist"), (b"", "empty"), (b"notes\n" * 99, "not a")]
)
def test_what_is_no_recording_is_named_with_its_cause(tmp_path, read, suffix, content, cause):
    path = tmp_path / f"a.{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(MienError, match=rf"a\.{suffix} .*{cause}"):
        read(path)


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\na.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_nothing_else(make, read, name, text):
    path = make("ts").with_name(name)
    with socket.create_server(("127.0.0.1", 0)) as server:
        path.write_text(text.format(port=server.getsockname()[1]))
        with pytest.raises(MienError, match="playlists"):
            read(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_huge_picture_is_refused_from_its_header(tmp_path, read):
    (path := tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n" + bytes(99))
    with pytest.raises(MienError, match="over 70 megapixels"):
        read(path)


@pytest.mark.parametrize("suffix", [*SOUND, *FILM])
def test_spoilt_bytes_never_raise_anything_but_a_message(make, read, suffix):
    path = make(suffix)
    clean = np.frombuffer(path.read_bytes(), np.uint8)[:30000]
    random = np.random.default_rng(0)
    for reach in (60, 300, 3000, len(clean)) * 3:
        spoilt = clean.copy()
        spoilt[random.integers(0, reach, reach // 300 + 2)] = random.integers(256)
        path.write_bytes(spoilt)
        with suppress(MienError):
            _, samples, frames = read(path)
            assert np.isfinite(samples).all()
            assert all(frame.rgb(32).ndim == 3 for frame in frames)
