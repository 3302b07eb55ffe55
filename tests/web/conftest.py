import pytest
from serving import served

from mien.models.assets import asset


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("jobs"), "--max-upload", "20") as client:
        yield client


@pytest.fixture(scope="session")
def speech():
    """A real clip of nine seconds, in which one of two people speaks."""
    return asset("demo-speech")
