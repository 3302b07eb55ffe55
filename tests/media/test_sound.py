import numpy as np
import pytest
from av.stream import Disposition

from mien.errors import MienError
from mien.media.decode import Recording
from mien.windows import Span


def heard(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.15)
    return loud[0] / 16000, loud[-1] / 16000


@pytest.mark.parametrize(
    ("suffix", "codec", "rate"),
    [
        ("wav", "pcm_u8", 8000),
        ("wav", "pcm_mulaw", 8000),
        ("wav", "pcm_s24le", 96000),
        ("wav", "pcm_f32le", 44100),
        ("wav", "pcm_f64le", 22050),
        ("aiff", "pcm_s16be", 48000),
        ("flac", "flac", 48000),
        ("mp3", "libmp3lame", 44100),
        ("m4a", "aac", 44100),
        ("opus", "libopus", 48000),
        ("webm", "libopus", 48000),
    ],
)
def test_every_coding_gives_the_same_sound(tmp_path, film, beep, read, suffix, codec, rate):
    with film(path := tmp_path / f"a.{suffix}") as made:
        made.audio(beep(3, 1, 2, rate), rate, codec)
    recording, samples, frames = read(path)
    assert heard(samples) == pytest.approx((1, 2), abs=0.01)
    assert samples[18000:30000].std() == pytest.approx(0.3 / 2**0.5, rel=0.06)
    assert recording.end == pytest.approx(3, abs=0.04)
    assert (recording.damage, frames) == (None, [])


@pytest.mark.parametrize(
    "gains", [(1, 1), (1, 0), (0, 1), (1, -1), (0.5, -1), (0, 0, 1, 0, 0, 0), (0,) * 15 + (1,)]
)
def test_any_spread_over_channels_gives_the_sound_at_its_level(tmp_path, film, beep, read, gains):
    with film(path := tmp_path / "a.wav") as made:
        made.audio(np.outer(gains, beep(3, 1.5)))
    np.testing.assert_allclose(np.abs(read(path)[1]), np.abs(beep(3, 1.5)), atol=1e-3)


def test_a_speaker_on_each_channel_is_heard(tmp_path, film, beep, read):
    with film(path := tmp_path / "a.wav") as made:
        made.audio([beep(4, 0, 2), beep(4, 2, 4)])
    assert read(path)[1].reshape(4, -1).std(axis=1).min() > 0.14


def test_values_that_are_not_numbers_are_silence(tmp_path, film, beep, read):
    with film(path := tmp_path / "a.wav") as made:
        made.audio(np.r_[np.nan, np.inf, beep(0.3)], codec="pcm_f32le")
    np.testing.assert_allclose(read(path)[1], np.r_[0, 0, beep(0.3)], atol=1e-6)


def test_a_gap_is_silence_and_moves_nothing(tmp_path, film, beep, read):
    with film(path := tmp_path / "a.mka") as made:
        made.audio(beep(5), without=(1, 3))
    np.testing.assert_allclose(read(path)[1], beep(5, 0, 1) + beep(5, 3, 5), atol=1e-3)


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts", "flv"])
def test_sound_that_starts_late_keeps_its_place(tmp_path, film, beep, clock, read, suffix):
    with film(path := tmp_path / f"a.{suffix}") as made:
        made.video(clock(np.arange(100) / 25))
        made.audio(beep(2, 0.5, 1, 44100), 44100, "aac", start=1.5)
    recording, samples, frames = read(path)
    assert heard(samples) == pytest.approx((2, 2.5), abs=0.03)
    assert (recording.damage, len(frames)) == (None, 20)


def test_files_joined_end_to_end_play_in_turn(tmp_path, film, beep, read):
    for name, rate, gains in (("a.ts", 48000, [1]), ("b.ts", 32000, [1, 1])):
        with film(tmp_path / name) as made:
            made.audio(np.outer(gains, beep(3, 1, 2, rate)), rate, "mp2")
    (path := tmp_path / "both.ts").write_bytes(b"".join(p.read_bytes() for p in sorted(tmp_path.iterdir())))
    samples = read(path)[1]
    assert heard(samples[:48000]) == pytest.approx((1, 2), abs=0.06)
    assert heard(samples[48000:]) == pytest.approx((1, 2), abs=0.06)


@pytest.mark.parametrize(("gains", "default", "wanted"), [((1, 1), 0, 0), ((1, 1), 1, 1), ((0, 1), 0, 1)])
def test_the_players_track_is_read_unless_it_is_silent(tmp_path, film, beep, read, gains, default, wanted):
    with film(path := tmp_path / "a.mka") as made:
        tracks = [made.audio(gain * beep(2, index, index + 1)) for index, gain in enumerate(gains)]
        tracks[default].disposition = Disposition.default
    recording, samples, _ = read(path)
    assert heard(samples) == pytest.approx((wanted, wanted + 1), abs=0.01)
    assert f"number {wanted + 1}" in recording.notes[0]


def test_cover_art_is_not_video(tmp_path, film, beep, scene, read):
    with film(path := tmp_path / "a.mp3") as made:
        made.audio(beep(2), codec="libmp3lame")
        made.video([scene], codec="png", pix_fmt="rgb24").disposition = Disposition.attached_pic
    recording, samples, frames = read(path)
    assert (recording.has_video, frames) == (False, [])
    assert len(samples) in (32000, 32529)  # As PyAV 19 writes it, the decoder's delay stays in.


def test_spans_and_rates_are_cut_from_the_same_sound(tmp_path, film, read):
    random = np.random.default_rng(0)
    with film(path := tmp_path / "a.flac") as made:
        made.audio(random.normal(0, 0.1, 160000), codec="flac")
    whole = read(path)[1]
    for start, end in np.sort(random.integers(0, 170000, (8, 2))):
        np.testing.assert_array_equal(read(path, Span(start / 16000, end / 16000))[1], whole[start:end])
    with Recording(path) as recording:
        sounds = list(recording.sounds((8000, 44100)))
    for rate in (8000, 44100):
        assert sum(len(sound.samples) for sound in sounds if sound.rate == rate) == 10 * rate


@pytest.mark.parametrize(
    ("codec", "byte_rate"), [("pcm_s16le", 32000), ("pcm_s16le", 16000), ("adpcm_ima_wav", 16000)]
)
def test_a_wavs_span_does_not_rest_on_the_byte_rate_that_it_states(tmp_path, film, read, codec, byte_rate):
    with film(path := tmp_path / "a.wav") as made:
        made.audio(np.random.default_rng(0).normal(0, 0.1, 160000), codec=codec)
    content = path.read_bytes()
    path.write_bytes(content[:28] + byte_rate.to_bytes(4, "little") + content[32:])
    np.testing.assert_array_equal(read(path, Span(7, 9))[1], read(path)[1][112000:144000])


def test_an_absurd_sample_rate_is_refused(tmp_path, film):
    with film(path := tmp_path / "a.wav") as made:
        made.audio(np.zeros(100), rate=50)
    with pytest.raises(MienError, match="50 Hz"):
        Recording(path)


def test_tags_need_not_be_utf_8(film, beep, read, tmp_path):
    with film(path := tmp_path / "a.wav") as made:
        made.container.metadata["title"] = "Zo?"
        made.audio(beep(1))
    assert b"Zo?" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Zo?", "Zoë".encode("cp1252")))
    assert len(read(path)[1]) == 16000
