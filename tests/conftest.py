import os
from pathlib import Path

import pytest

# Some tests load ONNX Runtime before they import mien.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

pytest_plugins = ["miniatures"]


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, which are not part of the project."""
    folder = Path(os.environ.get("MIEN_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("needs the real corpora: set MIEN_TEST_DATA to their folder")
    return folder
