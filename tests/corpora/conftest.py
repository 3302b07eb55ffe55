import pytest

from mien.corpora.catalogue import write_corpus
from mien.corpora.manifest import read_manifest


@pytest.fixture
def load(tmp_path):
    """Read a corpus as a user does: into a manifest, and that into a table."""

    def load(kind, root, **options):
        write_corpus(kind, root, tmp_path / "out" / "corpus.csv", **options)
        return read_manifest(tmp_path / "out" / "corpus.csv")

    return load


@pytest.fixture
def tree(tmp_path):
    """Make a folder from names of empty files, and a mapping of names to text."""

    def tree(*names, texts=None):
        for name, text in (dict.fromkeys(names, "") | (texts or {})).items():
            path = tmp_path / "corpus" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return tmp_path / "corpus"

    return tree


@pytest.fixture
def manifest(tmp_path):
    def manifest(text, name="mine.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_manifest(tmp_path / name)

    return manifest
