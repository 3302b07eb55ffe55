import hashlib
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mien.errors import MienError
from mien.models import assets
from mien.models.assets import Asset, FetchError, asset
from mien.models.lite import Lite


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Point pip at a folder of wheels, and give a function that puts one there."""
    (index := tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    monkeypatch.setenv("MIEN_MODELS", str(tmp_path / "modèles"))
    pinned = Asset("maker==1.0", "maker/model.onnx", hashlib.sha256(b"weights").hexdigest())
    monkeypatch.setattr(assets, "ASSETS", {"model": pinned})

    def wheel(content):
        with zipfile.ZipFile(path := index / "maker-1.0-py3-none-any.whl", "w") as archive:
            archive.writestr(pinned.member, content)
            archive.writestr(
                "maker-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: maker\nVersion: 1.0\n"
            )
            archive.writestr("maker-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        return path

    return wheel


def test_a_file_is_fetched_once_and_then_needs_no_index(publish, capsys):
    wheel = publish(b"weights")
    with ThreadPoolExecutor() as threads:
        (path,) = set(threads.map(asset, ["model"] * 3))
    wheel.unlink()
    assert asset("model").read_bytes() == b"weights"
    assert (path.parent.name, capsys.readouterr().err.count("Fetching")) == ("modèles", 1)


def test_a_cut_off_copy_is_fetched_again(publish):
    publish(b"weights")
    (abandoned := assets.models_folder() / ".downloading-killed").mkdir(parents=True)
    assets.location("model").write_bytes(b"wei")
    assert (asset("model").read_bytes(), abandoned.exists()) == (b"weights", False)


def test_a_file_with_another_hash_is_not_kept(publish):
    publish(b"other weights")
    with pytest.raises(FetchError, match="not the file that its makers published"):
        asset("model")
    assert not assets.location("model").exists()


def test_without_the_wheel_the_way_to_work_offline_is_given(publish):
    with pytest.raises(FetchError, match=r"maker==1\.0.*MIEN_MODELS"):
        asset("model")


def test_fetch_fills_the_named_folder(tmp_path):
    for name in assets.ASSETS:
        (tmp_path / asset(name).name).write_bytes(asset(name).read_bytes())

    def models(folder, *arguments):
        offline = os.environ | {"MIEN_MODELS": str(folder), "PIP_NO_INDEX": "1"}
        command = [sys.executable, "-m", "mien", "models", *arguments]
        return subprocess.run(command, env=offline, capture_output=True, text=True, check=True).stdout

    assert str(tmp_path) in models(tmp_path, "fetch")
    assert models(tmp_path / "empty").count("not fetched") == len(assets.ASSETS)


def test_a_lite_model_runs_without_a_word(capfd):
    path = asset("face-detector")
    capfd.readouterr()
    detector = Lite(path)
    boxes, scores = detector.run(np.zeros(detector.shape))
    assert (boxes.shape, scores.max() < 0, capfd.readouterr().err) == ((1, 896, 16), True, "")


def test_a_spoilt_lite_file_is_named(tmp_path):
    (path := tmp_path / "a.tflite").write_bytes(b"not a model")
    with pytest.raises(MienError, match=r"a\.tflite"):
        Lite(path)
