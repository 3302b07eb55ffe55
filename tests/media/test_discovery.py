from pathlib import Path

from mien.media.discovery import find_recordings


def test_folders_give_their_recordings_and_nothing_else(tmp_path):
    wanted = ["B C.MP4", "deep/er/é 録音.wav", "z.HEIC"]
    strays = ["._z.mp4", "notes.txt", ".trash/a.mp4", "__MACOSX/a.mp4"]
    results = ["out/a/analysis.json", "out/a/timeline.csv", "out/a/overlay.mp4"]
    for name in wanted + strays + results:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert find_recordings([tmp_path]) == [tmp_path / name for name in wanted]


def test_named_files_are_kept_once_whatever_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = ["gone.wav", "odd.xyz", tmp_path / "gone.wav"]
    assert find_recordings(given) == [Path("gone.wav"), Path("odd.xyz")]


def test_a_name_is_never_taken_for_an_address_or_a_pattern(tmp_path, monkeypatch, film, beep, read):
    monkeypatch.chdir(tmp_path)
    for name in ("pipe:0.wav", "%03d é 録音.WAV", "-i.wav"):
        with film(tmp_path / "made.wav") as made:
            made.audio(beep(0.5))
        assert len(read((tmp_path / "made.wav").rename(name))[1]) == 8000
